// The relations that a proof shows to hold, numbered as in docs/private-proof.md.

import type { Point } from "../crypto/edwards.ts";
import { G, generator, type Term } from "./group.ts";
import type { Policy } from "./policy.ts";

const NAMES = ["agent", "connector", "tool", "resource"] as const;
export const REQUEST_FIELDS = [...NAMES, "amount", "nonce", "deadline", "approved"] as const;
export type RequestField = (typeof REQUEST_FIELDS)[number];

const COLUMNS = [...NAMES.flatMap((name) => [`scoped.${name}`, `want.${name}`]), "limit0", "limit1"];
const WIDTHS = { amount: 64, slack: 64, spare: 16 };

/** The public values of a proof. */
export interface Statement {
  policy: Policy;
  C: Record<RequestField, Point>;
  N: Point;
  R: Point;
  B: Point;
  /** The hash that Ed25519 takes of the approval. */
  h: bigint;
  notAfter: bigint;
}

/** L(w) = Y, with each side as a sum. */
export type Relation = [name: string, left: Term[], right: Term[]];

const numbered = (name: string, count: number) => Array.from({ length: count }, (_, i) => `${name}.${i}`);

export function bitNames(policy: Policy): string[] {
  const numbers = Object.entries(WIDTHS).flatMap(([name, width]) => numbered(name, width));
  return [...numbered("select", policy.rows.length), ...numbers, "approved"];
}

/** The secrets, in the order of their responses. */
export function secretNames(policy: Policy): string[] {
  return [
    ...bitNames(policy),
    ...COLUMNS,
    ...[...NAMES, "nonce", "key", "signature"],
    ...[...REQUEST_FIELDS, "bits", "row", "key"].map((name) => `r_${name}`),
    ...[...NAMES, "limit"].map((name) => `t_${name}`),
  ];
}

/** The relations in the order of the transcript, with `z` giving the value to put in for each secret. */
export function relations(
  { policy, C, N, R, B, h, notAfter }: Statement,
  z: (secret: string) => bigint,
): Relation[] {
  const H = generator("H");
  const number = (name: keyof typeof WIDTHS) =>
    numbered(name, WIDTHS[name]).reduce((total, bit, i) => total + (z(bit) << BigInt(i)), 0n);
  const bits = bitNames(policy).map((bit): Term => [z(bit), generator(`bit.${bit}`)]);
  const rows = policy.rows.map((row, j): Term => [z(`select.${j}`), row]);
  const columns = COLUMNS.map((column): Term => [-z(column), generator(`column.${column}`)]);
  const selected = rows.reduce((total, [bit]) => total + bit, 0n);

  // biome-ignore format: one relation on each line, as in the specification's table
  return [
    ["1", [...bits, [z("r_bits"), H]], [[1n, B]]],
    ["2", [[selected, G]], [[1n, G]]],
    ["3", [...rows, ...columns, [-z("r_row"), H]], []],
    ...[...NAMES, "nonce" as const, "approved" as const].map((f): Relation =>
      [`4.${f}`, [[z(f), G], [z(`r_${f}`), H]], [[1n, C[f]]]]),
    ["4.amount", [[number("amount"), G], [z("r_amount"), H]], [[1n, C.amount]]],
    ...NAMES.map((f): Relation =>
      [`5.${f}`, [[z(`scoped.${f}`), C[f]], [-z(`want.${f}`), G], [-z(`t_${f}`), H]], []]),
    ["6", [[z("limit0") - number("amount") - number("slack"), G], [z("limit1") - z("limit0"), C.approved],
      [-z("t_limit"), H]], []],
    ["7.key", [[z("key"), G], [z("r_key"), H]], [[1n, policy.nullifierKey]]],
    ["7.nullifier", [[z("key") + z("nonce"), N]], [[1n, generator("U")]]],
    ["8", [[z("approved"), R], [z("approved") * h, policy.approverKey], [-z("signature"), G]], []],
    ["9", [[number("spare"), G], [z("r_deadline"), H]], [[1n, C.deadline], [-notAfter, G]]],
  ];
}
