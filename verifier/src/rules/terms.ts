// The rules that hold a call to its grants' constraints, pins and budgets: K3, K4, Q1 and Q2.

import { fault } from "../format/faults.ts";
import { binds } from "../format/grants.ts";
import { isAllowed, isFollowUp } from "../format/receipts.ts";
import { wholeMilliseconds } from "../format/time.ts";
import { costOf, statedAmount } from "../replay/budgets.ts";
import { accountsOver, grantsWithTerms } from "../replay/records.ts";
import { amountOfField } from "../terms/amounts.ts";
import { constraintHolds } from "../terms/constraints.ts";
import type { CallFacts } from "./calls.ts";
import type { Finding } from "./rule.ts";

const showField = (field: string[] = []) => (field.length > 0 ? `'${field.join(".")}'` : "the arguments");

export function keepsConstraints({ call, token, args }: CallFacts): Finding {
  const constraints = grantsWithTerms(token)
    .flatMap(({ document }) => document.extensions?.constraints ?? [])
    .filter((constraint) => binds(constraint, call.requestedTarget));
  if (constraints.length === 0) return undefined;
  const unmet = args !== undefined && constraints.find((constraint) => !constraintHolds(constraint, args));
  return [
    unmet && fault("CONSTRAINT_VIOLATED", `the test '${unmet.test}' on ${showField(unmet.field)} is not met`),
    args === undefined && "unseen-arguments",
    call.extensions?.continues && "unchecked-leg",
  ];
}

export function keepsPins({ call, root }: CallFacts): Finding {
  const pins = root.document.extensions?.pins?.filter(({ target }) => target === call.requestedTarget);
  return (
    pins?.some(({ definitionHash }) => definitionHash !== call.extensions?.definitionHash) &&
    fault("TOOL_CHANGED", "it does not state the tool's definition that its root pins")
  );
}

export function statesSpending({ call, token, args }: CallFacts): Finding {
  if (isFollowUp(call)) return undefined;
  const fields = accountsOver(token, call.requestedTarget)
    .map(({ budget }) => budget.field ?? [])
    .filter((field) => field.length > 0);
  const unreadable = args !== undefined && fields.find((field) => amountOfField(field, args) === null);
  if (unreadable)
    return fault("CONSTRAINT_VIOLATED", `a budget sums ${showField(unreadable)}, which is no amount`);
  return fields.map((field) => {
    const stated = statedAmount(call, field);
    const isFalse =
      stated === undefined ? isAllowed(call) : args !== undefined && stated !== amountOfField(field, args);
    if (isFalse)
      return fault("SPENDING_MISSTATED", `it does not state the true amount of ${showField(field)}`);
    return args === undefined && "unseen-amount";
  });
}

export function keepsBudgets({ entry, call, token }: CallFacts): Finding {
  const accounts = accountsOver(token, call.requestedTarget);
  if (isFollowUp(call)) return accounts.length > 0 && call.extensions?.continues && "uncharged-leg";
  const now = wholeMilliseconds(entry.recordedAt);
  return accounts.map((account) => [
    !account.allows(costOf(call, account.budget), now) &&
      fault("BUDGET_EXCEEDED", `it goes over a budget of ${account.budget.limit}`),
    account.budget.periodMs !== undefined && "own-pace",
    account.wasHastenedByReset(now) && "reset-pace",
  ]);
}
