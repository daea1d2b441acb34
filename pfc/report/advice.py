"""What to do about each failure code, and about a verdict."""

from collections.abc import Collection, Iterable

from pfc.format.codes import Code
from pfc.report.causes import may_be_an_edit
from pfc.report.verdicts import REVOKED, Account
from pfc.verify.state import LedgerState
from pfc.verify.verdicts import ChainVerificationResult

REMEDIES: dict[str, str] = {
    Code.INVALID_SIGNATURE: (
        "The artifact was changed after signing, or forged. Compare it with a copy that you trust."
    ),
    Code.UNKNOWN_KEY: "Register the key with `pfc key register` before it signs or is delegated to.",
    Code.MALFORMED_ARTIFACT: (
        "Whatever wrote this does not follow the format, or it was edited. Do not rely on it."
    ),
    Code.CHAIN_INTEGRITY_VIOLATION: (
        "Entries were changed, removed, reordered or forked. Compare with a backup or a checkpoint."
    ),
    Code.KEY_OWNER_MISMATCH: (
        "Use a key of the agent that the artifact names; `pfc key list` shows the owners."
    ),
    Code.AGENT_MISMATCH: "Only the agent that a grant names may use it. Issue a grant to this agent.",
    Code.ROOT_RECEIPT_NOT_FOUND: (
        "The root is not earlier in this ledger. Make a grant here with `pfc grant`."
    ),
    Code.TOKEN_NOT_FOUND: "Check the token id and the home folder, or make a grant with `pfc grant`.",
    Code.PARENT_HASH_MISMATCH: (
        "The parent differs from the one that this was signed against. One of them was replaced."
    ),
    Code.PAYLOAD_HASH_MISMATCH: (
        "The disclosed data is not what the receipt was signed over. Ask for the original."
    ),
    Code.OBSERVED_REQUEST_MISMATCH: (
        "The gateway ran something other than what it checked. Stop it and revoke its key."
    ),
    Code.RESULT_WITHOUT_VALID_BOUNDARY: (
        "The call's entry was removed or damaged, or the gateway never wrote it. Compare with a copy that you trust."
    ),
    Code.RESULT_FOR_BLOCKED_BOUNDARY: (
        "The gateway ran a call that it had refused. Stop it and revoke its key."
    ),
    Code.KEY_NOT_YET_ACTIVE: "The key was used before its start. Check the signer's clock.",
    Code.ISSUER_KEY_EXPIRED: "Rotate the issuer's key with `pfc key rotate`, then issue again.",
    Code.ISSUER_KEY_REVOKED: "Issue again with a key that is active; `pfc key list` shows them.",
    Code.DELEGATEE_KEY_EXPIRED: "Rotate the delegatee's key with `pfc key rotate`, then issue again.",
    Code.DELEGATEE_KEY_REVOKED: "Delegate to a key that is active; `pfc key list` shows them.",
    Code.EXECUTING_AGENT_KEY_EXPIRED: "Run `pfc key rotate gateway`. Running gateways follow.",
    Code.EXECUTING_AGENT_KEY_REVOKED: "Run `pfc key rotate gateway`. Running gateways follow.",
    Code.TIMING_VIOLATION: (
        "If a token outlives its parent, shorten or leave out --ttl. Otherwise correct the clock. "
        "If the ledger's time is the wrong one, run `pfc reset-clock`."
    ),
    Code.SCOPE_EXCEEDS_PARENT: "Ask for no more than the parent grants, or have a wider grant signed.",
    Code.ROOT_RECEIPT_EXPIRED: "Its owner can renew the grant with `pfc renew`, or make a new one with `pfc grant`.",
    Code.ROOT_RECEIPT_REVOKED: "The grant was withdrawn. Ask whoever revoked it before making a new one.",
    Code.USAGE_LIMIT_EXCEEDED: "The root has given all the tokens that it allows. Have a new root signed.",
    Code.TOKEN_EXPIRED: "Its owner can renew the grant with `pfc renew`, or make a new one with `pfc grant`.",
    Code.TOKEN_REVOKED: "The token was withdrawn. Ask whoever revoked it before making a new one.",
    Code.NONCE_ALREADY_SEEN: "Send each call with a new nonce. To retry safely, use an idempotency key.",
    Code.IDEMPOTENCY_CONFLICT: "Use a new idempotency key for a different request.",
    Code.ACTION_NOT_PERMITTED: (
        "Use a tool and operation that the grant lists, or ask for a grant that has this one."
    ),
    Code.TARGET_NOT_PERMITTED: (
        "Use a connector and tool that the grant lists, or ask for a grant that has this one."
    ),
    Code.FRESHNESS_VIOLATION: (
        "The check did not use the current ledger. Try again; if it recurs, look for a stall or a rollback."
    ),
    Code.VERIFIER_VERSION_MISMATCH: (
        "The call was checked by another verifier version. Audit it with that version."
    ),
    Code.POLICY_NOT_FOUND: (
        "The call was checked against other rules than its token's. `--known-version` tries older verifiers."
    ),
    Code.UNKNOWN_EXTENSION: "The artifact carries a limit that this pfc cannot check. Upgrade pfc.",
    Code.ORIGIN_MISMATCH: "The grant was made for another ledger. Make a grant in this one.",
    Code.INVALID_RETRY: "A retry must repeat an earlier allowed call exactly, and must not run again.",
    Code.INVALID_CONTINUATION: "Start the call again from its first round.",
    Code.INVALID_REQUEST: "Correct the request and send it again.",
    Code.CALLER_NOT_AUTHENTICATED: (
        "Present the bearer secret or the holder's signature that the token asks for."
    ),
    Code.CONSTRAINT_VIOLATED: "Keep the arguments within the grant's constraints, or have a wider grant signed.",
    Code.TOOL_CHANGED: (
        "The server does not list the tool as it was pinned. `pfc amend NAME --pin` shows the change, to accept it."
    ),
    Code.BUDGET_EXCEEDED: "Wait for the budget's period to pass, or make a new grant with `pfc grant`.",
    Code.SPENDING_MISSTATED: "The gateway recorded another amount than the call's. Stop it and revoke its key.",
    Code.APPROVAL_REQUIRED: (
        "A call that lacks nothing else is listed by `pfc pending` until it is answered. "
        "Once it is approved, the same call passes."
    ),
    Code.APPROVAL_DENIED: "An approver denied this request. Ask them why before sending it again.",
    Code.APPROVAL_ALREADY_USED: "The gateway used one approval twice. Stop it and revoke its key.",
    Code.INVALID_APPROVAL: "The gateway relied on an approval that does not cover the call. Revoke its key.",
    Code.CONSENT_REQUIRED: "A person must sign this: add `--as NAME`. `pfc person list` shows who can.",
    Code.INVALID_CONSENT: (
        "Have a person who has the right sign it afresh. If it was recorded, distrust the key that recorded it."
    ),
    Code.AUTHORIZATION_DENIED: (
        "The private policy does not allow the call. Its owner can see why with `pfc policy try`, or `pfc pending`."
    ),
    Code.INVALID_POLICY_STATE: (
        "The private policy is missing or unusable. Restore keys/policies, or sign a new one with `pfc grant --policy`."
    ),
    Code.PROOF_MISSING: (
        "After a refusal, try again. If the call was allowed, stop the gateway and revoke its key."
    ),
    Code.INVALID_PROOF: "The proof does not show that the policy allows the call. Revoke the gateway's key.",
    Code.NULLIFIER_ALREADY_USED: "The gateway used one hidden approval twice. Stop it and revoke its key.",
    Code.OPENING_MISMATCH: (
        "The opening is false, or the gateway proved another call than it sent. Ask for the original opening."
    ),
    Code.TRUST_ROOT_MISMATCH: "This is not the ledger that the trust file pins. Check where each came from.",
    Code.WITNESS_QUORUM_NOT_MET: "Run `pfc checkpoint` once enough witnesses are back, and export again.",
}


def remedies(codes: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(REMEDIES[code] for code in codes if code in REMEDIES))


# The usual remedy for these is for a caller who was refused. In a violation, nobody was.
_GROUNDS_FOR_REFUSAL = {
    Code.ACTION_NOT_PERMITTED,
    Code.AGENT_MISMATCH,
    Code.APPROVAL_DENIED,
    Code.APPROVAL_REQUIRED,
    Code.BUDGET_EXCEEDED,
    Code.CALLER_NOT_AUTHENTICATED,
    Code.CONSTRAINT_VIOLATED,
    Code.IDEMPOTENCY_CONFLICT,
    Code.NONCE_ALREADY_SEEN,
    Code.ROOT_RECEIPT_EXPIRED,
    Code.ROOT_RECEIPT_REVOKED,
    Code.SCOPE_EXCEEDS_PARENT,
    Code.TARGET_NOT_PERMITTED,
    Code.TOKEN_EXPIRED,
    Code.TOKEN_REVOKED,
    Code.USAGE_LIMIT_EXCEEDED,
}
_NOT_REFUSED = (
    "Keep these files, and compare them with a copy that you trust. If an authentic entry allows what had to be "
    "refused, stop whatever signed it, revoke its key, and find out what was done."
)
_MAY_BE_EDITED = (
    "Keep these files as they are, and do not rely on them. Get another copy, from the ledger's owner or a backup, "
    "and verify that. Find out who could change this one."
)
# Their remedies say which file to doubt. Those of other codes would take an edit's consequences at face value.
_OF_ANOTHER_FILE = (Code.OPENING_MISMATCH, Code.PAYLOAD_HASH_MISMATCH, Code.TRUST_ROOT_MISMATCH)


def after_an_edit(codes: Iterable[str]) -> list[str]:
    return [_MAY_BE_EDITED, *remedies(code for code in codes if code in _OF_ANOTHER_FILE)]


def after_a_breach(codes: Collection[str]) -> list[str]:
    if _GROUNDS_FOR_REFUSAL.isdisjoint(codes):
        return remedies(codes)
    return [_NOT_REFUSED, *remedies(code for code in codes if code not in _GROUNDS_FOR_REFUSAL)]


def what_to_do(state: LedgerState | None, verdict: ChainVerificationResult, account: Account) -> list[str]:
    # A later revocation calls for something only where it is the finding: on a grant, and not on a past call.
    codes = [error.code for error in (verdict.errors if account.finding == REVOKED else account.reasons)]
    if not verdict.violation:
        return remedies(codes)
    return after_an_edit(codes) if may_be_an_edit(state, verdict.errors) else after_a_breach(codes)
