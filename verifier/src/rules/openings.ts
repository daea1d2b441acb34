// Rule Z6: what is disclosed of a private call must be what its proof is about (docs/private-proof.md).

import { type Opened, opening, privateCall } from "../format/envelopes.ts";
import { fault } from "../format/faults.ts";
import { type Argument, ExactNumber } from "../json/value.ts";
import { readField } from "../terms/fields.ts";
import { opens } from "../zk/openings.ts";
import type { BareCallFacts } from "./calls.ts";
import type { Finding } from "./rule.ts";

const mismatch = (message: string) => fault("OPENING_MISMATCH", message);

export function openingsHold({ state, call, args }: BareCallFacts): Finding {
  const openings = state.settings.disclosures.about(call.receiptId).openings();
  const commitments = call.extensions?.policyProof?.commitments;
  if (!commitments)
    return openings.length > 0 && mismatch("it has no commitments, yet an opening is disclosed");
  const opened: Opened = {};
  for (const each of openings) {
    if (!opening(each)) return mismatch("a disclosed opening is malformed");
    for (const [field, part] of Object.entries(each.opened)) {
      if (!opens(commitments[field as keyof Opened], field, part))
        return mismatch(`the opened ${field} is false`);
    }
    Object.assign(opened, each.opened);
  }
  if (args !== undefined && !agreesWithPayload(opened, args))
    return mismatch("its payload is not the call that it committed to");
  const isOpened = args !== undefined && opened.connector && opened.tool && opened.resource && opened.amount;
  return [!isOpened && "unopened-call", opened.approved?.value !== "0" && "unseen-denial"];
}

function agreesWithPayload({ connector, tool, resource, amount }: Opened, payload: unknown): boolean {
  if (!privateCall(payload) || (connector && connector.value !== payload.connector)) return false;
  // Only the opened tool says which of the arguments are the resource and the amount.
  if (!tool) return true;
  const { fields = {} } = tool;
  const argument = (name: string) => readField([name], payload.arguments as Argument)?.[0];
  const trueResource = fields.resource ? textOf(argument(fields.resource)) : undefined;
  const trueAmount = fields.amount ? digitsOf(argument(fields.amount)) : "0";
  return (
    tool.value === payload.tool &&
    trueResource !== null &&
    trueAmount !== null &&
    (!resource || resource.value === trueResource) &&
    (!amount || amount.value === trueAmount)
  );
}

function textOf(value: Argument | undefined): string | null {
  return typeof value === "string" ? value : null;
}

/** The digits of an integer from 0 to 2^64 - 1. */
function digitsOf(value: Argument | undefined): string | null {
  const digits = value instanceof ExactNumber ? value.text : Number.isSafeInteger(value) ? String(value) : "";
  return /^[0-9]+$/.test(digits) && BigInt(digits) < 2n ** 64n ? digits : null;
}
