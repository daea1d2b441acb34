// What a verified bundle discloses, as labelled text. The worker makes it, since an exact number cannot be posted.

import { printed } from "../json/print.ts";
import type { Verdict } from "../verdict/outcome.ts";

export type Disclosure = [label: string, text: string][];

const LABELS: Record<string, string> = { arguments: "Arguments", input: "Further input", result: "Result" };

export function disclosureIn({ disclosed = {}, opened = {} }: Verdict): Disclosure {
  const shown: Disclosure = Object.entries(disclosed).map(([key, value]) => [
    LABELS[key] ?? key,
    printed(value),
  ]);
  const lines = Object.entries(opened).map(
    ([field, value]) => `${field}: ${value === null ? "none" : printed(value)}`,
  );
  return lines.length > 0 ? [...shown, ["What the proof is about", lines.join("\n")]] : shown;
}
