// The verifier of a private policy's proof. See "The protocol" in docs/private-proof.md.

import { concat, fromBase64, fromHex } from "../crypto/bytes.ts";
import { decodeScalar, hashToScalar, type Point } from "../crypto/edwards.ts";
import { element, type Field, frame, generator, scalar, sum, type Term } from "./group.ts";
import { opens } from "./openings.ts";
import { type Policy, type PrivatePolicy, readPolicy } from "./policy.ts";
import { bitNames, REQUEST_FIELDS, type RequestField, relations, secretNames } from "./relations.ts";

/** As the ledger writes it: the proof in base64, and the points in hex. */
export interface Proof {
  notAfter: number;
  commitments: Record<string, string>;
  nullifier: string;
  proof: string;
}

const CONTEXT_LABELS = ["origin", "receiptId", "tokenHash", "nonce", "payloadHash"] as const;
export type Context = Record<(typeof CONTEXT_LABELS)[number], string>;

function readCommitments(stated: Record<string, string>): Record<RequestField, Point> | null {
  const points = REQUEST_FIELDS.map((field) => [field, element(fromHex(stated[field] ?? ""))]);
  const complete =
    Object.keys(stated).length === points.length && points.every(([, point]) => point !== null);
  return complete ? Object.fromEntries(points) : null;
}

function readWords(text: string, policy: Policy) {
  const bytes = fromBase64(text);
  const names = ["c", "z_E", ...secretNames(policy)];
  if (bytes?.length !== 32 * (3 + names.length)) return null;
  const word = (i: number) => bytes.subarray(32 * i, 32 * (i + 1));
  const [R, B, E] = [0, 1, 2].map((i) => element(word(i)));
  const scalars = new Map(names.map((name, i) => [name, decodeScalar(word(3 + i))]));
  if (!R || !B || !E || [...scalars.values()].includes(null)) return null;
  const z = (name: string): bigint => {
    const response = scalars.get(name);
    if (typeof response !== "bigint") throw new Error(`The proof has no secret ${name}.`);
    return response;
  };
  return { R, B, E, c: z("c"), zE: z("z_E"), z };
}

/** Whether a proof shows that the policy allows the committed request, whoever the agent in it is. */
export function requestIsProven(stated: PrivatePolicy, proof: Proof, context: Context): boolean {
  const policy = readPolicy(stated);
  const words = policy && readWords(proof.proof, policy);
  const C = readCommitments(proof.commitments);
  const N = element(fromHex(proof.nullifier));
  if (!policy || !words || !C || !N || !Number.isInteger(proof.notAfter)) return false;
  const { R, B, E, c, zE, z } = words;
  const notAfter = BigInt(proof.notAfter);

  const approval = frame(
    "approval",
    policy.commitment,
    context.origin,
    context.tokenHash,
    context.payloadHash,
    ...REQUEST_FIELDS.filter((field) => field !== "approved").map((field) => C[field].toBytes()),
  );
  const h = hashToScalar(concat(R.toBytes(), policy.approverKey.toBytes(), approval));
  const D = sum([
    ...bitNames(policy).map((bit): Term => [z(bit) * (c - z(bit)), generator(`bit.${bit}`)]),
    [zE, generator("H")],
    [-c, E],
  ]);
  const transcript: Field[][] = [
    ["policy", policy.commitment],
    ...CONTEXT_LABELS.map((label) => [label, context[label]]),
    ["notAfter", `${notAfter}`],
    ...REQUEST_FIELDS.map((field) => [`C.${field}`, C[field].toBytes()]),
    ...Object.entries({ N, R, B, E, D }).map(([label, point]) => [label, point.toBytes()]),
    ...relations({ policy, C, N, R, B, h, notAfter }, z).map(([name, left, right]) => {
      const T = sum([...left, ...right.map(([multiple, point]): Term => [-c * multiple, point])]);
      return [`T.${name}`, T.toBytes()];
    }),
  ];
  return scalar("challenge", ...transcript.flat()) === c;
}

/** Whether a call's proof holds, and is about the agent of that name. */
export function proofHolds(
  policy: PrivatePolicy,
  proof: Proof & { agentBlinding: string },
  agent: string,
  context: Context,
): boolean {
  const opened = { value: agent, blinding: proof.agentBlinding };
  return opens(proof.commitments.agent ?? "", "agent", opened) && requestIsProven(policy, proof, context);
}
