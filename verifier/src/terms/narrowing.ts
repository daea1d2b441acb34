// When a token's constraint implies its parent's. See "Narrowing" in docs/grant-format.md.

import { type Constraint, valuePasses } from "./constraints.ts";
import { sameField } from "./fields.ts";
import { compare, decimal } from "./numbers.ts";
import { TESTS } from "./tests.ts";

/** Leaves the two targets to the caller. */
export function constraintImplies(child: Constraint, parent: Constraint): boolean {
  if (!sameField(child.field, parent.field) || (child.optional && !parent.optional)) return false;
  if (child.test === "oneOf") return child.values.every((value) => valuePasses(parent, value));
  const version = parent.version ?? 1;
  if ((child.version ?? 1) < version) return false;
  const own = TESTS[child.test];
  const inherited = TESTS[parent.test];
  if (own.bound && own.bound.upper === inherited.bound?.upper) {
    const order = compare(decimal(`${child.values[0]}`), decimal(`${parent.values[0]}`));
    return order === 0 ? own.bound.strict || !inherited.bound.strict : order < 0 === own.bound.upper;
  }
  return own === inherited && !!own.narrows?.(child.values, parent.values, version);
}
