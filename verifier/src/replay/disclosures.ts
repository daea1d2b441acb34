// The arguments, results and openings that the verifier was given. Only arguments and openings are kept whole.

import type { Disclosed } from "../format/bundle.ts";
import { argumentsIn } from "../format/envelopes.ts";
import type { Call } from "../format/receipts.ts";
import { hashOf } from "../format/signed.ts";
import { canonical } from "../json/canonical.ts";
import { parseJson } from "../json/parse.ts";
import type { Argument } from "../json/value.ts";

/** Everything that is disclosed about one call. Several lines may be about it, and each of them must match. */
export class Disclosure {
  readonly hashes: Record<"payload" | "input" | "result", string[]> = { payload: [], input: [], result: [] };
  /** As canonical JSON, which takes far less memory than the values do. */
  private readonly payloads: string[] = [];
  private readonly openingTexts: string[] = [];

  add(parts: Disclosed): void {
    for (const part of ["payload", "input", "result"] as const) {
      if (parts[part] !== undefined) this.hashes[part].push(hashOf(parts[part]));
    }
    if (parts.payload !== undefined) this.payloads.push(canonical(parts.payload));
    if (parts.opening !== undefined) this.openingTexts.push(canonical(parts.opening));
  }

  /** The call's arguments, or `undefined` if no payload with its hash is disclosed. */
  argumentsOf(call: Call): Argument | undefined {
    const payload = this.payloads[this.hashes.payload.indexOf(call.payloadHash)];
    return payload === undefined ? undefined : argumentsIn(parseJson(payload));
  }

  openings(): unknown[] {
    return this.openingTexts.map(parseJson);
  }
}

const NOTHING = new Disclosure();

export class Disclosures {
  readonly byCall = new Map<string, Disclosure>();

  add(callId: string, parts: Disclosed): void {
    if ([parts.payload, parts.input, parts.result, parts.opening].every((part) => part === undefined)) return;
    const disclosure = this.byCall.get(callId) ?? new Disclosure();
    this.byCall.set(callId, disclosure);
    disclosure.add(parts);
  }

  about(callId: string): Omit<Disclosure, "add"> {
    return this.byCall.get(callId) ?? NOTHING;
  }
}
