// Notes: what is worth a look in a ledger, though it is no violation.

import type { Entry } from "../format/entries.ts";
import { showTime } from "../format/time.ts";
import type { CallRecord } from "../replay/records.ts";
import type { Step } from "../replay/replay.ts";
import type { State } from "../replay/state.ts";
import { unconfirmedReasons } from "./artifact.ts";

const OWN_WORD = ["B1", "B2", "B3", "B16", "A2", "A3", "A4", "X1", "X5", "Q1", "P1", "Z2"];
const CAUSED_BY_CALLERS = ["TOKEN_NOT_FOUND", "CONSTRAINT_VIOLATED"];
const DEPEND_ON_AMOUNTS = ["BUDGET_EXCEEDED", "APPROVAL_REQUIRED", "APPROVAL_DENIED"];

/** The note on an entry that has just been replayed. */
export function noteOn(
  state: State,
  entry: Entry,
  { faults, artifact }: Step,
  hasPayloads: boolean,
): string | undefined {
  const { content, position } = entry;
  if (content?.type === "act" && faults.length === 0) {
    const { act } = content;
    if (act.kind === "CLOCK_RESET")
      return `Entry ${position} resets the ledger's time to ${showTime(entry.recordedAt)}`;
    if (act.kind === "ERASURE")
      return `Entry ${position} erases the payloads of calls, ${act.calls.length} in all`;
  }
  if (artifact?.type === "result" && artifact.outlivedKey) {
    return `The key of the result at entry ${position} had ended, so the call's outcome is not established`;
  }
  if (content?.type !== "call" || artifact?.type !== "call" || artifact.isAllowed) return undefined;
  const isWithheld = hasPayloads && state.settings.disclosures.about(artifact.id).hashes.payload.length === 0;
  const doubt = doubtAbout(artifact, isWithheld && Boolean(content.document.extensions?.spent?.length));
  return doubt && `The refusal at entry ${position} ${doubt}`;
}

function doubtAbout(refusal: CallRecord, hidesAmount: boolean): string | undefined {
  const { failures } = refusal;
  const [unconfirmed] = unconfirmedReasons(refusal, failures);
  if (unconfirmed) return `gives the reason '${unconfirmed.code}', which the replay does not find`;
  const own = failures.find(({ rule, code }) => OWN_WORD.includes(rule) && !CAUSED_BY_CALLERS.includes(code));
  if (own) return `fails rule ${own.rule} by what the gateway itself stated`;
  const restsOnAmount = failures.every(({ code }) => DEPEND_ON_AMOUNTS.includes(code));
  return hidesAmount && restsOnAmount ? "rests on an amount that is not disclosed" : undefined;
}
