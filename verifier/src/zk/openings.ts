// Openings reveal what the commitments of a call hide.

import { hasLoneSurrogate } from "../json/canonical.ts";
import { commitsTo, scalar } from "./group.ts";

export interface Opened {
  value?: string;
  blinding: string;
  /** For a tool, the names of the arguments that are its resource and its amount. */
  fields?: { resource?: string; amount?: string };
}

function committedValue(field: string, { value, fields }: Opened): bigint | null {
  // An empty name would be hashed as no name, and only a tool's commitment covers `fields`.
  if (Object.values(fields ?? {}).some((name) => name === "" || field !== "tool")) return null;
  if (value === undefined) return field === "resource" ? scalar("name", field) : null;
  if (field === "amount" || field === "approved") {
    // Without the bound, a number and that number plus the group's order would open the same commitment.
    return /^(0|[1-9][0-9]{0,19})$/.test(value) && BigInt(value) < 2n ** 64n ? BigInt(value) : null;
  }
  const names = field === "tool" ? [value, fields?.resource ?? "", fields?.amount ?? ""] : [value];
  // A lone surrogate has no UTF-8, and would be hashed as U+FFFD.
  return hasLoneSurrogate(names) ? null : scalar("name", field, ...names);
}

export function opens(commitment: string, field: string, opened: Opened): boolean {
  const value = committedValue(field, opened);
  return value !== null && commitsTo(commitment, value, opened.blinding);
}
