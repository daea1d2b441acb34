import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fromBase64, toBase64 } from "../src/crypto/bytes.ts";
import { Scalars } from "../src/crypto/edwards.ts";
import { generator } from "../src/zk/group.ts";
import { opens } from "../src/zk/openings.ts";
import { policyIsWellFormed } from "../src/zk/policy.ts";
import { requestIsProven } from "../src/zk/proof.ts";

const fixture = (path: string) =>
  JSON.parse(readFileSync(new URL(`../../fixtures/${path}`, import.meta.url), "utf8"));
const vectors = fixture("zk/proofs-v1.json");
const [first] = vectors.proofs;

function policy(commitment: string) {
  return { ...vectors.policies[commitment], commitment, approverKey: vectors.policies[commitment].approver };
}

function holds(vector: typeof first): boolean {
  const { origin, nonce, receipt_id, token_hash, payload_hash, not_after } = vector.context;
  const context = { origin, nonce, receiptId: receipt_id, tokenHash: token_hash, payloadHash: payload_hash };
  return requestIsProven(policy(vector.policy), { ...vector, notAfter: not_after }, context);
}

test("the generators are the frozen ones", () => {
  for (const [label, point] of Object.entries(vectors.generators))
    assert.equal(generator(label).toHex(), point);
});

for (const vector of vectors.proofs) {
  test(`the frozen proof "${vector.name}" gets its verdict`, () => assert.equal(holds(vector), vector.valid));
}

test("a proof is bound to each part of its context", () => {
  for (const [name, value] of Object.entries<string | number>(first.context)) {
    const other = typeof value === "number" ? value + 1 : `${value}0`;
    assert.equal(holds({ ...first, context: { ...first.context, [name]: other } }), false, name);
  }
});

test("a proof has one encoding", () => {
  const bytes = fromBase64(first.proof) ?? assert.fail();
  const last = Scalars.fromBytes(bytes.subarray(-32)) + Scalars.ORDER;
  const unreduced = Buffer.from(last.toString(16).padStart(64, "0"), "hex").reverse();
  for (const other of [
    Buffer.concat([bytes.subarray(0, -32), unreduced]),
    Buffer.concat([bytes, Buffer.alloc(32)]),
  ]) {
    assert.equal(holds({ ...first, proof: toBase64(other) }), false);
  }
});

test("a policy's commitment covers its rows", () => {
  const stated = policy(first.policy);
  assert.equal(policyIsWellFormed(stated), true);
  assert.equal(policyIsWellFormed({ ...stated, rows: stated.rows.toReversed() }), false);
});

test("a commitment opens to one value", () => {
  const bundle = fixture("formats/private-v1/bundle.json");
  const call = bundle.entries.find((entry: { refId: string }) => entry.refId === bundle.receiptId);
  const { commitments } = call.payload.extensions.policyProof;
  const { opened } = bundle.disclosed.opening;
  for (const field of ["connector", "tool", "resource", "amount"]) {
    assert.equal(opens(commitments[field], field, opened[field]), true, field);
    assert.equal(opens(commitments[field], field, { ...opened[field], value: "7" }), false, field);
  }
  const { fields } = opened.tool;
  assert.equal(opens(commitments.connector, "connector", { ...opened.connector, fields }), false);
  assert.equal(
    opens(commitments.tool, "tool", { ...opened.tool, fields: { ...fields, resource: "" } }),
    false,
  );
  const wrapped = `${BigInt(opened.amount.value) + Scalars.ORDER}`;
  assert.equal(opens(commitments.amount, "amount", { ...opened.amount, value: wrapped }), false);
  assert.equal(opens(commitments.tool, "tool", { ...opened.tool, fields: {} }), false);
});
