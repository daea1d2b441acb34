// Checkpoints: a tlog-checkpoint inside a signed-note, as C2SP specifies them. See docs/evidence.md.

import { concat, equalBytes, fromBase64, utf8 } from "../crypto/bytes.ts";
import { verifyEd25519 } from "../crypto/ed25519.ts";
import { sha256 } from "../crypto/hashes.ts";
import { hasWhiteSpace, trim } from "../terms/characters.ts";

export interface NoteSignature {
  name: string;
  keyId: Uint8Array;
  signature: Uint8Array;
}

export interface Checkpoint {
  origin: string;
  /** Past 2^53 this is rounded. No ledger is that long, so such a checkpoint matches none. */
  size: number;
  exactSize: bigint;
  rootHash: Uint8Array;
  /** The signed lines, each with its newline. */
  body: string;
  signatures: NoteSignature[];
}

export interface NoteKey {
  name: string;
  type: number;
  publicKey: Uint8Array;
}

const MAX_BYTES = 128 * 1024;
const MAX_SIGNATURES = 64;
const SIGNATURE_MARK = "\u2014 ";
const ED25519 = 0x01;

/** Whether text has no character below U+0020, and no lone surrogate. */
const isNoteText = (line: string) => /^[ -\ud7ff\ue000-\u{10ffff}]*$/u.test(line);

export function isKeyName(name: string): boolean {
  return name !== "" && !name.includes("+") && !hasWhiteSpace(name) && isNoteText(name);
}

export function keyId({ name, type, publicKey }: NoteKey): Uint8Array {
  return sha256(concat(utf8(`${name}\n`), Uint8Array.of(type), publicKey)).subarray(0, 4);
}

function parseSignature(line: string): NoteSignature | null {
  const [name = "", encoded = "", ...more] = line.slice(SIGNATURE_MARK.length).split(" ");
  const bytes = fromBase64(encoded);
  if (!line.startsWith(SIGNATURE_MARK) || !isKeyName(name) || !bytes || bytes.length < 5 || more.length > 0)
    return null;
  return { name, keyId: bytes.subarray(0, 4), signature: bytes.subarray(4) };
}

export function parseCheckpoint(text: string): Checkpoint | null {
  if (text.length > MAX_BYTES || utf8(text).length > MAX_BYTES) return null;
  const lines = text.split("\n");
  const blank = lines.indexOf("");
  if (lines.pop() !== "" || blank < 3 || !lines.every(isNoteText)) return null;
  const [origin = "", size = "", root = ""] = lines;
  const rootHash = fromBase64(root);
  if (!/^(0|[1-9][0-9]{0,19})$/.test(size) || BigInt(size) >= 2n ** 64n || rootHash?.length !== 32)
    return null;
  const signatures = lines.slice(blank + 1).map(parseSignature);
  if (
    signatures.length < 1 ||
    signatures.length > MAX_SIGNATURES ||
    !signatures.every((each) => each !== null)
  )
    return null;
  const body = `${lines.slice(0, blank).join("\n")}\n`;
  return { origin, size: Number(size), exactSize: BigInt(size), rootHash, body, signatures };
}

/** Reads a file of checkpoints as an editor may have saved it: with CRLF, byte order marks or other spacing. */
export function parseCheckpoints(text: string): Checkpoint[] | null {
  const notes: { body: string; signatures: string }[] = [];
  for (const saved of text.split(/[\r\n]/)) {
    const line = trim(saved, (char) => char === "\ufeff" || hasWhiteSpace(char));
    if (line === "") continue;
    const last = notes.at(-1);
    if (last && line.startsWith(SIGNATURE_MARK)) last.signatures += `${line}\n`;
    else if (last?.signatures === "") last.body += `${line}\n`;
    else notes.push({ body: `${line}\n`, signatures: "" });
  }
  const checkpoints = notes.map(({ body, signatures }) => parseCheckpoint(`${body}\n${signatures}`));
  return checkpoints.length > 0 && checkpoints.every((each) => each !== null) ? checkpoints : null;
}

/** The signatures that claim to be by a key. */
export function signaturesOf(checkpoint: Checkpoint, key: NoteKey): Uint8Array[] {
  const id = keyId(key);
  return checkpoint.signatures
    .filter((line) => line.name === key.name && equalBytes(line.keyId, id))
    .map((line) => line.signature);
}

/** Whether one of the ledger's own keys signed a checkpoint, under the name of its origin. */
export function signatureBy(checkpoint: Checkpoint, publicKey: Uint8Array): "none" | "bad" | "good" {
  const signatures = signaturesOf(checkpoint, { name: checkpoint.origin, type: ED25519, publicKey });
  if (signatures.length === 0) return "none";
  return signatures.every((signature) => verifyEd25519(publicKey, utf8(checkpoint.body), signature))
    ? "good"
    : "bad";
}
