// The rules for each token.

import { broken } from "../format/entries.ts";
import { fault } from "../format/faults.ts";
import { isSameSubject, type Token } from "../format/grants.ts";
import { instant } from "../format/time.ts";
import { type GrantRecord, grantsFrom, type RootRecord } from "../replay/records.ts";
import { keepsTerms } from "./narrowing.ts";
import { goesToRecipient } from "./people.ts";
import { tokenKeepsPolicyPrivate } from "./private.ts";
import {
  type ArtifactScene,
  exceeds,
  type Finding,
  hasHash,
  isAgent,
  isUnexpired,
  isUnrevoked,
  knowsExtensions,
  type Rules,
  staysActive,
  untimely,
} from "./rule.ts";

/** Each of these ends the token's checks if it fails. */
export const TOKEN_LINKS: Rules<ArtifactScene & { token: Token }> = {
  T1: ({ state, token: { issuer } }) =>
    !state.find("root", issuer.parentReceiptId) &&
    fault("ROOT_RECEIPT_NOT_FOUND", `'${issuer.parentReceiptId}' is no earlier, readable root`),
  T2: ({ state, token: { issuer } }) =>
    hasHash(state.find("root", issuer.parentReceiptId), issuer.parentReceiptHash),
  X3: ({ state, token }) => {
    const named = token.extensions?.parent;
    if (named === undefined) return undefined;
    const parent = state.find("token", named.tokenId);
    if (!parent) return fault("TOKEN_NOT_FOUND", `'${named.tokenId}' is no earlier, readable token`);
    const hasSameRoot = parent.document.issuer.parentReceiptId === token.issuer.parentReceiptId;
    return hasSameRoot ? hasHash(parent, named.tokenHash) : broken("its parent token has another root");
  },
};

export interface TokenFacts extends ArtifactScene {
  token: Token;
  root: RootRecord;
  /** Its parent token, or else its root. */
  parent: GrantRecord;
}

export const TOKEN_RULES: Rules<TokenFacts> = {
  T3: ({ state, artifact, token }) =>
    state.keys.signedBy(artifact.signed, token.issuer.keyId, token.issuer.agentId),
  T4: ({ state, token }) => state.keys.ownedBy(token.delegatee.keyId, token.delegatee.agentId),
  T5: ({ token, parent: { type, document } }) =>
    isAgent(token.issuer.agentId, type === "root" ? document.authorizedAgent : document.delegatee.agentId),
  T6: ({ token, parent }) => isSubset("action", token.permittedActions, parent.document.permittedActions),
  T7: ({ token, parent }) => isSubset("target", token.permittedTargets, parent.document.permittedTargets),
  T8: livesWithinParent,
  T9: ({ token, parent }) => isUnexpired(parent, instant(token.issuedAt)),
  T10: ({ parent }) => grantsFrom(parent).map(isUnrevoked),
  T11: ({ token, ...scene }) => staysActive(scene, token.issuer.keyId, "ISSUER", instant(token.issuedAt)),
  T12: ({ token, ...scene }) =>
    staysActive(scene, token.delegatee.keyId, "DELEGATEE", instant(token.issuedAt)),
  T13: ({ root, parent }) =>
    parent === root &&
    root.validTokens >=
      (root.document.usagePolicy === "SINGLE_USE" ? 1 : (root.document.maxUses ?? Infinity)) &&
    fault("USAGE_LIMIT_EXCEEDED", "its root has given all the tokens that it may"),
  X1: knowsExtensions,
  X4: staysWithinDepth,
  K1: keepsTerms,
  K2: ({ state, token: { extensions } }) =>
    extensions?.holderKeyId !== undefined && state.keys.registered(extensions.holderKeyId),
  U1: keepsSubject,
  Z7: tokenKeepsPolicyPrivate,
  N4: goesToRecipient,
};

function isSubset(what: string, own: string[], parents: string[]): Finding {
  const granted = new Set(parents);
  const extra = own.find((name) => !granted.has(name));
  return extra !== undefined && exceeds(`its parent lacks the ${what} '${extra}'`);
}

function livesWithinParent({ state, token, parent }: TokenFacts): Finding {
  return [
    instant(token.expiresAt) > parent.expiresAt && [
      untimely("it ends after its parent"),
      parent.type === "token" && exceeds("it ends after its parent"),
    ],
    instant(token.issuedAt) + state.skew < parent.issuedAt && untimely("it starts before its parent"),
  ];
}

function staysWithinDepth({ token, root, parent }: TokenFacts): Finding {
  const depth = token.extensions?.maxDepth ?? 0;
  return [
    depth > (root.document.extensions?.maxDepth ?? Infinity) && exceeds("it allows more depth than its root"),
    parent.type === "token" && [
      depth >= (parent.document.extensions?.maxDepth ?? 0) &&
        exceeds("its parent leaves no room for its depth"),
      token.freshnessBound.maxAgeMs > parent.document.freshnessBound.maxAgeMs &&
        exceeds("it allows an older head than its parent"),
    ],
  ];
}

function keepsSubject({ token: { extensions = {} }, parent }: TokenFacts): Finding {
  const demanded = parent.type === "token" && parent.document.extensions?.subject;
  return [
    demanded &&
      !isSameSubject(extensions.subject, demanded) &&
      exceeds("it does not keep its parent's subject"),
    extensions.subject &&
      extensions.bearerHash !== undefined &&
      exceeds("it has both a subject and a bearer secret"),
  ];
}
