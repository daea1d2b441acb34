// When the authority of an allowed call ends (docs/evidence.md, "Witnesses' times").

import type { Call } from "../format/receipts.ts";
import { earliest, type Instant, SECOND } from "../format/time.ts";
import { grantsFrom } from "./records.ts";
import type { State } from "./state.ts";

/** It has no known end if the token is not known. */
export function endOfAuthority(state: State, call: Call): Instant | undefined {
  const token = state.find("token", call.delegation.tokenId);
  if (token === undefined) return undefined;
  const grants = grantsFrom(token);
  const { approvals: ids = [], policyProof } = call.extensions ?? {};
  const answers = ids.flatMap((id) => state.answers.all.get(id) ?? []);
  const keys = [
    call.executingAgentKeyId,
    ...grants.map(({ signerKeyId }) => signerKeyId),
    ...answers.map(({ signerKeyId }) => signerKeyId),
    token.document.extensions?.holderKeyId,
    token.root?.document.extensions?.privatePolicy?.approverKeyId,
  ].flatMap((id) => (id === undefined ? [] : (state.keys.get(id) ?? [])));
  return earliest(
    policyProof ? BigInt(policyProof.notAfter) * SECOND : token.expiresAt,
    ...[...grants, ...answers, ...keys].map(({ expiresAt }) => expiresAt),
  );
}
