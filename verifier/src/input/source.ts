// Files as streams of chunks, and the lines or whole documents in them.

import { NoVerdict, Unjudgeable } from "../format/faults.ts";
import { JsonError, parseJson, TooDeepError } from "../json/parse.ts";
import type { Json } from "../json/value.ts";

const MEBIBYTE = 2 ** 20;

/** In bytes. */
export const LIMITS = {
  line: MEBIBYTE,
  payloadLine: 64 * MEBIBYTE,
  document: 64 * MEBIBYTE,
  bundle: 128 * MEBIBYTE,
  checkpoints: 256 * MEBIBYTE,
};

/** A file, which is read once. A chunk must not change after it was handed over. */
export interface Source {
  name: string;
  chunks: AsyncIterable<Uint8Array>;
}

export interface Line {
  number: number;
  hasNewline: boolean;
  /** It is absent if the line is past the limit of length. */
  bytes: Uint8Array | undefined;
}

const NEWLINE = 10;
const isSpace = (byte = 0) => byte === 0x20 || (byte >= 0x09 && byte <= 0x0d);

/** Takes off white space, and the byte order marks at the start. */
function trimmed(bytes: Uint8Array): Uint8Array {
  let [start, end] = [0, bytes.length];
  for (;;) {
    if (isSpace(bytes[start])) start += 1;
    else if (bytes[start] === 0xef && bytes[start + 1] === 0xbb && bytes[start + 2] === 0xbf) start += 3;
    else break;
  }
  while (end > start && isSpace(bytes[end - 1])) end -= 1;
  return bytes.subarray(start, end);
}

function joined(chunks: Uint8Array[]): Uint8Array {
  const whole = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let at = 0;
  for (const chunk of chunks) {
    whole.set(chunk, at);
    at += chunk.length;
  }
  return whole;
}

/** The lines that are not blank. One that is past the limit is given up as soon as that is plain. */
export async function* linesOf({ chunks }: Source, limit: number): AsyncGenerator<Line> {
  let parts: Uint8Array[] = [];
  let [number, length] = [1, 0];
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const newline = chunk.indexOf(NEWLINE, start);
      const part = chunk.subarray(start, newline < 0 ? chunk.length : newline);
      const wasWithinLimit = length <= limit;
      start += part.length + 1;
      length += part.length;
      if (length <= limit) parts.push(part);
      else if (wasWithinLimit) yield { number, hasNewline: false, bytes: undefined };
      if (newline < 0) continue;
      const bytes = trimmed(joined(parts));
      if (length <= limit && bytes.length > 0) yield { number, hasNewline: true, bytes };
      [parts, number, length] = [[], number + 1, 0];
    }
  }
  const bytes = trimmed(joined(parts));
  if (length <= limit && bytes.length > 0) yield { number, hasNewline: false, bytes };
}

/** The JSON value on a line, or `undefined` if it has none. A line past a limit cannot be judged. */
export function valueOn({ bytes }: Line): Json | undefined {
  if (bytes === undefined) throw new Unjudgeable("the line is past the limit of length");
  try {
    return parseJson(bytes);
  } catch (error) {
    if (error instanceof TooDeepError) throw new Unjudgeable(error.message);
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

/** The JSON value on the first line that is not blank, if there is one. */
export function firstValueIn(start: Uint8Array): Json | undefined {
  const bytes = trimmed(start);
  const newline = bytes.indexOf(NEWLINE);
  try {
    return parseJson(trimmed(newline < 0 ? bytes : bytes.subarray(0, newline)));
  } catch (error) {
    if (error instanceof JsonError) return undefined;
    throw error;
  }
}

export async function bytesOf({ chunks }: Source, limit: number): Promise<Uint8Array> {
  const parts: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    length += chunk.length;
    if (length > limit) throw new NoVerdict(`it is past the limit of ${limit / MEBIBYTE} MiB`);
    parts.push(chunk);
  }
  return joined(parts);
}

export async function documentOf(source: Source, limit: number): Promise<Json> {
  return parseJson(trimmed(await bytesOf(source, limit)));
}

/** Reads a file, and puts its name in the reason for which it allows no verdict. */
export async function reading<T>(source: Source, read: (source: Source) => Promise<T>): Promise<T> {
  try {
    return await read(source);
  } catch (error) {
    if (!(error instanceof NoVerdict || error instanceof JsonError)) throw error;
    throw new NoVerdict(`Cannot read ${source.name}: ${error.message}.`);
  }
}

/** The first bytes of a file, and a source that still gives all of it. */
export async function peek(source: Source, length: number): Promise<[Uint8Array, Source]> {
  const rest = source.chunks[Symbol.asyncIterator]();
  const first: Uint8Array[] = [];
  for (let taken = 0; taken < length; ) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
    taken += value.length;
  }
  async function* chunks() {
    yield* first;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return [joined(first).subarray(0, length), { name: source.name, chunks: chunks() }];
}
