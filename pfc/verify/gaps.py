"""What evidence can leave open: everything that a verdict lists as "not established".

A gap is no violation. It is a claim that these bytes show neither to be true nor to be false. Its id is stable, and
is all that code may test. Its text is for people, and may be reworded.
"""

from typing import NamedTuple

from pfc.format.canonical import JsonObject


class Gap(NamedTuple):
    """`calls` is how many calls it was found for, or 0 if it is about the evidence as a whole."""

    id: str
    text: str
    calls: int = 0

    def about(self, **details: object) -> "Gap":
        """With the details in place of the `{names}` in its text."""
        return self._replace(text=self.text.format(**details))

    def to_json(self) -> JsonObject:
        return {"id": self.id, "calls": self.calls}


GAPS: dict[str, Gap] = {}


def _gap(gap_id: str, text: str, calls: int = 0) -> Gap:
    return GAPS.setdefault(gap_id, Gap(gap_id, text, calls))


def _call_gap(gap_id: str, text: str) -> Gap:
    return _gap(gap_id, text, 1)


# A ledger.
UNPINNED = _gap("unpinned", "That the governance key is the right one: no trust file pins it")
OPEN_TAIL = _gap(
    "open-tail",
    "That no entries are missing from the end, or were rewritten there: no checkpoint fixes the tail",
)
PAST_CHECKPOINT = _gap(
    "past-checkpoint",
    "That nothing after entry {last} was removed or rewritten: {entries_lie} past the checkpoint",
)
UNWITNESSED_TAIL = _gap(
    "unwitnessed-tail",
    "That witnesses saw the last {entries}: no checkpoint of them has the {quorum} that the trust file demands",
)
OWN_CLOCK = _gap("own-clock", "That grants had not expired when used: this rests on the gateway's own clock")
DATED_AHEAD = _gap(
    "dated-ahead", "That budgets per period were kept: entries are dated later than witnesses saw them"
)
UNREAD_LINES = _gap("unread-lines", "Anything in the rest of the ledger, which was not read: {cause}")

# The files beside a ledger.
UNREADABLE_PAYLOADS = _gap(
    "unreadable-payloads", "Anything in {lines} of the payload file, from line {first}"
)
STRAY_PAYLOADS = _gap("stray-payloads", "The truth of {parts} for which the ledger has no receipt")
REFERENCE_KEYS = _gap(
    "reference-keys",
    "That the keys are the right ones: a reference ledger does not record them, so the keys file is believed",
)
REFERENCE_REVOKERS = _gap(
    "reference-revokers", "Who made each revocation: a reference ledger does not sign them"
)
STRAY_ARTIFACTS = _gap(
    "stray-artifacts",
    "Anything about {artifacts} that the ledger does not record, such as {first}: its tail may have been cut",
)

# A call.
UNKNOWN_OUTCOME = _call_gap("unknown-outcome", "The outcome of the call: it has no valid result")
CLIENT_RAN = _call_gap(
    "client-ran",
    "That the call ran as it was checked: the agent's client ran it, and the result is its report",
)
UNSEEN_ARGUMENTS = _call_gap(
    "unseen-arguments", "That the arguments kept to the grant's constraints: the payload was not disclosed"
)
UNSEEN_AMOUNT = _call_gap(
    "unseen-amount", "That the amount charged to a budget is the call's own: the payload was not disclosed"
)
UNSEEN_THRESHOLD = _call_gap(
    "unseen-threshold",
    "That the call was below the amount that needs approval: the payload was not disclosed",
)
UNSEEN_EXEMPTION = _call_gap(
    "unseen-exemption",
    "That the call's arguments let it pass with no approval: the payload was not disclosed",
)
OWN_INTERVAL = _call_gap(
    "own-interval",
    "That an earlier call was too long ago for this one to need approval: this rests on the gateway's own clock",
)
OWN_PACE = _call_gap(
    "own-pace", "That calls were spread over time as a budget demands: this rests on the gateway's own clock"
)
RESET_PACE = _call_gap(
    "reset-pace",
    "That a budget's period had passed: governance set the ledger's clock back, which gave its charges an earlier time",
)
UNCHECKED_LEG = _call_gap(
    "unchecked-leg",
    "That a later leg's input kept to the grant's constraints: they bind only the call's arguments",
)
UNSIGNED_LEG = _call_gap(
    "unsigned-leg", "That the holder sent a later leg's input: a holder signs only the first leg"
)
UNAPPROVED_LEG = _call_gap(
    "unapproved-leg", "That approvers agreed to a later leg's input: they sign only the call's arguments"
)
UNCHARGED_LEG = _call_gap(
    "uncharged-leg",
    "That a call took effect only once, as its budget assumes: a later leg is charged nothing",
)
UNDISCLOSED_ARGUMENTS = _call_gap(
    "undisclosed-arguments", "What the arguments were: the evidence has only their hash"
)
UNDISCLOSED_INPUT = _call_gap(
    "undisclosed-input", "What a later leg's input was: the evidence has only its hash"
)
UNDISCLOSED_RESULT = _call_gap("undisclosed-result", "What the result was: the evidence has only its hash")

# A call whose erasure is recorded.
ERASED_ARGUMENTS = _call_gap("erased-arguments", "What the arguments were: the ledger records their erasure")
ERASED_RESULT = _call_gap("erased-result", "What the result was: the ledger records its erasure")
ERASED_TERMS = _call_gap(
    "erased-terms",
    "That the arguments kept to the grant's constraints, budgets and approval rules: the ledger records their erasure",
)
# An erasure says why something is missing and establishes nothing, so it only puts one gap in another's place.
ONCE_ERASED = {
    UNDISCLOSED_ARGUMENTS.id: ERASED_ARGUMENTS.id,
    UNDISCLOSED_INPUT.id: ERASED_ARGUMENTS.id,
    UNDISCLOSED_RESULT.id: ERASED_RESULT.id,
    UNSEEN_ARGUMENTS.id: ERASED_TERMS.id,
    UNSEEN_AMOUNT.id: ERASED_TERMS.id,
    UNSEEN_THRESHOLD.id: ERASED_TERMS.id,
    UNSEEN_EXEMPTION.id: ERASED_TERMS.id,
}

# A call under a private policy.
UNOPENED_POLICY = _call_gap(
    "unopened-policy", "What the private policy allows: a proof shows only that it was obeyed"
)
UNOPENED_CALL = _call_gap(
    "unopened-call",
    "That the committed connector, tool, resource and amount are those of the payload: "
    "this needs the payload and its opening",
)
UNPROVEN_LEG = _call_gap(
    "unproven-leg",
    "That the private policy or its approver allows a later leg: one proof stands for all of a call's legs",
)
UNSEEN_DENIAL = _call_gap(
    "unseen-denial",
    "That no approval inside a proof had been denied since: a private policy's denials are not in the ledger",
)
UNMAPPED_AMOUNT = _call_gap(
    "unmapped-amount",
    "That the call's amount was 0: a tool with no mapped amount commits to 0, so open the tool too",
)

# People.
UNPINNED_PEOPLE = _gap(
    "unpinned-people",
    "That the people are who they are named as: the trust file pins no entry that requires a person, "
    "so whoever holds the governance key could have enrolled them",
)
BEFORE_PERSON_REQUIRED = _call_gap(
    "before-person-required",
    "That a person stood behind the call: it comes before the entry that requires one",
)
KEY_APPROVES_POLICY = _call_gap(
    "key-approves-policy", "That a person gave any approval that a private policy demands: a key signs those"
)
UNSEEN_CONSENTS = _gap(
    "unseen-consents",
    "That no credential was removed or lost a right, and no consent was denied or used before, beyond those shown",
)

# A bundle.
UNSEEN_REVOCATIONS = _gap(
    "unseen-revocations",
    "That no grant or key was revoked, beyond the revocations shown: a lone receipt cannot show that",
)
UNSEEN_ENTRIES = _gap(
    "unseen-entries",
    "Whatever depends on other entries: that the nonce was new, that no budget or use limit was exceeded, "
    "and that no approval or nullifier was used before, and no approval withdrawn",
)
UNSEEN_PRECEDENT = _call_gap(
    "unseen-precedent", "That no earlier call made this one need approval: a lone receipt cannot show that"
)
UNSEEN_PREDECESSOR = _gap(
    "unseen-predecessor",
    "That the root which this one replaces had ended, and has no other successor: a lone receipt cannot show that",
)
UNWITNESSED = _gap(
    "unwitnessed", "That this is the only history of the ledger: no trusted witness cosigned the checkpoint"
)

# A writer's own view, which `pfc explain` and the console show.
NOT_AN_AUDIT = _gap(
    "not-an-audit",
    "That the rest of the ledger is sound: this reads one chain, and `pfc verify` audits them all",
)
UNREAD_EVIDENCE = _gap(
    "unread-evidence",
    "Whatever rests on payloads, checkpoints or the gateway's clock: `pfc verify --receipt ID` lists it",
)
UNCHECKED_PROOF = _call_gap("unchecked-proof", "That the proof holds: it was not checked")
