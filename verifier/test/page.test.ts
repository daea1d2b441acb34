import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { basename } from "node:path";
import { test } from "node:test";
import { type Kind, kindOfText } from "../src/page/kinds.ts";

const suite = new URL("../../fixtures/conformance/", import.meta.url);
const KINDS: Record<string, Kind> = {
  "bundle.json": "bundle",
  "trust.json": "trust",
  "payloads.jsonl": "payloads",
  "artifacts.jsonl": "artifacts",
  "keys.json": "keys",
  "expected.json": "unknown",
};

function expectedKind(path: string): Kind | undefined {
  if (path.endsWith("ledger.jsonl")) return path.startsWith("reference/") ? "reference" : "ledger";
  return /\.(checkpoint|witnessed)$/.test(path) ? "checkpoints" : KINDS[basename(path)];
}

test("each file of the conformance suite is told by its content, however it was saved", () => {
  const seen = new Set();
  for (const path of readdirSync(suite, { recursive: true, encoding: "utf8" })) {
    const kind = expectedKind(path);
    const text = kind && readFileSync(new URL(path, suite), "utf8");
    if (!text?.trim()) continue;
    seen.add(kind);
    assert.equal(kindOfText(text), kind, path);
    assert.equal(kindOfText(`\ufeff\n${text}`.replaceAll("\n", " \r\n")), kind, path);
  }
  assert.equal(seen.size, 9);
});

test("keys inside a payload do not make it another kind of file", () => {
  const line = JSON.stringify({ payload: { arguments: { entryHash: '"}}', proof: 1 } }, receiptId: "a" });
  assert.equal(kindOfText(line), "payloads");
});
