// Canonical JSON (RFC 8785), whose numbers, escapes and order of keys are JavaScript's own.

/** A lone surrogate, which RFC 8785 cannot hold, comes out as its escape in lower case. */
export function canonical(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(canonical).join(",")}]`;
  const object = value as Record<string, unknown>;
  const keys = Object.keys(object).sort();
  return `{${keys.map((key) => `${JSON.stringify(key)}:${canonical(object[key])}`).join(",")}}`;
}

/** With the flag `u`, a pair of surrogates is one character, so this matches only a lone one. */
const LONE_SURROGATE = /[\ud800-\udfff]/u;

export function hasLoneSurrogate(value: unknown): boolean {
  if (typeof value === "string") return LONE_SURROGATE.test(value);
  if (typeof value !== "object" || value === null) return false;
  return Object.entries(value).some(([key, item]) => LONE_SURROGATE.test(key) || hasLoneSurrogate(item));
}
