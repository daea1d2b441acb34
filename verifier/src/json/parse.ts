// Strict JSON. `JSON.parse` alone would take the last of two equal keys, and has no limit on nesting.

import { type Argument, type ArgumentObject, ExactNumber, type Json } from "./value.ts";

const MAX_DEPTH = 100;
const MAX_EXACT_DEPTH = 200;
const MAX_EXACT_NUMBER_LENGTH = 1000;
const MIN_EXACT_POWER = -1_999_999_999_999_999_997n;
const MAX_EXACT_POWER = 999_999_999_999_999_999n;

export class JsonError extends Error {}

/** The text may be sound JSON, but it nests too deeply to be judged. */
export class TooDeepError extends JsonError {}

const NUMBER = /-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?/y;
const LITERALS = [
  ["true", true],
  ["false", false],
  ["null", null],
] as const;
const UTF8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });

/** Reads one JSON text, in which numbers are doubles. */
export function parseJson(source: Uint8Array | string): Json {
  const text = typeof source === "string" ? source : decodeUtf8(source);
  return new Reader(text, MAX_DEPTH, toDouble).document() as Json;
}

/** Reads the `text` of an envelope, in which numbers keep their digits. */
export function parseExactJson(text: string): Argument {
  return new Reader(text.replace(/^\ufeff/, ""), MAX_EXACT_DEPTH, toExact).document();
}

export function decodeUtf8(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    throw new JsonError("it is not UTF-8");
  }
}

function toDouble(text: string): number {
  const number = Number(text);
  if (!Number.isFinite(number)) throw new JsonError("a number is too large for a double");
  return number;
}

function toExact(text: string): ExactNumber {
  if (text.length > MAX_EXACT_NUMBER_LENGTH) throw new JsonError("a number is too long");
  const [, whole = "", fraction = "", exponent = "0"] = /(\d+)\.?(\d*)(?:[eE](.+))?/.exec(text) ?? [];
  // The powers of ten of its last digit, and of its first one that is not a leading zero.
  const lowest = BigInt(exponent) - BigInt(fraction.length);
  const highest = lowest + BigInt(`${BigInt(whole + fraction)}`.length - 1);
  if (lowest < MIN_EXACT_POWER || highest > MAX_EXACT_POWER) throw new JsonError("a number is out of range");
  return new ExactNumber(text);
}

function closingQuote(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at;
}

/** The most brackets that are open at once outside strings. Broken JSON has a depth too. */
function depthOf(text: string): number {
  let [depth, deepest] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const next = text[at];
    if (next === '"') at = closingQuote(text, at);
    else if (next === "[" || next === "{") deepest = Math.max(deepest, ++depth);
    else if (next === "]" || next === "}") depth -= 1;
  }
  return deepest;
}

class Reader {
  private readonly text: string;
  private readonly maxDepth: number;
  private readonly toNumber: (text: string) => Argument;
  private at = 0;

  constructor(text: string, maxDepth: number, toNumber: (text: string) => Argument) {
    this.text = text;
    this.maxDepth = maxDepth;
    this.toNumber = toNumber;
  }

  document(): Argument {
    if (depthOf(this.text) > this.maxDepth)
      throw new TooDeepError(`it nests deeper than ${this.maxDepth} levels`);
    const value = this.value();
    if (this.peek() !== undefined) throw this.broken();
    return value;
  }

  private value(): Argument {
    const next = this.peek();
    if (next === '"') return this.string();
    if (next !== "{" && next !== "[") return this.scalar();
    this.at += 1;
    return next === "{" ? this.object() : this.array();
  }

  private object(): ArgumentObject {
    const object: ArgumentObject = Object.create(null);
    if (this.take("}")) return object;
    do {
      if (this.peek() !== '"') throw this.broken();
      const key = this.string();
      if (key in object) throw new JsonError("an object has one key twice");
      this.expect(":");
      object[key] = this.value();
    } while (this.take(","));
    this.expect("}");
    return object;
  }

  private array(): Argument[] {
    const array: Argument[] = [];
    if (this.take("]")) return array;
    do array.push(this.value());
    while (this.take(","));
    this.expect("]");
    return array;
  }

  private string(): string {
    const [start, end] = [this.at, closingQuote(this.text, this.at)];
    try {
      // This checks the escapes. It also makes a copy, whereas a slice would keep its whole line in memory.
      const string: string = JSON.parse(this.text.slice(start, end + 1));
      this.at = end + 1;
      return string;
    } catch {
      throw this.broken();
    }
  }

  private scalar(): Argument {
    for (const [word, value] of LITERALS) {
      if (this.text.startsWith(word, this.at)) {
        this.at += word.length;
        return value;
      }
    }
    NUMBER.lastIndex = this.at;
    const number = NUMBER.exec(this.text)?.[0];
    if (number === undefined) throw this.broken();
    this.at += number.length;
    return this.toNumber(number);
  }

  /** The next character that is not white space. */
  private peek(): string | undefined {
    let next = this.text[this.at];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") next = this.text[++this.at];
    return next;
  }

  private take(character: string): boolean {
    const found = this.peek() === character;
    if (found) this.at += 1;
    return found;
  }

  private expect(character: string): void {
    if (!this.take(character)) throw this.broken();
  }

  private broken(): JsonError {
    return new JsonError(`it is not JSON at character ${this.at + 1}`);
  }
}
