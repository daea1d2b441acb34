// What the auditor asks for.

import type { Source } from "./source.ts";

/** The fields are the options of `pfc verify`. */
export interface Request {
  /** A ledger or a bundle. */
  file: Source;
  trust?: Source | undefined;
  checkpoints?: Source[] | undefined;
  payloads?: Source | undefined;
  artifacts?: Source | undefined;
  keys?: Source | undefined;
  receipt?: string | undefined;
  knownVersions?: string[] | undefined;
  requirePerson?: boolean | undefined;
  strict?: boolean | undefined;
}
