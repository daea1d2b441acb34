// From a JSON value to an entry: its hashes are checked, and its payload is told apart by kind.

import { hasLoneSurrogate } from "../json/canonical.ts";
import { anything, open, type Shape, type Shaped, text, where, whole } from "../json/shape.ts";
import { isObject, type Json, without } from "../json/value.ts";
import { ACTS, type Act, type Genesis, genesis, idOfAct, isActKind, LEDGER_FORMAT } from "./acts.ts";
import { type Fault, fault, Unjudgeable } from "./faults.ts";
import { knownRootExtensions, knownTokenExtensions, type Root, root, type Token, token } from "./grants.ts";
import {
  type Call,
  call,
  knownCallExtensions,
  knownResultExtensions,
  type Result,
  result,
} from "./receipts.ts";
import { hash, hashOf, type Signed } from "./signed.ts";
import { type Instant, instant, time } from "./time.ts";

export const envelope = where(
  open(
    {
      sequenceNumber: whole(0),
      prevHash: hash,
      kind: text,
      refId: text,
      refHash: hash,
      recordedAt: time,
      entryHash: hash,
    },
    { payload: where(anything, (payload) => payload !== null) },
  ),
  (value) => !hasLoneSurrogate(value),
);
export type Envelope = Shaped<typeof envelope>;

export interface Readable<Type, Document> {
  type: Type;
  /** The id that it states. Later entries know it by its entry's `refId`, which A7 holds to be the same. */
  id: string;
  hash: string;
  /** The artifact as it was signed. */
  signed: Signed;
  /** The same, but without its extensions if a key in them is unknown, since that key might change what they mean. */
  document: Document;
  hasUnknownExtension: boolean;
}

export type Artifact =
  | Readable<"root", Root>
  | Readable<"token", Token>
  | Readable<"call", Call>
  | Readable<"result", Result>
  | { type: "malformed"; id: string; why: string };

export type Content =
  | Artifact
  | { type: "genesis"; genesis: Genesis }
  | { type: "act"; act: Act }
  | { type: "reference genesis" }
  | { type: "reference revocation"; artifactId: string };

export interface Entry {
  position: number;
  prevHash: string;
  entryHash: string;
  kind: string;
  refId: string;
  recordedAt: Instant;
  /** What is wrong with the entry taken alone, under rule A7. */
  faults: Fault[];
  content?: Content | undefined;
}

/** Reads the payload of an entry, and adds to `faults` what is wrong with it. */
export type PayloadReader = (envelope: Envelope, faults: Fault[]) => Content | undefined;

export const broken = (message: string) => fault("CHAIN_INTEGRITY_VIOLATION", message);
export const malformed = (message: string) => fault("MALFORMED_ARTIFACT", message);

export const hasItsHash = (entry: Envelope) => hashOf(without(entry, "entryHash")) === entry.entryHash;

export function readEntry(envelope: Envelope, readPayload: PayloadReader): Entry {
  const { sequenceNumber: position, prevHash, entryHash, kind, refId } = envelope;
  const faults: Fault[] = [];
  if (hasItsHash(envelope)) refuseIfNewer(envelope);
  else faults.push(broken("its entryHash is not its hash"));
  const content = readPayload(envelope, faults);
  return {
    position,
    prevHash,
    entryHash,
    kind,
    refId,
    recordedAt: instant(envelope.recordedAt),
    faults,
    content,
  };
}

function refuseIfNewer({ kind, payload }: Envelope): void {
  if (kind !== "GENESIS" && kind !== "ARTIFACT_PUT" && !isActKind(kind)) {
    throw new Unjudgeable(`an entry of the kind '${kind}' needs a newer verifier`);
  }
  const format = kind === "GENESIS" && isObject(payload) ? payload.format : undefined;
  if (text(format) && format !== LEDGER_FORMAT)
    throw new Unjudgeable(`the format '${format}' needs a newer verifier`);
}

/** The payloads of pfc's own ledgers. */
export const readOwnPayload: PayloadReader = (envelope, faults) => {
  const { kind, refId, refHash } = envelope;
  const payload = envelope.payload as Json | undefined;
  const payloadHash = payload === undefined ? "" : hashOf(payload);
  if (payloadHash !== refHash) faults.push(broken("its refHash is not the hash of its payload"));
  const reject = (why: Fault) => void faults.push(why);
  const accept = (id: string, content: Content) => {
    if (id !== refId) faults.push(broken("its refId is not the id of its payload"));
    return content;
  };

  if (!isObject(payload)) return reject(broken("it has no payload"));
  if (kind === "ARTIFACT_PUT") {
    const artifact = readArtifact(payload, payloadHash, refId);
    return accept(artifact.id, artifact);
  }
  if (kind === "GENESIS") {
    if (!genesis(payload)) return reject(malformed("its payload lacks the fields or types of GENESIS"));
    return accept("genesis", { type: "genesis", genesis: payload });
  }
  if (!isActKind(kind)) return reject(broken(`there is no kind '${kind}'`));
  if (!ACTS[kind](payload)) return reject(malformed(`its payload lacks the fields or types of ${kind}`));
  if (payload.kind !== kind) return reject(broken(`its payload was not signed as ${kind}`));
  const act = payload as unknown as Act;
  return accept(idOfAct(act), { type: "act", act });
};

/** A malformed artifact goes by the id that its entry gives it. */
export function readArtifact(value: unknown, hash: string, refId: string): Artifact {
  function readable<const Type, Document extends Signed & { extensions?: object }>(
    type: Type,
    id: string,
    signed: Document,
    known: Shape<unknown>,
  ): Readable<Type, Document> {
    const hasUnknownExtension = signed.extensions !== undefined && !known(signed.extensions);
    const document = hasUnknownExtension ? { ...signed, extensions: undefined } : signed;
    return { type, id, hash, signed, document, hasUnknownExtension };
  }
  if (call(value)) return readable("call", value.receiptId, value, knownCallExtensions);
  if (result(value)) return readable("result", value.receiptId, value, knownResultExtensions);
  if (token(value)) return readable("token", value.tokenId, value, knownTokenExtensions);
  if (root(value)) return readable("root", value.receiptId, value, knownRootExtensions);
  return {
    type: "malformed",
    id: refId,
    why: "it lacks the fields or types of a root, token, call or result",
  };
}
