// From the files that the reader has given to what will be checked, or to what is still missing.

import type { Kind } from "./kinds.ts";

export interface Given {
  file: File;
  kind: Kind;
}

export interface Options {
  receipt: string;
  requirePerson: boolean;
}

/** What the worker is sent. */
export interface Job extends Options {
  subject: Given;
  others: Given[];
  unused: Given[];
}

export type Plan = { job: Job } | { headline: string; advice: string };

const GOES_WITH: Partial<Record<Kind, Kind[]>> = {
  ledger: ["trust", "checkpoints", "payloads"],
  // No trust file or checkpoint can match one, but leaving them out would let a forger pass by choosing this format.
  reference: ["artifacts", "keys", "payloads", "trust", "checkpoints"],
  bundle: ["trust"],
};

const ONLY_ONE: Partial<Record<Kind, string>> = {
  trust: "trust file",
  artifacts: "file of artifacts",
  keys: "file of keys",
};

export const isSubject = ({ kind }: Given) => kind in GOES_WITH;

export function plan(given: Given[], options: Options): Plan {
  const [subject, second] = given.filter(isSubject);
  if (!subject) {
    return {
      headline: "Add a ledger or a bundle",
      advice:
        "A ledger is usually called ledger.jsonl. Add its trust file too, which is usually called trust.json.",
    };
  }
  if (second)
    return {
      headline: "There is more than one ledger or bundle",
      advice: "Remove all but the one to check.",
    };

  const others = given.filter(({ kind }) => GOES_WITH[subject.kind]?.includes(kind));
  const count = (kind: string) => others.filter((each) => each.kind === kind).length;
  // A second trust file never takes the place of the first unasked, since it may have come with the evidence.
  for (const [kind, name] of Object.entries(ONLY_ONE)) {
    if (count(kind) > 1)
      return {
        headline: `There is more than one ${name}`,
        advice: "Remove all but the one that you rely on.",
      };
  }
  if (subject.kind === "bundle" && count("trust") === 0) {
    return {
      headline: "Add the trust file",
      advice:
        "A bundle cannot vouch for itself. Its trust file is usually called trust.json. " +
        "Get it by another route than the bundle, since whoever could forge the one could forge the other.",
    };
  }
  const missing =
    subject.kind === "reference" ? ["artifacts", "keys"].filter((kind) => count(kind) === 0) : [];
  if (missing.length > 0) {
    return {
      headline: `Add the ledger's ${missing.join(" and ")}`,
      advice:
        "The reference implementation keeps these beside its ledger, usually in artifacts.jsonl and keys.json.",
    };
  }
  const unused = given.filter((each) => each !== subject && !others.includes(each));
  return { job: { ...options, subject, others, unused } };
}
