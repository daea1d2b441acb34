// Ledgers of the reference implementation, whose entries hold only the hashes of their artifacts.

import { hasLoneSurrogate } from "../json/canonical.ts";
import { open, text } from "../json/shape.ts";
import { isObject, type JsonObject } from "../json/value.ts";
import { revocation } from "./acts.ts";
import {
  type Artifact,
  broken,
  type Envelope,
  malformed,
  type PayloadReader,
  readArtifact,
} from "./entries.ts";
import type { Fault } from "./faults.ts";
import { hashOf } from "./signed.ts";

const unsignedRevocation = open(revocation);

export function startsReferenceLedger({ kind, payload }: Envelope): boolean {
  return kind === "GENESIS" && payload === undefined;
}

export class ReferenceArtifacts {
  /** The ids that no entry has recorded yet. */
  readonly stray = new Set<string>();
  private readonly byId = new Map<string, { value: JsonObject; hash: string | undefined }>();
  private readonly contested = new Set<string>();

  /** Whether no object has stated an id. */
  get isEmpty(): boolean {
    return this.byId.size === Number(this.byId.has(""));
  }

  /** Takes an object of the artifacts file. One that is not strict JSON keeps its id, and is malformed. */
  add(value: JsonObject, isStrict: boolean): void {
    const stated = value.artifactType === "DelegationToken" ? value.tokenId : value.receiptId;
    const id = text(stated) ? stated : "";
    const hash = isStrict && !hasLoneSurrogate(value) ? hashOf(value) : undefined;
    const known = this.byId.get(id);
    if (known === undefined) this.byId.set(id, { value, hash });
    else if (known.hash !== hash) this.contested.add(id);
    this.stray.add(id);
  }

  readonly readPayload: PayloadReader = (envelope, faults) => {
    const { kind, refId, refHash, payload } = envelope;
    if (kind === "ARTIFACT_PUT") return this.artifactOf(envelope, faults);
    if (startsReferenceLedger(envelope)) {
      if (refId !== "genesis") faults.push(broken("its refId is not 'genesis'"));
      return { type: "reference genesis" };
    }
    if (kind !== "REVOCATION") return void faults.push(broken(`a reference ledger has no such ${kind}`));
    if (!unsignedRevocation(payload)) return void faults.push(malformed("its payload is not a revocation"));
    if (hashOf(payload) !== refHash) faults.push(broken("its refHash is not the hash of its payload"));
    if (payload.artifactId !== refId) faults.push(broken("its refId is not the id of its payload"));
    return { type: "reference revocation", artifactId: payload.artifactId };
  };

  private artifactOf({ refId, refHash, payload }: Envelope, faults: Fault[]): Artifact {
    const { value, hash } = this.byId.get(refId) ?? {};
    this.stray.delete(refId);
    if (value === undefined) {
      const why = "the artifacts file lacks it";
      faults.push(broken(why));
      return { type: "malformed", id: refId, why };
    }
    if (hash !== refHash) faults.push(broken("its refHash is not the hash of the artifact"));
    if (!isObject(payload) || payload.artifactType !== value.artifactType) {
      faults.push(broken("it states another type than the artifact has"));
    }
    if (this.contested.has(refId))
      faults.push(broken("the artifacts file has different artifacts with its id"));
    return hash === undefined
      ? { type: "malformed", id: refId, why: "it has a key twice, or a lone surrogate" }
      : readArtifact(value, hash, refId);
  }
}
