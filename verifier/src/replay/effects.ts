// How an entry changes the state, once it has been judged (docs/format.md, "Replay").

import { type Act, type Answer, type Genesis, idOfAct } from "../format/acts.ts";
import type { Artifact } from "../format/entries.ts";
import { type Call, isFollowUp, requestKey } from "../format/receipts.ts";
import { instant, MILLISECOND, wholeMilliseconds } from "../format/time.ts";
import type { Scene } from "../rules/rule.ts";
import { costOf } from "./budgets.ts";
import { keyOf } from "./keys.ts";
import { consentedAct, consentedRoot } from "./people.ts";
import {
  type ArtifactRecord,
  accountsOver,
  type CallRecord,
  type ResultRecord,
  type RootRecord,
} from "./records.ts";

export function recordGenesis({ state, entry }: Scene, genesis: Genesis): void {
  state.origin = genesis.origin;
  state.genesisHash = entry.entryHash;
  state.version = genesis.verifierVersion;
  state.skew = BigInt(genesis.clockSkewToleranceMs) * MILLISECOND;
  state.keys.register(keyOf(genesis.governanceKey, entry.entryHash));
}

/** An artifact has its effects even if it has failures. */
export function recordArtifact(scene: Scene, artifact: Artifact, record: ArtifactRecord): void {
  const { state } = scene;
  const isValid = record.failures.length === 0;
  state.artifacts.set(record.id, record);
  if (record.type === "root" || record.type === "token") state.grants.push(record);
  if (record.type === "root" && isValid) recordValidRoot(scene, record);
  if (record.type === "token" && isValid && record.parent?.type === "root") record.parent.validTokens += 1;
  if (record.type === "call" && artifact.type === "call") recordCall(scene, artifact.document, record);
  if (record.type === "result") recordResult(scene, record);
}

function recordValidRoot({ state, entry }: Scene, root: RootRecord): void {
  state.people.use(consentedRoot(root.document));
  const replaces = root.document.extensions?.replaces;
  if (replaces === undefined) return;
  state.replaced.add(replaces.receiptId);
  const earlier = state.find("root", replaces.receiptId);
  if (earlier === undefined) return;
  const now = wholeMilliseconds(entry.recordedAt);
  for (const account of root.accounts) account.takeOver(earlier.accounts, replaces.keepsTotals, now);
  state.precedents.takeOver(root, earlier);
}

function recordCall({ state, entry }: Scene, call: Call, record: CallRecord): void {
  state.nonces.add(call.nonce);
  if (!record.isAllowed) return;
  const { approvals = [], policyProof, continues } = call.extensions ?? {};
  const head = call.verification.ledgerHead.sequenceNumber;
  state.highestHeads.set(record.keyId, Math.max(head, state.highestHeads.get(record.keyId) ?? head));
  if (policyProof) state.nullifiers.add(policyProof.nullifier);
  if (approvals.length > 0) state.answers.use(approvals, requestKey(record.tokenId, record), entry.position);
  const continued = state.find("call", continues?.receiptId);
  if (continued) continued.isContinued = true;

  const token = state.find("token", record.tokenId);
  if (token === undefined) return;
  const now = wholeMilliseconds(entry.recordedAt);
  if (call.idempotencyKey !== undefined && !token.idempotencyKeys.has(call.idempotencyKey)) {
    token.idempotencyKeys.set(call.idempotencyKey, record);
  }
  if (token.root) state.precedents.add(token.root, record.target, now);
  if (isFollowUp(call)) return;
  for (const account of accountsOver(token, record.target)) account.charge(costOf(call, account.budget), now);
}

function recordResult({ state }: Scene, result: ResultRecord): void {
  const results = state.find("call", result.callId)?.results ?? state.strayResults.get(result.callId);
  if (results) results.push(result);
  else state.strayResults.set(result.callId, [result]);
}

export function revokeGrant({ state, entry }: Scene, id: string): void {
  const grant = state.findGrant(id);
  if (grant) grant.revocation ??= { position: entry.position, at: entry.recordedAt };
}

/** Takes an act that has passed every rule marked *voids*. */
export function recordAct(scene: Scene, act: Act): void {
  const { state, entry } = scene;
  state.people.use(consentedAct(act));
  switch (act.kind) {
    case "KEY_REGISTERED":
      state.keys.register(keyOf(act.key, entry.entryHash));
      break;
    case "KEY_REVOKED":
      state.keys.revoke(act.keyId);
      break;
    case "REVOCATION":
      revokeGrant(scene, act.artifactId);
      break;
    case "CLOCK_RESET":
      state.lastReset = entry.position;
      for (const account of state.grants.flatMap(({ accounts }) => accounts)) {
        account.resetClock(wholeMilliseconds(entry.recordedAt));
      }
      break;
    case "CREDENTIAL_ADDED": {
      const { person, admin, connectors, credential } = act;
      const enrolment = {
        person,
        admin,
        connectors,
        credential,
        entryHash: entry.entryHash,
        hasEnded: false,
      };
      state.people.credentials.set(idOfAct(act), enrolment);
      break;
    }
    case "CREDENTIAL_REMOVED":
      state.people.end(act.credentialId);
      break;
    case "PERSON_REQUIRED":
      requirePerson(scene, new Set(act.survivors));
      break;
    case "ERASURE":
      for (const id of act.calls) state.erased.add(id);
      break;
    default:
      recordAnswer(scene, act);
  }
}

function requirePerson({ state, entry }: Scene, survivors: Set<string>): void {
  const { position, entryHash, recordedAt } = entry;
  const ends = (earlier: { entryHash: string }) => !survivors.has(earlier.entryHash);
  state.people.required = { sequenceNumber: position, entryHash };
  for (const [id, enrolment] of state.people.credentials) if (ends(enrolment)) state.people.end(id);
  for (const key of state.keys.all()) if (ends(key)) state.keys.revoke(key.id);
  for (const grant of state.grants.filter(ends)) {
    grant.revocation ??= { position, at: recordedAt, isMoot: grant.expiresAt <= recordedAt };
  }
}

function recordAnswer({ state, entry: { position } }: Scene, answer: Answer): void {
  const { answerId: id, signerKeyId } = answer;
  const expiresAt = instant(answer.expiresAt);
  const given = { id, position, requestKey: requestKey(answer.tokenId, answer), expiresAt, signerKeyId };
  if (answer.kind === "DENIAL" || answer.kind === "PERSON_DENIAL") {
    state.answers.deny(given);
    return;
  }
  const consent = answer.kind === "PERSON_APPROVAL" ? answer.consent : undefined;
  state.answers.approve({
    ...given,
    signer: consent
      ? state.people.signerOf(consent)
      : { name: state.keys.get(signerKeyId)?.owner ?? "", signedWith: "self-asserted", id: signerKeyId },
    isByPerson: consent !== undefined,
    isByAdmin: consent !== undefined && state.people.isByAdmin(consent),
    isUsed: false,
  });
}
