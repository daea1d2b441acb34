// The verdict on a bundle, in the steps of docs/verdict-format.md.

import { type Bundle, readBundle } from "../format/bundle.ts";
import { broken, malformed } from "../format/entries.ts";
import { contentOf, opening } from "../format/envelopes.ts";
import { type Failure, fault } from "../format/faults.ts";
import { hashOf } from "../format/signed.ts";
import type { Instant } from "../format/time.ts";
import type { Json } from "../json/value.ts";
import { endOfAuthority } from "../replay/authority.ts";
import { Disclosures } from "../replay/disclosures.ts";
import { type ArtifactRecord, type CallRecord, callsFrom, outcomeOf } from "../replay/records.ts";
import { replayEntry, skipTo } from "../replay/replay.ts";
import { type Settings, State } from "../replay/state.ts";
import { CHECKPOINT_RULES, checkpointFacts } from "../rules/checkpoints.ts";
import { holdsPinnedRequirement } from "../rules/people.ts";
import { Judgement } from "../rules/rule.ts";
import { inclusionHolds } from "../tlog/merkle.ts";
import { outcomeGaps, verdictOn, verdictOnNothing } from "./artifact.ts";
import { leafOf } from "./coverage.ts";
import { gapsWhere, listGaps } from "./gaps.ts";
import type { Outcome, Verdict } from "./outcome.ts";
import { earliestTimes, type Sighting, sightingOf } from "./witnesses.ts";
import { counted } from "./words.ts";

export function verdictOnBundle(
  value: unknown,
  settings: Omit<Settings, "disclosures">,
  strict: boolean,
): Outcome {
  const fail = (why: string, faults: Failure[] = []) => {
    faults.push({ ...malformed(`the bundle cannot be used: ${why}`), rule: "E1", artifactId: "bundle" });
    return verdictOnNothing(faults, listGaps([], []));
  };
  const bundle = readBundle(value);
  if (typeof bundle === "string") return fail(bundle);

  const state = new State({ ...settings, disclosures: disclosuresOf(bundle) }, "bundle");
  const artifacts: ArtifactRecord[] = [];
  const faults: Failure[] = [];
  for (const { sequenceNumber, entryHash } of bundle.heads) state.passEntry(sequenceNumber, entryHash);
  for (const entry of bundle.entries) {
    skipTo(state, entry);
    const step = replayEntry(state, entry);
    faults.push(...step.faults, ...(step.artifact?.violations ?? []));
    if (step.artifact) artifacts.push(step.artifact);
  }
  const { times, failures } = judgeCheckpoint(state, bundle);
  const requirement = new Judgement("people");
  requirement.add("N12", holdsPinnedRequirement(state, { size: bundle.checkpoint.size }));
  faults.push(...failures, ...requirement.failures);

  const call = state.find("call", bundle.receiptId);
  if (call === undefined) return fail(`it has no readable call '${bundle.receiptId}'`, faults);
  if (bundle.disclosed.result !== undefined && !outcomeOf(call)) {
    const leftOver = fault("PAYLOAD_HASH_MISMATCH", "a result is disclosed, but the call has none here");
    faults.push({ ...leftOver, rule: "A6", artifactId: call.id });
  }
  const quorum = settings.trust?.quorum ?? 0;
  const witnessing = new Judgement("checkpoint");
  witnessing.add(
    "C4",
    times.size < quorum && fault("WITNESS_QUORUM_NOT_MET", "too few witnesses cosigned the checkpoint"),
  );
  const outcome = verdictOn(call, {
    // The entries that a refusal names may be left out, so only the reasons that it gives count against it.
    failures: call.failures.filter(
      (each) => call.violations.includes(each) || call.reasons.includes(each.code),
    ),
    faults,
    results: [],
    shortfalls: witnessing.failures,
    gaps: listGaps(gapsOfBundle(state, bundle, call, sightingOf(times, quorum)), [
      outcomeGaps(call),
      ...artifacts.map(({ gaps }) => gaps),
    ]),
    strict,
  });
  if (outcome.exitCode === 1) return outcome;
  const { size, origin } = bundle.checkpoint;
  const notes = [
    `A checkpoint puts the entries among the first ${size} of '${origin}'`,
    ...(times.size > 0
      ? [`It is cosigned by ${counted(times.size, "trusted witness", "trusted witnesses")}`]
      : []),
  ];
  return { ...outcome, verdict: { ...outcome.verdict, notes, ...valuesIn(bundle) } };
}

/** A part that is no proper envelope is shown whole. */
function valuesIn({ disclosed: parts }: Bundle): Pick<Verdict, "disclosed" | "opened"> {
  const disclosed: Verdict["disclosed"] = {};
  for (const key of ["arguments", "input", "result"] as const) {
    const envelope = parts[key === "arguments" ? "payload" : key] as Json | undefined;
    const content = contentOf(envelope, key);
    if (envelope !== undefined) disclosed[key] = content === undefined ? envelope : content;
  }
  const fields = opening(parts.opening) ? Object.entries(parts.opening.opened) : [];
  return { disclosed, opened: Object.fromEntries(fields.map(([name, { value = null }]) => [name, value])) };
}

/** The parts go to the named call and its outcome, and the payload also to every other call that has its hash. */
function disclosuresOf({ receiptId, entries, disclosed }: Bundle): Disclosures {
  const disclosures = new Disclosures();
  const { result, payload, ...parts } = disclosed;
  const payloadHash = payload === undefined ? undefined : hashOf(payload);
  for (const { content } of entries) {
    if (content?.type !== "call") continue;
    if (content.id === receiptId) {
      disclosures.add(content.id, { payload, ...parts });
      disclosures.add(content.document.extensions?.retryOf ?? content.id, { result });
    } else if (content.document.payloadHash === payloadHash) {
      disclosures.add(content.id, { payload });
    }
  }
  return disclosures;
}

/** After a failure, no cosignature counts. */
function judgeCheckpoint(state: State, { checkpoint, entries, heads, proof }: Bundle) {
  const facts = checkpointFacts(state, checkpoint);
  const leaves = new Map([
    ...entries.map(({ position, entryHash }) => [position, leafOf(entryHash)] as const),
    ...heads.map(({ sequenceNumber, entryHash }) => [sequenceNumber, leafOf(entryHash)] as const),
  ]);
  const E2 = () =>
    !inclusionHolds(checkpoint.size, leaves, proof, checkpoint.rootHash) &&
    broken("the proof does not show that the checkpoint covers these entries");
  const judgement = new Judgement("checkpoint");
  const holds = judgement.applyUntilFailure({ ...CHECKPOINT_RULES, E2 }, facts);
  return {
    times: holds ? earliestTimes(facts.cosigned) : new Map<number, Instant>(),
    failures: judgement.failures,
  };
}

function gapsOfBundle(
  state: State,
  { entries, disclosed }: Bundle,
  call: CallRecord,
  sighting: Sighting | undefined,
) {
  const hasPeople = state.people.credentials.size > 0;
  const wasSeenInTime = (each: CallRecord) => {
    const content = entries.find(({ position }) => position === each.position)?.content;
    const ends = content?.type === "call" ? endOfAuthority(state, content.document) : undefined;
    return sighting && ends !== undefined && sighting.seenBy <= ends;
  };
  const followsLaterLeg = call.leg > 2 || (call.isAllowed && (call.restsOn?.leg ?? 1) > 1);
  return gapsWhere({
    "unseen-revocations": true,
    "unseen-entries": true,
    "unseen-consents": hasPeople,
    "unpinned-people": hasPeople && !state.settings.trust?.personRequired,
    unwitnessed: !sighting,
    "own-clock": call.isAllowed && !callsFrom(call).every(wasSeenInTime),
    "undisclosed-arguments": disclosed.payload === undefined,
    "undisclosed-input": followsLaterLeg || (call.leg === 2 && disclosed.input === undefined),
    "undisclosed-result": outcomeOf(call) !== undefined && disclosed.result === undefined,
  });
}
