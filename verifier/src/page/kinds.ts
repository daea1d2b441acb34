// Tells files apart by their first bytes. This only decides how a file is handed to the verifier, which reads it in full.

export const KIND_NAMES = {
  ledger: "Ledger",
  reference: "Ledger of the reference implementation",
  bundle: "Bundle",
  trust: "Trust file",
  checkpoints: "Checkpoints",
  payloads: "Payloads or openings",
  artifacts: "Artifacts of a reference ledger",
  keys: "Keys of a reference ledger",
  empty: "Empty",
  unreadable: "It cannot be read, or is a folder",
  unknown: "Not a kind of file that this page knows",
};

export type Kind = keyof typeof KIND_NAMES;

/** A ledger's line has at most 1 MiB, so all the keys of its first line lie within this. */
const HEAD_BYTES = 2 ** 21;

/** The keys of the JSON object with which a text begins, even if the text is cut short. */
function firstKeys(text: string): Set<string> {
  const keys = new Set<string>();
  let depth = 0;
  let start = -1;
  let lastString = "";
  for (let at = 0; at < text.length; at++) {
    const char = text[at];
    if (start >= 0) {
      if (char === "\\") at++;
      else if (char === '"') [lastString, start] = [text.slice(start, at), -1];
    } else if (char === '"') start = at + 1;
    else if (char === "{") depth++;
    else if (char === ":" && depth === 1) keys.add(lastString);
    else if (char === "}" && --depth === 0) break;
  }
  return keys;
}

export function kindOfText(head: string): Kind {
  const text = head.trimStart();
  if (text === "") return "empty";
  const keys = text.startsWith("{") ? firstKeys(text) : new Set();
  const has = (...names: string[]) => names.some((name) => keys.has(name));
  if (has("entryHash", "prevHash"))
    return !has("payload") && has("refHash") && /"GENESIS"/.test(text) ? "reference" : "ledger";
  if (has("checkpoint", "proof", "disclosed")) return "bundle";
  if (has("governanceKey")) return "trust";
  if (has("artifactType")) return "artifacts";
  if (has("payload", "input", "result", "opening")) return "payloads";
  if (text.startsWith("[") && text.includes('"publicKeyPem"')) return "keys";
  // A file whose first line is damaged is still checked.
  if (text.includes('"prevHash"')) return "ledger";
  if (text.includes('"receiptId"') && text.includes('"salt"')) return "payloads";
  return /^[ \t]*\u2014 \S+ \S+[ \t]*$/m.test(text) ? "checkpoints" : "unknown";
}

export async function kindOf(file: Blob): Promise<Kind> {
  try {
    return kindOfText(await file.slice(0, HEAD_BYTES).text());
  } catch {
    return "unreadable";
  }
}
