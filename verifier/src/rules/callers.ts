// The rules on who made a call: X7, U2 and P3.

import { fault } from "../format/faults.ts";
import { isSameSubject } from "../format/grants.ts";
import { requestOf } from "../format/receipts.ts";
import { signatureHolds } from "../format/signed.ts";
import type { CallFacts } from "./calls.ts";
import type { Finding } from "./rule.ts";

const unauthenticated = (message: string) => fault("CALLER_NOT_AUTHENTICATED", message);

export function callerIsAuthenticated({ call, token }: CallFacts): Finding {
  const caller = call.extensions?.caller;
  const hasSecret = token.document.extensions?.bearerHash !== undefined;
  return [
    caller === "none" && unauthenticated("its caller was not authenticated"),
    caller === "bearer" &&
      !hasSecret &&
      unauthenticated("its caller is a bearer, but its token has no secret"),
  ];
}

export function statesSubject({ call, token }: CallFacts): Finding {
  const { subject, caller = "holder" } = call.extensions ?? {};
  return [
    !isSameSubject(subject, token.document.extensions?.subject) &&
      unauthenticated("its subject is not its token's"),
    subject && caller !== "holder" && unauthenticated(`it has a subject, yet its caller is '${caller}'`),
  ];
}

export function holderSigned({ state, call, token, issuedAt }: CallFacts): Finding {
  const { holderSignature: signature, caller, continues } = call.extensions ?? {};
  const keyId = token.document.extensions?.holderKeyId;
  if (keyId === undefined) {
    return (signature !== undefined || caller === "holder") && unauthenticated("its token names no holder");
  }
  const key = state.keys.get(keyId);
  if (!key || state.keys.activeAt(keyId, "ISSUER", issuedAt))
    return unauthenticated("the holder's key is not active");
  if (key.owner === call.executingAgent) return unauthenticated("the holder is the gateway itself");
  if (continues)
    return signature === undefined ? "unsigned-leg" : unauthenticated("a later leg has a signature");
  const request = {
    format: "pfc-holder-request/1",
    origin: state.origin ?? "",
    tokenId: token.id,
    ...requestOf(call),
    nonce: call.nonce,
    signature: signature ?? "",
  };
  if (!signatureHolds(request, key.publicKey)) return unauthenticated("the holder did not sign its request");
  return state.nonces.has(call.nonce) && unauthenticated("the holder's signature was for an earlier call");
}
