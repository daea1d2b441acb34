// Calls and their results (docs/format.md).

import {
  boolean,
  closed,
  list,
  type ObjectShape,
  oneOf,
  open,
  type Shaped,
  text,
  whole,
} from "../json/shape.ts";
import { isAmount } from "../terms/amounts.ts";
import { isField as field } from "../terms/fields.ts";
import { freshnessBound, subject } from "./grants.ts";
import { hash, hashOf, ledgerHead, signature } from "./signed.ts";
import { time } from "./time.ts";

const policyProof = (object: ObjectShape) =>
  object({
    notAfter: whole(0),
    commitments: object({
      agent: hash,
      connector: hash,
      tool: hash,
      resource: hash,
      amount: hash,
      nonce: hash,
      deadline: hash,
      approved: hash,
    }),
    agentBlinding: hash,
    nullifier: hash,
    proof: text,
  });
export type PolicyProof = Shaped<ReturnType<typeof policyProof>>;

const callExtensions = (object: ObjectShape) =>
  object(
    {},
    {
      caller: oneOf("none", "local", "bearer", "holder"),
      subject: subject(object),
      retryOf: text,
      continues: object({ receiptId: text, leg: whole(2, 16), inputHash: hash }),
      spent: list(object({ field, amount: isAmount })),
      approvals: list(text, 0, 256),
      holderSignature: signature,
      policyProof: policyProof(object),
      runBy: oneOf("client"),
      definitionHash: hash,
    },
  );

const resultExtensions = (object: ObjectShape) => object({}, { unfinished: boolean });

export const knownCallExtensions = callExtensions(closed);
export const knownResultExtensions = resultExtensions(closed);

const receipt = { receiptId: text, executingAgent: text, executingAgentKeyId: text, signature };

export const call = open(
  {
    ...receipt,
    artifactType: oneOf("BoundaryReceipt"),
    root: open({ receiptId: text, receiptHash: hash }),
    delegation: open({ tokenId: text, tokenHash: hash }),
    requestedAction: text,
    requestedTarget: text,
    payloadHash: hash,
    nonce: text,
    status: oneOf("PRE_EFFECT", "BLOCKED"),
    verification: open({
      result: oneOf("PASS", "FAIL"),
      verifiedAt: time,
      ledgerHead,
      freshnessBound,
      policyHash: hash,
      errors: list(text),
    }),
    issuedAt: time,
  },
  { idempotencyKey: text, extensions: callExtensions(open) },
);
export type Call = Shaped<typeof call>;

export const result = open(
  {
    ...receipt,
    artifactType: oneOf("ExecutionResultReceipt"),
    boundaryReceiptId: text,
    boundaryReceiptHash: hash,
    observedRequest: open({ action: text, target: text, payloadHash: hash }),
    outcome: oneOf("SUCCESS", "FAILURE"),
    resultHash: hash,
    startedAt: time,
    completedAt: time,
  },
  { extensions: resultExtensions(open) },
);
export type Result = Shaped<typeof result>;

export function isAllowed(call: Call): boolean {
  return call.status === "PRE_EFFECT";
}

/** A retry or a later leg, which is charged nothing and needs no approval or proof of its own. */
export function isFollowUp(call: Call): boolean {
  return call.extensions?.retryOf !== undefined || call.extensions?.continues !== undefined;
}

export interface Request {
  action: string;
  target: string;
  payloadHash: string;
}

/** One short name for a request under a token. */
export function requestKey(tokenId: string, { action, target, payloadHash }: Request): string {
  return hashOf([tokenId, action, target, payloadHash]);
}

export function requestOf(call: Call): Request {
  return { action: call.requestedAction, target: call.requestedTarget, payloadHash: call.payloadHash };
}

export function isSameRequest(one: Request, other: Request): boolean {
  return one.action === other.action && one.target === other.target && one.payloadHash === other.payloadHash;
}
