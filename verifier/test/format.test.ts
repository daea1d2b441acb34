import assert from "node:assert/strict";
import { test } from "node:test";
import { utf8 } from "../src/crypto/bytes.ts";
import { argumentsIn } from "../src/format/envelopes.ts";
import { instant, time } from "../src/format/time.ts";
import { linesOf } from "../src/input/source.ts";
import { canonical } from "../src/json/canonical.ts";
import { JsonError, parseJson } from "../src/json/parse.ts";

test("canonical JSON sorts keys by UTF-16 code unit, also those that look like numbers or like __proto__", () => {
  const value = parseJson('{"\\uffff":1.0,"😀":-0,"__proto__":1e21,"9":[],"10":null}');
  assert.equal(canonical(value), '{"10":null,"9":[],"__proto__":1e+21,"😀":0,"\uffff":1}');
});

test("text that JavaScript or JSON.parse would read is refused", () => {
  for (const text of ['{"a":1,"\\u0061":2}', "1e999", "NaN", "01", "1.", "[1,]", '"\t"', "\u00a01", ""]) {
    assert.throws(() => parseJson(text), JsonError, text);
  }
});

test("an envelope's text is read up to the edges of the range of numbers", () => {
  const isRead = (text: string) => argumentsIn({ salt: "", text }) !== null;
  for (const text of [
    "\ufeff1",
    "1e999999999999999999",
    "0.01e1000000000000000001",
    "1e-1999999999999999997",
  ]) {
    assert.ok(isRead(text), text);
  }
  for (const text of ["\ufeff\ufeff1", "10e999999999999999999", "1.0e-1999999999999999997"]) {
    assert.ok(!isRead(text), text);
  }
});

test("times are exact to the nanosecond, and are real days", () => {
  assert.equal(instant("1970-01-01t01:00:00.0000000019+01:00"), 1n);
  assert.equal(instant("0001-01-01T00:00:00Z"), -62_135_596_800n * 10n ** 9n);
  for (const text of ["2100-02-29T00:00:00Z", "2026-01-01T00:00:60Z", "2026-01-01T00:00:00", "2026-01-01"]) {
    assert.ok(!time(text), text);
  }
});

test("lines do not depend on where a file is cut into chunks", async () => {
  const bytes = utf8("\ufeff ab\r\n\n0123456789\ncd");
  for (let size = 1; size <= bytes.length; size++) {
    async function* chunks() {
      for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
    }
    const lines = [];
    for await (const line of linesOf({ name: "", chunks: chunks() }, 9))
      lines.push([line.number, line.bytes]);
    assert.deepEqual(lines, [
      [1, utf8("ab")],
      [3, undefined],
      [4, utf8("cd")],
    ]);
  }
});
