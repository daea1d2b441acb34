// The rules for each checkpoint, against the state at its size.

import { fault } from "../format/faults.ts";
import { GOVERNANCE } from "../format/signed.ts";
import { type Instant, latest, SECOND } from "../format/time.ts";
import type { State } from "../replay/state.ts";
import { type Checkpoint, signatureBy } from "../tlog/checkpoint.ts";
import { cosignatureTimes } from "../tlog/witness.ts";
import type { Finding, Rules } from "./rule.ts";

const SIGNERS = ["gateway", GOVERNANCE, "checkpoint-signer"];

/** When a witness cosigned a checkpoint. `times` is null if a cosignature in its name is bad. */
export interface Cosigned {
  witness: number;
  times: Instant[] | null;
}

export interface CheckpointFacts {
  state: State;
  checkpoint: Checkpoint;
  cosigned: Cosigned[];
}

export function checkpointFacts(state: State, checkpoint: Checkpoint): CheckpointFacts {
  const cosigned = (state.settings.trust?.witnesses ?? []).map((key, witness) => ({
    witness,
    times: cosignatureTimes(checkpoint, key)?.map((seconds) => BigInt(seconds) * SECOND) ?? null,
  }));
  return { state, checkpoint, cosigned };
}

/** Each of these ends the checkpoint's checks if it fails. */
export const CHECKPOINT_RULES: Rules<CheckpointFacts> = {
  C1: isSignedByLedger,
  C3: ({ checkpoint, cosigned }) =>
    cosigned.some(({ times }) => times === null) &&
    fault("INVALID_SIGNATURE", `a cosignature on the checkpoint of ${checkpoint.size} entries does not hold`),
};

function isSignedByLedger({ state, checkpoint }: CheckpointFacts): Finding {
  const because = (code: string, why: string) =>
    fault(code, `the checkpoint of ${checkpoint.size} entries ${why}`);
  if (checkpoint.origin !== state.origin)
    return because("TRUST_ROOT_MISMATCH", `is of the ledger '${checkpoint.origin}'`);
  const signatures = [...state.keys.all()]
    .filter(({ owner }) => SIGNERS.includes(owner))
    .map((key) => ({ key, verdict: signatureBy(checkpoint, key.publicKey) }))
    .filter(({ verdict }) => verdict !== "none");
  if (signatures.length === 0) return because("UNKNOWN_KEY", "is signed by no key that may sign checkpoints");
  if (signatures.some(({ verdict }) => verdict === "bad"))
    return because("INVALID_SIGNATURE", "has a bad signature");
  // A checkpoint has no date of its own, so a key that the entries register has begun.
  const inactive = signatures.map(({ key }) =>
    state.keys.activeAt(key.id, "ISSUER", latest(key.registeredAt, state.head.recordedAt)),
  );
  return !inactive.includes(undefined) && inactive[0];
}
