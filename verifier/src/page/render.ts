// Lays out a verdict.

import { showSubject } from "../verdict/chain.ts";
import type {
  CallSummary,
  Failure,
  Gaps,
  Link,
  Report,
  Signer,
  Verdict,
  Violation,
} from "../verdict/outcome.ts";
import { counted } from "../verdict/words.ts";
import type { Disclosure } from "./disclosure.ts";
import { banner, type Child, element, facts, lines, quoted, titledList } from "./dom.ts";
import { besideUnused, ledgerHeadline, verdictHeadline } from "./headlines.ts";
import type { Finished } from "./worker.ts";

const MAX_SHOWN_CHARACTERS = 100_000;
const PRIVATE_TARGET = "private:private";

const BEYOND_ANY_CHECK = [
  "That a tool did what its result says: a result is the gateway's word.",
  "That nothing reached a tool without going through the gateway.",
];

type Row = [label: string, ...value: Child[]];

function signers(label: string, people: Signer[]): Row[] {
  const shown = people.map(({ name, signedWith, id }) => {
    const how =
      signedWith === "self-asserted"
        ? "A name that the holder of this key chose"
        : `Signed with this ${signedWith}`;
    return element("div", quoted(name), element("small", `${how}: `, quoted(id)));
  });
  return shown.length > 0 ? [[label, ...shown]] : [];
}

const sentence = (text: string) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

function failure({ message, rule, code, artifactId, line }: Failure & Partial<Violation>): Child[] {
  const where = line ? `Line ${line}. ` : "";
  const source = rule === "recorded" ? "The gateway's word" : `Rule ${rule}`;
  return [
    where,
    quoted(sentence(message)),
    element("small", `${source}, `, quoted(code), artifactId ? ", in " : "", quoted(artifactId ?? "")),
  ];
}

const firstOf = (shown: number, total: number) =>
  shown < total
    ? [`These are the first ${shown.toLocaleString("en")} of ${total.toLocaleString("en")}.`]
    : [];

function openQuestions({ notEstablished, gaps }: Gaps, countsCalls: boolean): HTMLElement[] {
  const items = notEstablished.map((claim, i) => {
    const calls = countsCalls ? gaps[i]?.calls : 0;
    return [sentence(calls ? `${claim} (${counted(calls, "call")})` : claim)];
  });
  return [
    ...titledList("Not established", items, "These files show the following to be neither true nor false."),
    ...titledList(
      "What no such check can show",
      BEYOND_ANY_CHECK.map((claim) => [claim]),
    ),
  ];
}

function ledgerReport(report: Report, unused: string[]): HTMLElement[] {
  const { allowed, blocked, outcomeUnknown } = report.calls;
  const unknown =
    outcomeUnknown > 0 ? ` How ${counted(outcomeUnknown, "allowed call")} ended is not known.` : "";
  const erased: Row[] = [["Erased", `The arguments or results of ${counted(report.erasedCalls, "call")}`]];
  return [
    banner(...besideUnused(ledgerHeadline(report), unused)),
    ...titledList(
      `What is wrong (${counted(report.violationCount, "violation")})`,
      report.violations.map(failure),
      ...firstOf(report.violations.length, report.violationCount),
    ),
    element("h3", report.ok ? "What the ledger holds" : "What the ledger claims to hold"),
    facts([
      ["Name", quoted(report.origin ?? "It states none")],
      [
        "Calls",
        `${allowed.toLocaleString("en")} allowed and ${blocked.toLocaleString("en")} refused.${unknown}`,
      ],
      ...(report.erasedCalls > 0 ? erased : []),
      ...signers("Granted by", report.grantedBy),
      ...signers("Approved by", report.approvedBy),
      [
        "Entries",
        report.entries.toLocaleString("en"),
        element("small", `The last has the hash ${report.headHash}`),
      ],
    ]),
    ...noteList(report.notes, report.noteCount),
    ...openQuestions(report, true),
  ];
}

function disclosed(disclosure: Disclosure): HTMLElement[] {
  if (disclosure.length === 0) return [];
  const rows = disclosure.map(([label, text]): Row => {
    const cut =
      text.length > MAX_SHOWN_CHARACTERS ? "Only the start is shown. The rest is in the bundle." : "";
    return [label, lines(text.slice(0, MAX_SHOWN_CHARACTERS)), element("small", cut)];
  });
  return [
    element("h3", "What the bundle discloses"),
    element("p", "These values match what the gateway signed."),
    facts(rows),
  ];
}

/** Keeps the reasons for a refusal apart from what happened later, and from what the evidence lacks. */
function whyNotValid({ errors, call, receiptId, authorizedAtExecution }: Verdict): HTMLElement[] {
  function headingOf({ rule, artifactId }: Failure): string {
    if (rule === "C4") return "What the evidence lacks";
    if (authorizedAtExecution || (["B9", "B11"].includes(rule) && artifactId !== receiptId))
      return "Revoked since";
    return call?.outcome === "refused" ? "Why it was refused" : "Why it is not valid";
  }
  return [...new Set(errors.map(headingOf))].flatMap((heading) =>
    titledList(heading, errors.filter((error) => headingOf(error) === heading).map(failure)),
  );
}

function callRows({ target, action, issuedAt, subject }: CallSummary): Row[] {
  const remark =
    target === PRIVATE_TARGET
      ? "Under a private policy, only the arguments name the tool"
      : `Action: ${action}`;
  const time = issuedAt.replace("T", " ").replace(/(\.[0-9]+)?Z$/, " UTC");
  const signedIn: Row[] = subject
    ? [
        [
          "Called for",
          quoted(showSubject(subject)),
          element("small", "Who had signed in, by the gateway's word"),
        ],
      ]
    : [];
  return [
    ["Tool", quoted(target), element("small", quoted(remark))],
    ["Time", time, element("small", "By the gateway's own clock")],
    ...signedIn,
  ];
}

function grants(chain: Link[]): HTMLElement[] {
  const rows = chain
    .filter(({ kind }) => kind === "root" || kind === "token")
    .map(
      ({ kind, id, summary }): Row => [
        kind === "root" ? "Root" : "Token",
        ...summary.map((line) => element("div", quoted(line))),
        element("small", quoted(id)),
      ],
    );
  return rows.length > 0 ? [element("h3", "What was granted"), facts(rows)] : [];
}

const noteList = (notes: string[], total = notes.length) =>
  titledList(
    "Notes",
    notes.map((note) => [quoted(sentence(note))]),
    ...firstOf(notes.length, total),
  );

function artifactVerdict(
  verdict: Verdict,
  showsViolation: boolean,
  disclosure: Disclosure,
  unused: string[],
): HTMLElement[] {
  const { call, grantedBy, receiptId } = verdict;
  const head = banner(...besideUnused(verdictHeadline(verdict, showsViolation), unused));
  if (showsViolation)
    return [
      head,
      ...titledList("What is wrong", verdict.errors.map(failure)),
      ...openQuestions(verdict, false),
    ];
  return [
    head,
    element("h3", call ? "The call" : "The grant"),
    facts([
      ...(call ? callRows(call) : []),
      ...signers("Granted by", grantedBy ? [grantedBy] : []),
      ...signers("Approved by", verdict.approvedBy),
      ["Id", quoted(receiptId ?? "")],
    ]),
    ...whyNotValid(verdict),
    ...disclosed(disclosure),
    ...grants(verdict.chain),
    ...noteList(verdict.notes ?? []),
    ...openQuestions(verdict, false),
  ];
}

/** `unused` names the files that were given and not checked. */
export function render({ outcome, disclosure }: Finished, unused: string[]): HTMLElement[] {
  if (outcome.kind === "none") return [banner("caution", "There is no verdict", quoted(outcome.reason))];
  if (outcome.kind === "ledger") return ledgerReport(outcome.report, unused);
  return artifactVerdict(outcome.verdict, outcome.exitCode === 1, disclosure, unused);
}
