// A verdict as text for a terminal.

import { printed } from "../json/print.ts";
import { counted } from "../verdict/words.ts";
import type { CallSummary, Failure, Report, Signer, Verdict, Violation } from "../verify.ts";

/** JSON in ASCII, so that no text in it can drive the terminal. */
export function asciiJson(value: unknown): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return printed(value).replace(/[\x7f-\uffff]/g, escaped);
}

function section(title: string, items: string[], total = items.length): string[] {
  const more = total > items.length ? [`and ${total - items.length} more`] : [];
  return items.length === 0 ? [] : ["", `${title}:`, ...[...items, ...more].map((item) => `  - ${item}`)];
}

const showSigner = ({ name, signedWith, id }: Signer) => `${name} (${signedWith}, ${id})`;

function showFailure({ rule, code, artifactId, message }: Failure): string {
  return `${rule === "recorded" ? rule : `rule ${rule}`}, ${code}${artifactId && `, ${artifactId}`}: ${message}`;
}

function showViolation(violation: Violation): string {
  const { line, sequenceNumber } = violation;
  const place =
    (line === null ? "" : `line ${line}, `) + (sequenceNumber === null ? "" : `entry ${sequenceNumber}, `);
  return place + showFailure(violation);
}

export function reportLines(report: Report): string[] {
  const { allowed, blocked, outcomeUnknown } = report.calls;
  const entries = counted(report.entries, "entry", "entries");
  return [
    report.ok
      ? `OK: no violation in ${entries}.`
      : `FAILED: ${counted(report.violationCount, "violation")} in ${entries}.`,
    `Calls: ${allowed} allowed, ${blocked} refused, ${outcomeUnknown} with outcome unknown.`,
    ...section("Violations", report.violations.map(showViolation), report.violationCount),
    ...section("Granted by", report.grantedBy.map(showSigner)),
    ...section("Approved by", report.approvedBy.map(showSigner)),
    ...section("Notes", report.notes, report.noteCount),
    ...section("Not established", report.notEstablished),
  ];
}

const ENDINGS: Record<CallSummary["outcome"], string> = {
  refused: "was refused",
  success: "ran",
  failure: "was allowed, and failed",
  unfinished: "was allowed, and the tool stopped to ask for more input",
  unknown: "was allowed, and its outcome is unknown",
};

export function verdictLines(verdict: Verdict, isViolation: boolean): string[] {
  const { call, grantedBy, chain, notes = [], disclosed, opened } = verdict;
  const shown = (values = {}) =>
    Object.entries(values).map(([name, value]) => `${name}: ${printed(value).replace(/\n */g, " ")}`);
  return [
    ...(call ? [`The call to ${call.target} at ${call.issuedAt} ${ENDINGS[call.outcome]}.`] : []),
    isViolation ? "FAILED: the evidence shows a violation." : standing(verdict),
    ...section("Errors", verdict.errors.map(showFailure)),
    ...section("Granted by", grantedBy ? [showSigner(grantedBy)] : []),
    ...section("Approved by", verdict.approvedBy.map(showSigner)),
    ...chain.flatMap(({ kind, id, summary }) => section(`The ${kind} ${id}`, summary)),
    ...section("Disclosed", shown(disclosed)),
    ...section("What the proof is about", shown(opened)),
    ...section("Notes", notes),
    ...section("Not established", verdict.notEstablished),
  ];
}

function standing({ valid, authorizedAtExecution }: Verdict): string {
  if (valid) return "OK: no rule was found broken.";
  return authorizedAtExecution
    ? "No rule was found broken at the time, and a grant in its chain has been revoked since."
    : "It is authentic, but not valid.";
}
