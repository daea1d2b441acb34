// The three ways in which input can fall short: a fault, a gap, or no verdict at all.

/** What is wrong, as a code of docs/rules.md and a sentence. The sentence may quote a ledger's text. */
export interface Fault {
  code: string;
  message: string;
}

/** A fault, with the rule that found it and the artifact or entry that has it. */
export interface Failure extends Fault {
  rule: string;
  artifactId: string;
}

export function fault(code: string, message: string): Fault {
  return { code, message };
}

/** The input allows no verdict, so the exit code is 2. */
export class NoVerdict extends Error {}

/** A line is past a limit, or comes from a newer pfc. What was read before it may still show a violation. */
export class Unjudgeable extends NoVerdict {}
