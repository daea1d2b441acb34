// The tests that pass only what is shown to be outside every operand. See "Exclusions" in docs/grant-format.md.

import { sized } from "../json/shape.ts";
import type { Argument } from "../json/value.ts";
import {
  foldCase,
  hasControl,
  hasWhiteSpace,
  isOld,
  trim,
  trimEnd,
  trimStart,
  withoutInvisible,
} from "./characters.ts";
import { decode, SEPARATOR } from "./doubts.ts";
import { matchesPattern } from "./globs.ts";
import { domainOf, readUrl, standsFor } from "./hosts.ts";
import { nearestDouble } from "./numbers.ts";
import { DRIVE, isName, type Path, readPath } from "./paths.ts";

export const isShortText = sized(0, 4096);

function spelling(text: string): string | null {
  const decoded = decode(text);
  return hasControl(decoded) || !isOld(decoded)
    ? null
    : foldCase(withoutInvisible(decoded)).replace(/['"]/g, "");
}

function spelledForm(text: string, version: number): Path | null {
  const path = readPath(text, version);
  const root = path && spelling(path.root);
  const rest = path && spelling(path.names.join("/"));
  return root === null || rest === null ? null : { root, names: rest.split(SEPARATOR).filter(isName) };
}

function trimmed({ root, names }: Path): Path {
  const trimName = (name: string) =>
    trimEnd(trimStart(name.split(/[:;]/, 1).join("")), (char) => char === "." || hasWhiteSpace(char));
  return { root, names: names.map(trimName).filter((name) => name !== "") };
}

const isUncertain = (text: string) => /[$[{\ufffd]|~[0-9]|%[A-Za-z_]/.test(text);
const comparable = (a: Path, b: Path) => a.root === b.root || (DRIVE.test(a.root) && DRIVE.test(b.root));
const writeOut = ({ root, names }: Path) =>
  root + (root === "" || root.endsWith("/") ? "" : "/") + names.join("/");

export function isExcludedValue(operand: unknown): boolean {
  return isShortText(operand) ? spelling(operand) !== null : ["number", "boolean"].includes(typeof operand);
}

export function isExcludedFolder(operand: string): boolean {
  return !!spelledForm(operand, 2)?.root;
}

export function isExcludedGlob(operand: string): boolean {
  const form = spelledForm(operand, 1);
  return form !== null && !/[*?]/.test(form.root);
}

export function isOutsideValue(value: Argument, operand: Argument): boolean {
  if (typeof operand === "boolean") return value === !operand;
  if (typeof operand === "number") return (nearestDouble(value) ?? operand) !== operand;
  const [a, b] = [value, operand].map((text) => (isShortText(text) ? spelling(text) : null));
  return typeof a === "string" && typeof b === "string" && trim(a) !== trim(b);
}

export function isOutsideFolder(text: string, operand: string): boolean {
  const [path, folder] = [spelledForm(text, 2), spelledForm(operand, 2)].map((form) => form && trimmed(form));
  if (!path || !folder || !comparable(path, folder)) return false;
  if (path.root !== folder.root) return true;
  const differing = path.names.find((name, i) => i < folder.names.length && name !== folder.names[i]);
  return differing === undefined ? path.names.length < folder.names.length : !isUncertain(differing);
}

export function isOutsideGlob(text: string, operand: string): boolean {
  const path = spelledForm(text, 2);
  const pattern = spelledForm(operand, 1);
  if (!path || !pattern || isUncertain(writeOut(path))) return false;
  const rootsFit = operand.startsWith("**")
    ? !operand.includes("/") || path.root !== ""
    : comparable(path, pattern);
  const readings = [writeOut(path), writeOut(trimmed(path)), `${writeOut(trimmed(path))}/`];
  return (
    rootsFit &&
    !matchesPattern(text, operand) &&
    !readings.some((form) => matchesPattern(form, writeOut(pattern)))
  );
}

export function isOutsideHost(text: string, operand: string): boolean {
  const host = readUrl(text)?.host;
  return host !== undefined && !/^\[|(^|\.)([0-9]+|0x[0-9a-f]*)$/.test(host) && !standsFor(operand, host);
}

export function isOutsideDomain(text: string, operand: string): boolean {
  const domain = domainOf(text);
  return domain !== null && !standsFor(operand, domain);
}
