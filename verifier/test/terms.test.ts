import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { parseExactJson } from "../src/json/parse.ts";
import { amountOfField, amountUnits } from "../src/terms/amounts.ts";
import { constraintHolds } from "../src/terms/constraints.ts";
import { UNICODE_14 } from "../src/terms/unicode14.ts";

test("the old characters are those that the specification lists", () => {
  const listed = readFileSync(new URL("../../fixtures/unicode-14.txt", import.meta.url), "utf8");
  assert.deepEqual(UNICODE_14.match(/\S+/g), listed.match(/\S+/g));
});

test("a field's amount is an exact sum that fits", () => {
  const amount = (list: string) => amountOfField(["*"], parseExactJson(list));
  assert.equal(amountOfField(["*"], [0.1, 0.2]), amountUnits("0.3"));
  assert.equal(amount("[1e-18, -0, 25e38, 0e999999]"), 25n * 10n ** 56n + 1n);
  for (const list of [
    "[]",
    '["1"]',
    "[true]",
    "[2, -1]",
    "[1e-19]",
    "[1e40]",
    "[9e39, 1e39]",
    "[1e99999999999]",
  ]) {
    assert.equal(amount(list), null, list);
  }
});

test("a field has at most 1,000 values", () => {
  assert.equal(amountOfField(["*"], Array(1000).fill(1)), amountUnits("1000"));
  assert.equal(amountOfField(["*"], Array(1001).fill(1)), null);
});

test("a pattern of many wildcards is judged without backtracking", () => {
  assert.equal(constraintHolds({ test: "glob", values: [`${"*a".repeat(200)}b`] }, "a".repeat(4096)), false);
});
