import assert from "node:assert/strict";
import { test } from "node:test";
import { fromBase64, fromHex, toBase64 } from "../src/crypto/bytes.ts";

test("hex has one spelling", () => {
  assert.deepEqual(fromHex("00ff", 2), Uint8Array.of(0, 255));
  for (const text of ["00FF", "0ff", "00ff\n", "00 ff", "0x00"]) assert.equal(fromHex(text), null, text);
  assert.equal(fromHex("00ff", 3), null);
});

test("base64 has one spelling", () => {
  for (let length = 0; length < 5; length++) {
    const bytes = new Uint8Array(length).fill(251);
    assert.deepEqual(fromBase64(toBase64(bytes)), bytes);
  }
  for (const text of ["AA", "AB==", "AAB=", "A===", "====", "AA==\n", " AA==", "-_-_", "AA==AA=="]) {
    assert.equal(fromBase64(text), null, text);
  }
});
