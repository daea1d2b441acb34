// Roots and tokens, with their terms (docs/format.md and docs/grant-format.md).
//
// An unknown key within `extensions` fails X1, and any other fault there fails M1. So the shape of extensions is made
// twice: with `open` objects for M1, and with `closed` ones for X1.

import {
  boolean,
  closed,
  list,
  number,
  type ObjectShape,
  oneOf,
  open,
  type Shape,
  type Shaped,
  text,
  where,
  whole,
} from "../json/shape.ts";
import { isAmount } from "../terms/amounts.ts";
import { constraintFields, operandsFit } from "../terms/constraints.ts";
import { isField as field } from "../terms/fields.ts";
import { consent, name } from "./consents.ts";
import { hash, signature } from "./signed.ts";
import { time } from "./time.ts";

export const subject = (object: ObjectShape) => object({ issuer: name, id: name });
export const freshnessBound = open({ maxAgeMs: number, riskClass: oneOf("HIGH", "MEDIUM", "LOW") });

/** A term's values need fit together only if it has no unknown key, since that key might change what they mean. */
function term<T>(fields: (object: ObjectShape) => Shape<T>, fits: (value: T) => boolean) {
  const isKnown = fields(closed);
  return (object: ObjectShape) => where(fields(object), (value) => !isKnown(value) || fits(value));
}

const constraint = term(constraintFields, operandsFit);

const budget = (object: ObjectShape) =>
  object({ limit: isAmount }, { target: text, field, periodMs: whole(1) });
export type Budget = Shaped<ReturnType<typeof budget>>;

const approvalRule = term(
  (object) =>
    object(
      { approvers: list(text, 1, 256), quorum: whole(1) },
      {
        target: text,
        field,
        above: isAmount,
        unless: constraint(object),
        after: object({ target: text, withinMs: whole(1) }),
      },
    ),
  (rule) =>
    rule.quorum <= new Set(rule.approvers).size &&
    [rule.above, rule.unless, rule.after].filter((condition) => condition !== undefined).length <= 1 &&
    rule.unless?.target === undefined &&
    Boolean(rule.field?.length) === (rule.above !== undefined),
);
export type ApprovalRule = Shaped<ReturnType<typeof approvalRule>>;

const terms = (object: ObjectShape) => ({
  constraints: list(constraint(object), 0, 256),
  budgets: list(budget(object), 0, 256),
  approvals: list(approvalRule(object), 0, 256),
  holderKeyId: text,
  maxDepth: whole(0, 16),
});

const privatePolicy = (object: ObjectShape) =>
  object({
    format: oneOf("pfc-private-policy/1"),
    commitment: hash,
    rows: list(hash),
    nullifierKey: hash,
    approverKeyId: text,
    approverKey: hash,
  });
export type PrivatePolicy = Shaped<ReturnType<typeof privatePolicy>>;

const rootExtensions = (object: ObjectShape) =>
  object(
    {},
    {
      ...terms(object),
      origin: text,
      privatePolicy: privatePolicy(object),
      group: name,
      replaces: object({ receiptId: text, keepsTotals: boolean }),
      pins: list(object({ target: text, definitionHash: hash })),
      recipient: object({ agentId: text }, { bearerHash: hash, callerName: text, subject: subject(object) }),
      consent: consent(object),
    },
  );

const tokenExtensions = (object: ObjectShape) =>
  object(
    {},
    {
      ...terms(object),
      parent: object({ tokenId: text, tokenHash: hash }),
      bearerHash: hash,
      callerName: name,
      subagent: name,
      subject: subject(object),
    },
  );

export const knownRootExtensions = rootExtensions(closed);
export const knownTokenExtensions = tokenExtensions(closed);

const grant = {
  permittedActions: list(text),
  permittedTargets: list(text),
  issuedAt: time,
  expiresAt: time,
  signature,
};

export const root = open(
  {
    ...grant,
    artifactType: oneOf("HumanAuthReceipt"),
    receiptId: text,
    authorizedAgent: text,
    authority: open({ grantedBy: text, issuedAt: time }),
    usagePolicy: oneOf("SINGLE_USE", "MULTI_USE"),
    issuerKeyId: text,
  },
  { maxUses: whole(0), extensions: rootExtensions(open) },
);
export type Root = Shaped<typeof root>;

export const token = open(
  {
    ...grant,
    artifactType: oneOf("DelegationToken"),
    tokenId: text,
    issuer: open({ agentId: text, keyId: text, parentReceiptId: text, parentReceiptHash: hash }),
    delegatee: open({ agentId: text, keyId: text }),
    freshnessBound,
  },
  { extensions: tokenExtensions(open) },
);
export type Token = Shaped<typeof token>;

/** A term with no target binds every call. */
export function binds(term: { target?: string }, target: string): boolean {
  return term.target === undefined || term.target === target;
}

export type Subject = Shaped<ReturnType<typeof subject>>;

/** Whether both are the same subject, or both are absent. */
export function isSameSubject(one: Subject | undefined, other: Subject | undefined): boolean {
  return one?.issuer === other?.issuer && one?.id === other?.id;
}
