// Rule K1: a token may tighten its parent's terms, but never loosen them (docs/grant-format.md, "Narrowing").

import { type ApprovalRule, type Budget, binds } from "../format/grants.ts";
import { amountUnits } from "../terms/amounts.ts";
import { sameField } from "../terms/fields.ts";
import { constraintImplies } from "../terms/narrowing.ts";
import { exceeds, type Finding } from "./rule.ts";
import type { TokenFacts } from "./tokens.ts";

export function keepsTerms({ token, parent }: TokenFacts): Finding {
  const own = token.extensions ?? {};
  const parents = parent.document.extensions ?? {};

  function keepsEach<Term extends { target?: string }>(
    kind: string,
    implies: (term: Term, demanded: Term) => boolean,
    terms: Term[] = [],
    demands: Term[] = [],
  ): Finding {
    return demands.map((demanded, index) => {
      const covered = new Set(terms.filter((term) => implies(term, demanded)).map(({ target }) => target));
      const isKept = (target: string) =>
        !binds(demanded, target) || covered.has(undefined) || covered.has(target);
      return (
        !token.permittedTargets.every(isKept) && exceeds(`it does not keep its parent's ${kind} ${index + 1}`)
      );
    });
  }

  return [
    keepsEach("constraint", constraintImplies, own.constraints, parents.constraints),
    keepsEach("budget", budgetImplies, own.budgets, parents.budgets),
    keepsEach("approval rule", ruleImplies, own.approvals, parents.approvals),
    parents.holderKeyId !== undefined &&
      own.holderKeyId !== parents.holderKeyId &&
      exceeds("it does not keep its parent's holder key"),
  ];
}

function budgetImplies(own: Budget, parents: Budget): boolean {
  return (
    sameField(own.field, parents.field) &&
    amountUnits(own.limit) <= amountUnits(parents.limit) &&
    (own.periodMs ?? Infinity) >= (parents.periodMs ?? Infinity)
  );
}

function ruleImplies(own: ApprovalRule, parents: ApprovalRule): boolean {
  return (
    own.approvers.every((name) => parents.approvers.includes(name)) &&
    own.quorum >= parents.quorum &&
    appliesAtLeastAsOften(own, parents)
  );
}

function appliesAtLeastAsOften(
  { field, above, unless, after }: ApprovalRule,
  parents: ApprovalRule,
): boolean {
  if (above !== undefined) {
    if (parents.above === undefined) return false;
    return sameField(field, parents.field) && amountUnits(above) <= amountUnits(parents.above);
  }
  if (unless) return parents.unless !== undefined && constraintImplies(unless, parents.unless);
  if (after) return after.target === parents.after?.target && after.withinMs >= parents.after.withinMs;
  return true;
}
