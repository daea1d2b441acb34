import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { fromBase64, fromHex } from "../src/crypto/bytes.ts";
import { parseCheckpoint, parseCheckpoints } from "../src/tlog/checkpoint.ts";
import { inclusionHolds, MerkleTree } from "../src/tlog/merkle.ts";
import { cosignatureTimes, parseWitnessKey } from "../src/tlog/witness.ts";

const sample = (name: string) =>
  readFileSync(new URL(`../../fixtures/formats/evidence-v1/${name}`, import.meta.url), "utf8");
const text = sample("ledger.checkpoint");
const checkpoint = parseCheckpoint(text) ?? assert.fail();

test("the tree of a ledger has its checkpoint's root", () => {
  const tree = new MerkleTree();
  for (const line of sample("ledger.jsonl").split("\n").slice(0, checkpoint.size)) {
    tree.append(fromHex(JSON.parse(line).entryHash) ?? assert.fail());
  }
  assert.deepEqual(tree.root(), checkpoint.rootHash);
});

test("a bundle's proof holds for its entries, and for no others", () => {
  const bundle = JSON.parse(sample("bundle.json"));
  const { size, rootHash } = parseCheckpoint(bundle.checkpoint) ?? assert.fail();
  const proof = bundle.proof.map(fromBase64);
  const leaves = new Map<number, Uint8Array>();
  for (const entry of [...bundle.entries, ...(bundle.heads ?? [])]) {
    leaves.set(entry.sequenceNumber, fromHex(entry.entryHash) ?? assert.fail());
  }
  assert.equal(inclusionHolds(size, leaves, proof, rootHash), true);
  assert.equal(inclusionHolds(size, leaves, [...proof, rootHash], rootHash), false);
  assert.equal(inclusionHolds(size, leaves, proof.slice(1), rootHash), false);
  for (const position of [0, size, -1, 0.5]) {
    assert.equal(inclusionHolds(size, new Map(leaves).set(position, rootHash), proof, rootHash), false);
  }
});

test("a file of checkpoints reads the same however it was saved", () => {
  const saved = `\ufeff\n${text}\n\n\ufeff${text.trimEnd()}`.replaceAll("\n", " \r\n");
  assert.deepEqual(parseCheckpoints(saved), [checkpoint, checkpoint]);
  for (const bad of ["", checkpoint.body, text.replace("\n10\n", "\n010\n"), `${text}more\n`]) {
    assert.equal(parseCheckpoints(bad), null, bad);
  }
});

test("a cosignature gives its time, and covers the text", () => {
  const key = parseWitnessKey(JSON.parse(sample("trust.json")).witnesses[0].key) ?? assert.fail();
  assert.deepEqual(cosignatureTimes(checkpoint, key), [Date.parse("2026-01-01T00:00:01Z") / 1000]);
  assert.equal(
    cosignatureTimes(parseCheckpoint(text.replace("\n10\n", "\n11\n")) ?? assert.fail(), key),
    null,
  );
  assert.deepEqual(cosignatureTimes(checkpoint, { ...key, name: "another" }), []);
});
