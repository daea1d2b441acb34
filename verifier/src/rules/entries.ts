// The rules for each entry, whatever it holds, and for GENESIS.

import type { Genesis } from "../format/acts.ts";
import { broken } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import { GOVERNANCE } from "../format/signed.ts";
import { instant, showTime } from "../format/time.ts";
import { isSameKey, keyOf, signatureFault } from "../replay/keys.ts";
import type { State } from "../replay/state.ts";
import { type Finding, type Rules, type Scene, untimely } from "./rule.ts";

interface EntryFacts extends Scene {
  /** Whether it holds an act in the name of a governance key, or a reset of the clock that takes effect. */
  mayGoBack: boolean;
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
      state.artifacts.has(entry.refId) &&
      broken("an earlier artifact has its id"),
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
    genesis?.origin === trust.origin && isSameKey(keyOf(genesis.governanceKey), keyOf(trust.governanceKey));
  return !matches && fault("TRUST_ROOT_MISMATCH", "it is not the ledger that the trust file pins");
}

function goesBack({ state, entry }: Scene): boolean {
  return entry.recordedAt < state.head.recordedAt;
}

function keepsTime({ state, entry, mayGoBack }: EntryFacts): Finding {
  if (state.evidence === "reference ledger") return undefined;
  const { content, recordedAt } = entry;

  return [
    goesBack({ state, entry }) &&
      !mayGoBack &&
      untimely(`it sets the ledger's time back to ${showTime(recordedAt)}`),
    content?.type === "root" &&
      instant(content.document.issuedAt) > recordedAt + state.skew &&
      untimely("it was recorded before its root was issued"),
  ];
}
