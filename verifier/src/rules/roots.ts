// The rules for each root.

import { broken, malformed } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import type { Root } from "../format/grants.ts";
import { GOVERNANCE } from "../format/signed.ts";
import { instant } from "../format/time.ts";
import { consentedRoot } from "../replay/people.ts";
import { consentHolds, rootHasConsent, rootMatchesConsent } from "./people.ts";
import { policyIsSound } from "./private.ts";
import {
  type ArtifactScene,
  type Finding,
  knowsExtensions,
  type Rules,
  staysActive,
  untimely,
} from "./rule.ts";

export interface RootFacts extends ArtifactScene {
  root: Root;
}

export const ROOT_RULES: Rules<RootFacts> = {
  H1: ({ state, artifact, root }) => state.keys.signedBy(artifact.signed, root.issuerKeyId, GOVERNANCE),
  H2: ({ root, ...scene }) => staysActive(scene, root.issuerKeyId, "ISSUER", instant(root.issuedAt)),
  H3: ({ root }) =>
    root.usagePolicy === "SINGLE_USE" &&
    root.maxUses !== undefined &&
    malformed("it is SINGLE_USE, yet has maxUses"),
  H4: ({ state, root }) =>
    instant(root.authority.issuedAt) > instant(root.issuedAt) + state.skew &&
    untimely("it is dated before the human's decision"),
  H5: replacesAnEarlierRoot,
  H6: replacedRootHasEnded,
  X1: knowsExtensions,
  X2: ({ state, root: { extensions } }) =>
    extensions?.origin !== undefined &&
    extensions.origin !== state.origin &&
    fault("ORIGIN_MISMATCH", `it is for the ledger '${extensions.origin}'`),
  Z1: policyIsSound,
  N1: ({ root, ...scene }) => consentHolds(scene, consentedRoot(root)),
  N2: rootHasConsent,
  N3: rootMatchesConsent,
};

function replacesAnEarlierRoot({ state, root }: RootFacts): Finding {
  const id = root.extensions?.replaces?.receiptId;
  if (id === undefined) return undefined;
  if (state.replaced.has(id)) return broken(`'${id}' has been replaced already`);
  if (state.evidence === "bundle") return "unseen-predecessor";
  return (
    !state.find("root", id) &&
    fault("ROOT_RECEIPT_NOT_FOUND", `it replaces '${id}', which is no earlier root`)
  );
}

function replacedRootHasEnded({ state, entry, root }: RootFacts): Finding {
  const replaced = state.find("root", root.extensions?.replaces?.receiptId);
  if (replaced === undefined || state.evidence === "bundle") return undefined;
  const hasEnded = replaced.revocation !== undefined || replaced.expiresAt <= entry.recordedAt;
  return !hasEnded && broken(`it replaces '${replaced.id}', which has not ended`);
}
