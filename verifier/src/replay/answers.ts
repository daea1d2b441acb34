// Approvals and denials, and what has happened to each request that they are about.

import type { Instant } from "../format/time.ts";
import type { Signer } from "../verdict/outcome.ts";

/** What is kept of any answer. */
interface Given {
  id: string;
  position: number;
  requestKey: string;
  expiresAt: Instant;
  signerKeyId: string;
}

export interface Approval extends Given {
  /** A key's owner, or a person. Its `id` is that of the key or of the credential. */
  signer: Signer;
  isByPerson: boolean;
  isByAdmin: boolean;
  isUsed: boolean;
}

export interface RequestHistory {
  approvals: Approval[];
  lastDenial?: Given;
  /** The position of the last allowed call of this request that named any approval. */
  lastCall?: number;
}

export class Answers {
  /** Approvals and denials, by their ids. */
  readonly all = new Map<string, Given>();
  readonly approvals = new Map<string, Approval>();
  private readonly requests = new Map<string, RequestHistory>();

  historyOf(requestKey: string): Readonly<RequestHistory> {
    return this.requests.get(requestKey) ?? { approvals: [] };
  }

  approve(approval: Approval): void {
    this.all.set(approval.id, approval);
    this.approvals.set(approval.id, approval);
    this.changing(approval.requestKey).approvals.push(approval);
  }

  deny(denial: Given): void {
    this.all.set(denial.id, denial);
    this.changing(denial.requestKey).lastDenial = denial;
  }

  /** Takes an allowed call that names approvals. */
  use(ids: string[], requestKey: string, position: number): void {
    this.changing(requestKey).lastCall = position;
    for (const approval of ids.flatMap((id) => this.approvals.get(id) ?? [])) approval.isUsed = true;
  }

  private changing(requestKey: string): RequestHistory {
    const history = this.historyOf(requestKey);
    this.requests.set(requestKey, history);
    return history;
  }
}
