// The test `under`. See "Paths" in docs/grant-format.md.

import { trim } from "./characters.ts";
import { bareForm, decode, isDoubtful, isRefusedByVersion2, SCHEME } from "./doubts.ts";

export interface Path {
  root: string;
  names: string[];
}

export const DRIVE = /^[A-Za-z]:[/\\]/;
const ROOT = new RegExp(`${SCHEME.source}[^/]*|${DRIVE.source}|^/{1,2}`);

export const isName = (part: string) => part !== "" && part !== ".";

function splitPath(text: string): Path {
  const slashed = DRIVE.test(text) ? text.replaceAll("\\", "/") : text;
  const root = ROOT.exec(slashed)?.[0] ?? "";
  return { root, names: slashed.slice(root.length).split("/").filter(isName) };
}

/** Reads a path that is `under` itself in that version. */
export function readPath(text: string, version: number): Path | null {
  if (text === "" || isDoubtful(text) || trim(text) !== text) return null;
  if (text.includes("\\") && !DRIVE.test(text)) return null;
  const path = splitPath(text);
  const relative = path.root === "" ? path.names : [];
  const [first = ""] = relative;
  if (/^[~$%'-]|[:"]/.test(first) || /^[~/\\]/.test(decode(first))) return null;
  if (version === 1) return path;
  const refused =
    isRefusedByVersion2(text) ||
    decode(text).includes("|") ||
    /^[/\\~!^-]/.test(bareForm(relative.join("/")));
  return refused ? null : path;
}

export function isUnderAny(text: string, folders: string[], version: number): boolean {
  const path = readPath(text, version);
  const holdsPath = ({ root, names }: Path) =>
    root === path?.root && names.every((name, i) => name === path.names[i]);
  return folders.map(splitPath).some(holdsPath);
}
