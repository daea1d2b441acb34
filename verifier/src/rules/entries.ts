// The rules for each entry, whatever it holds, and for GENESIS.

import type { Act, Genesis } from "../format/acts.ts";
import { broken } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import { GOVERNANCE, hashOf } from "../format/signed.ts";
import { instant, showTime } from "../format/time.ts";
import { keyOf, signatureFault } from "../replay/keys.ts";
import type { State } from "../replay/state.ts";
import { type Finding, type Rules, type Scene, untimely } from "./rule.ts";

interface EntryFacts extends Scene {
  /** The act that the entry holds, if it passes L3. */
  signedAct: Act | undefined;
}

export const ENTRY_RULES: Rules<EntryFacts> = {
  A7: fitsIntoChain,
  L1: ({ entry: { content } }) => content?.type === "genesis" && signsItself(content.genesis),
  L2: keepsTime,
  L0: ({ state, entry: { content } }) =>
    isPinned(state, content?.type === "genesis" ? content.genesis : undefined),
  N10: ({ state, entry }) =>
    state.people.required &&
    entry.content?.type === "act" &&
    entry.kind !== "CLOCK_RESET" &&
    goesBack({ state, entry }) &&
    fault("CONSENT_REQUIRED", "it sets the time back, which needs a person's consent to a reset"),
};

function fitsIntoChain({ state, entry }: Scene): Finding {
  const { content } = entry;
  const expected = state.head.position + 1;
  return [
    entry.faults,
    entry.position !== expected && broken(`its number is ${entry.position}, and not ${expected}`),
    entry.prevHash !== state.head.hash && broken("its prevHash is not the hash of the previous entry"),
    (entry.kind === "GENESIS") !== (expected === 0) &&
      broken("the first entry must be GENESIS, and no other may"),
    content &&
      "id" in content &&
      state.artifacts.has(content.id) &&
      broken(`an earlier artifact has the id '${content.id}'`),
  ];
}

function signsItself(genesis: Genesis): Finding {
  const key = keyOf(genesis.governanceKey);
  if (key.owner === GOVERNANCE && key.id === genesis.signerKeyId) return signatureFault(genesis, key);
  return fault("KEY_OWNER_MISMATCH", "its signer is not a governance key that it names");
}

/** Judges the first line, even if that is no GENESIS. */
export function isPinned({ head, settings: { trust } }: State, genesis: Genesis | undefined): Finding {
  if (trust === undefined || head.position >= 0) return undefined;
  const matches =
    genesis?.origin === trust.origin && hashOf(genesis.governanceKey) === hashOf(trust.governanceKey);
  return !matches && fault("TRUST_ROOT_MISMATCH", "it is not the ledger that the trust file pins");
}

export function goesBack({ state, entry }: Scene): boolean {
  return entry.recordedAt < (state.head.recordedAt ?? entry.recordedAt);
}

function keepsTime({ state, entry, signedAct: act }: EntryFacts): Finding {
  if (state.evidence === "reference ledger") return undefined;
  const { content, recordedAt } = entry;

  const mayGoBack =
    act && (act.kind === "CLOCK_RESET" || state.keys.get(act.signerKeyId)?.owner === GOVERNANCE);
  return [
    goesBack({ state, entry }) &&
      !mayGoBack &&
      untimely(`it sets the ledger's time back to ${showTime(recordedAt)}`),
    content?.type === "root" &&
      instant(content.document.issuedAt) > recordedAt + state.skew &&
      untimely("it was recorded before its root was issued"),
  ];
}
