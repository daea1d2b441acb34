// One step of a replay: an entry is judged against the state before it, and then recorded. Ledgers and bundles both
// go through this.

import { broken, type Entry, malformed } from "../format/entries.ts";
import type { Failure } from "../format/faults.ts";
import { GOVERNANCE } from "../format/signed.ts";
import { ACT_CONDITIONS, ACT_RULES } from "../rules/acts.ts";
import { ENTRY_RULES, isPinned } from "../rules/entries.ts";
import { Judgement } from "../rules/rule.ts";
import { recordAct, recordArtifact, recordGenesis, revokeGrant } from "./effects.ts";
import { judgeArtifact } from "./judge.ts";
import type { ArtifactRecord } from "./records.ts";
import type { State } from "./state.ts";

export interface Step {
  /** The failures of the rules for entries and acts, which count against every artifact. */
  faults: Failure[];
  artifact?: ArtifactRecord | undefined;
}

export function replayEntry(state: State, entry: Entry): Step {
  const scene = { state, entry };
  const { content } = entry;
  const judgement = new Judgement(entry.refId);
  const act = content?.type === "act" ? content.act : undefined;
  const takesEffect = act && judgement.apply(ACT_CONDITIONS, { ...scene, act });
  if (act) judgement.apply(ACT_RULES, { ...scene, act });
  const signer = act && state.keys.get(act.signerKeyId);
  const mayGoBack = signer?.owner === GOVERNANCE || (takesEffect === true && entry.kind === "CLOCK_RESET");
  judgement.apply(ENTRY_RULES, { ...scene, mayGoBack });

  let artifact: ArtifactRecord | undefined;
  if (content && "id" in content) {
    artifact = judgeArtifact(scene, content);
    if (!state.artifacts.has(artifact.id)) recordArtifact(scene, content, artifact);
  }
  if (takesEffect) recordAct(scene, act);
  if (content?.type === "genesis" && state.head.position < 0) recordGenesis(scene, content.genesis);
  if (content?.type === "reference revocation") revokeGrant(scene, content.artifactId);
  state.head = { position: entry.position, hash: entry.entryHash, recordedAt: entry.recordedAt };
  state.passEntry(entry.position, entry.entryHash);
  if (state.evidence !== "bundle") state.passEntry(state.passedLines, entry.entryHash);
  state.passedLines += 1;
  return { faults: judgement.failures, artifact };
}

export function replayUnreadableLine(state: State, why: string): Step {
  const judgement = new Judgement("");
  judgement.add("A7", [malformed(why), broken("the line is not an entry")]);
  judgement.add("L0", isPinned(state, undefined));
  state.head.position += 1;
  state.passedLines += 1;
  return { faults: judgement.failures };
}

/** In a bundle, takes an entry's own word for the one before it, if that is left out. */
export function skipTo(state: State, { position, prevHash, recordedAt }: Entry): void {
  if (position > state.head.position + 1) state.head = { position: position - 1, hash: prevHash, recordedAt };
}
