// The verdict in a sentence or two, for a reader who knows no cryptography. None may claim more than the evidence shows.

import type { Failure, Report, Verdict } from "../verdict/outcome.ts";
import { counted } from "../verdict/words.ts";
import type { Tone } from "./dom.ts";

export type Headline = [tone: Tone, headline: string, ...explanation: string[]];

function failed(what: string, failures: Failure[]): Headline {
  if (failures.some(({ code }) => code === "TRUST_ROOT_MISMATCH")) {
    return [
      "bad",
      "These files do not belong to the same ledger",
      `Either one of them is the wrong file, or the ${what} is not what it claims to be. Do not rely on it.`,
    ];
  }
  return [
    "bad",
    `This ${what} fails the check`,
    "Either a file was changed after it was written, or someone signed something that the rules forbid.",
  ];
}

const UNCHECKED_TERMS = [
  "unseen-arguments",
  "unseen-amount",
  "unseen-threshold",
  "unseen-exemption",
  "erased-terms",
];

/** A verdict that found no violation is only as good as the knowledge of whose ledger it is. */
function qualified([tone, headline, ...explanation]: Headline, { gaps }: Report | Verdict): Headline {
  const has = (id: string) => gaps.some((gap) => gap.id === id);
  if (has("reference-keys")) {
    explanation.push(
      "This holds only if the keys file is right. Get that file by another route than the ledger.",
    );
  } else if (has("unpinned")) {
    return [
      "caution",
      `${headline}, but anyone could have made this ledger`,
      "Without a trust file, a ledger that was forged from its first line on would get this verdict too. " +
        "Get the trust file by another route than the ledger, and add it.",
    ];
  } else {
    explanation.push(
      "This holds only if the trust file is the true one, so get it by another route than the other files.",
    );
  }
  if (UNCHECKED_TERMS.some(has))
    explanation.push("Limits on arguments were not checked where the arguments are missing or erased.");
  if (gaps.length > 0)
    explanation.push(
      `The files leave ${counted(gaps.length, "question")} open. See “Not established” below.`,
    );
  return [tone, headline, ...explanation];
}

/** A file that was left out may be a damaged checkpoint, or other evidence against the ledger. */
export function besideUnused([tone, headline, ...explanation]: Headline, unused: string[]): Headline {
  if (unused.length === 0 || tone === "bad") return [tone, headline, ...explanation];
  const warning = `Not checked: ${unused.join(", ")}. The verdict says nothing about what is in there.`;
  return ["caution", `${headline} (${counted(unused.length, "file")} not checked)`, warning, ...explanation];
}

export function ledgerHeadline(report: Report): Headline {
  if (!report.ok) return failed("ledger", report.violations);
  const explanation =
    "The entries fit together and their signatures hold. No call was found to have been allowed without authority.";
  return qualified(["good", "No broken rule was found", explanation], report);
}

function standing({ call, valid, authorizedAtExecution }: Verdict): Headline {
  if (call?.outcome === "refused") {
    return ["plain", "The call was refused", "The gateway signed this refusal, and the signature holds."];
  }
  const what = call ? "The call" : "The grant";
  if (!valid && authorizedAtExecution) {
    return [
      "caution",
      call ? "The call was allowed, and its grant has since been revoked" : "The grant has been revoked",
      "No rule was found broken at the time.",
    ];
  }
  if (!valid)
    return ["caution", `${what} is not shown to be valid`, "No rule was found broken, but see why below."];
  if (!call)
    return [
      "good",
      "The grant was properly given",
      "Its signatures hold, and it gives no more than it was given. This does not say that it is still in force: see its dates below.",
    ];
  const shown = "The signatures hold, and nothing was found that forbids the call.";
  if (call.outcome === "success")
    return ["good", "The call was allowed, and is recorded as a success", shown];
  if (call.outcome === "failure")
    return ["caution", "The call was allowed, and is recorded as failed", shown];
  if (call.outcome === "unfinished")
    return ["caution", "The call was allowed, and the tool stopped to ask for more input", shown];
  return ["caution", "The call was allowed, and how it ended is not known", shown];
}

export function verdictHeadline(verdict: Verdict, showsViolation: boolean): Headline {
  return showsViolation ? failed("evidence", verdict.errors) : qualified(standing(verdict), verdict);
}
