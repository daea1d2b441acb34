// Runs one verification away from the page, so that the page never freezes.

import type { Source } from "../input/source.ts";
import type { Outcome } from "../verdict/outcome.ts";
import { verify } from "../verify.ts";
import { type Disclosure, disclosureIn } from "./disclosure.ts";
import type { Kind } from "./kinds.ts";
import type { Job } from "./plan.ts";

export interface Finished {
  outcome: Outcome;
  disclosure: Disclosure;
}

export type Message = { fractionRead: number } | Finished;

const CHUNK_BYTES = 2 ** 18;

const send = (message: Message) => postMessage(message);

class ChangedFile extends Error {}

async function check({ subject, others, receipt, requirePerson }: Job): Promise<Finished> {
  const totalBytes = others.reduce((total, { file }) => total + file.size, subject.file.size);
  let bytesRead = 0;

  async function* chunksOf(files: File[]): AsyncGenerator<Uint8Array> {
    for (const [index, file] of files.entries()) {
      if (index > 0) yield Uint8Array.of(10);
      for (let start = 0; start < file.size; start += CHUNK_BYTES) {
        send({ fractionRead: bytesRead / totalBytes });
        const buffer = await file
          .slice(start, start + CHUNK_BYTES)
          .arrayBuffer()
          .catch(() => null);
        if (buffer?.byteLength !== Math.min(CHUNK_BYTES, file.size - start)) throw new ChangedFile(file.name);
        const chunk = new Uint8Array(buffer);
        bytesRead += chunk.length;
        yield chunk;
      }
    }
  }

  const source = (...files: File[]): Source => ({
    name: files.map(({ name }) => name).join(", "),
    chunks: chunksOf(files),
  });
  const filesOf = (kind: Kind) => others.filter((each) => each.kind === kind).map(({ file }) => file);
  const joined = (kind: Kind) => (filesOf(kind).length > 0 ? source(...filesOf(kind)) : undefined);

  const outcome = await verify({
    file: source(subject.file),
    trust: joined("trust"),
    payloads: joined("payloads"),
    artifacts: joined("artifacts"),
    keys: joined("keys"),
    checkpoints: filesOf("checkpoints").map((file) => source(file)),
    receipt: receipt || undefined,
    requirePerson,
  });
  return { outcome, disclosure: outcome.kind === "artifact" ? disclosureIn(outcome.verdict) : [] };
}

addEventListener("message", ({ data }: MessageEvent<Job>) => {
  check(data).then(send, (error) => {
    const reason =
      error instanceof ChangedFile
        ? `${error.message} has changed or gone since it was added. Add it again.`
        : `The verifier itself failed: ${error}`;
    send({ outcome: { exitCode: 2, kind: "none", reason }, disclosure: [] });
  });
});
