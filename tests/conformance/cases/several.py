"""Cases with several budgets, requests, approval rules or witnesses, each of which must be kept apart."""

from pfc.demo.forgery import jsonl
from pfc.format.canonical import JsonObject
from pfc.format.times import SECOND
from pfc.home import APPROVER, ORCHESTRATOR
from pfc.tlog.note import KeyType, VerifierKey, cosign
from tests.conformance.builder import READ, WRITE, Story, fixed_key
from tests.conformance.case import Cases
from tests.conformance.cases import consent, erasures, people
from tests.conformance.cases.renewals import successor
from tests.conformance.cases.terms import DISCLOSED, limited, token_with

CASES = Cases()

_OVER = "Q2 BUDGET_EXCEEDED"
_UNAPPROVED = "P2 APPROVAL_REQUIRED"
_PACED = ["calls <= 2 per 1m"]
_AFTER = [f"{WRITE} after {READ} within 1m"]
_PINNED = ["--trust", "trust.json"]
_WITNESSED = ["--checkpoint", "held.checkpoint", *_PINNED]


# Budgets.


def _pay(story: Story, token: JsonObject, amount: int) -> JsonObject:
    spent = {"spent": [{"field": ["amount"], "amount": str(amount)}]}
    return story.call(token, READ, {"amount": amount}, extensions=spent)


def _on_writes(story: Story, budget: str) -> JsonObject:
    budgets = [each | {"target": WRITE} for each in limited(budgets=[budget])["budgets"]]
    return story.token(tools=(READ, WRITE), extensions={"budgets": budgets})


def _reset_clock(story: Story, milliseconds: int) -> None:
    story.wait(-milliseconds)
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})


@CASES.passes(args=DISCLOSED)
def q2_two_budgets_of_one_token(story: Story) -> JsonObject:
    """Three calls spend 0, 4 and 6, which uses up both a budget of three calls and one of 10."""
    token = token_with(story, budgets=["calls <= 3", "sum amount <= 10"])
    return [_pay(story, token, amount) for amount in (0, 4, 6)][-1]


@CASES.passes()
def q2_call_of_another_tool_is_not_charged(story: Story) -> JsonObject:
    """A read leaves the one write to be made."""
    token = _on_writes(story, "calls <= 1")
    story.call(token, READ)
    return story.call(token, WRITE)


@CASES.violates(_OVER)
def q2_budget_of_this_tool_is_spent(story: Story) -> JsonObject:
    """The budget counts only writes, and this is the second."""
    story.call(token := _on_writes(story, "calls <= 1"), WRITE)
    return story.call(token, WRITE)


@CASES.violates(_OVER, gaps_elsewhere=["own-pace"])
def q2_charge_after_a_reset_keeps_its_time(story: Story) -> JsonObject:
    """Two calls are half a period apart, and the second is a whole period after a reset of the clock."""
    token = token_with(story, budgets=["calls <= 1 per 1m"])
    _reset_clock(story, 0)
    story.wait(30_000)
    story.call(token)
    story.wait(30_000)
    return story.call(token)


@CASES.violates(_OVER, gaps=["unseen-amount"])
def q2_larger_of_two_statements_counts(story: Story) -> JsonObject:
    """The receipt states three amounts for one field, and only the second is over the budget."""
    spent = [{"field": ["amount"], "amount": amount} for amount in ("1", "11", "2")]
    token = token_with(story, budgets=["sum amount <= 10"])
    return story.call(token, READ, {"amount": 1}, extensions={"spent": spent})


@CASES.passes()
def q1_sum_on_another_tool(story: Story) -> JsonObject:
    """A budget counts the amount of each write, so a read need state none."""
    return story.call(_on_writes(story, "sum amount <= 10"), READ)


@CASES.passes(gaps=["own-pace"])
def q2_twice_in_a_period(story: Story) -> JsonObject:
    """Both calls are within the budget, and the clock was never reset."""
    story.call(token := token_with(story, budgets=_PACED))
    return story.call(token)


def _call_after_the_redated_time(story: Story, milliseconds: int) -> JsonObject:
    token = token_with(story, budgets=_PACED)
    story.wait(10_000)
    story.call(token)
    _reset_clock(story, 10_000)
    story.wait(10_000 + milliseconds)
    return story.call(token)


@CASES.passes(gaps=["own-pace", "reset-pace"])
def q2_redated_charge_would_still_count(story: Story) -> JsonObject:
    """A reset dates a charge earlier. The next call is a millisecond short of a period after its first date."""
    return _call_after_the_redated_time(story, 59_999)


@CASES.passes(gaps=["own-pace"])
def q2_redated_charge_would_have_left(story: Story) -> JsonObject:
    """A reset dates a charge earlier. The next call is exactly a period after its first date."""
    return _call_after_the_redated_time(story, 60_000)


def _used_and_revoked(story: Story, **terms: object) -> JsonObject:
    earlier = story.root(extensions=limited(**terms))
    story.call(story.token(earlier, extensions=limited(**terms)), READ)
    story.revoke(earlier)
    return earlier


@CASES.violates(_OVER)
def q2_total_is_kept_behind_a_new_budget(story: Story) -> JsonObject:
    """An amendment puts a new budget before the one that is used up."""
    terms = {"budgets": ["calls <= 5 per 1m", "calls <= 1"]}
    root = successor(story, _used_and_revoked(story, max_calls=1), keeps_totals=True, **terms)
    return story.call(story.token(root, extensions=limited(**terms)))


@CASES.passes(gaps=["own-pace"])
def q2_charge_that_had_left_is_not_taken_over(story: Story) -> JsonObject:
    """A root is renewed a period after its one call. A later reset of the clock does not bring that charge back."""
    terms = {"budgets": ["calls <= 1 per 1m"]}
    earlier = _used_and_revoked(story, **terms)
    story.wait(60_000)
    token = story.token(successor(story, earlier, **terms), extensions=limited(**terms))
    _reset_clock(story, 1)
    return story.call(token)


@CASES.passes(args=DISCLOSED, gaps=["own-pace", "erased-arguments", "erased-result"])
def l7_erased_call_keeps_its_other_gaps(story: Story) -> JsonObject:
    """An erasure says nothing about the clock that a budget with a period rests on."""
    story.result(call := story.call(token_with(story, budgets=_PACED)))
    return erasures._erase(story, call)


# Approvals.


@CASES.passes()
def p2_after_a_call_of_another_tool(story: Story) -> JsonObject:
    """A write needs approval after a read, and this one follows only another write."""
    token = story.token(tools=(READ, WRITE), extensions=limited(approve_when=_AFTER))
    story.call(token, WRITE)
    return story.call(token, WRITE)


@CASES.violates(_UNAPPROVED)
def p2_after_a_tool_that_the_new_root_lacks(story: Story) -> JsonObject:
    """The read was made under the replaced root, and the new one grants only writes."""
    link = {"receiptId": _used_and_revoked(story)["receiptId"], "keepsTotals": False}
    root = story.root([WRITE], extensions={"replaces": link})
    return story.call(story.token(root, [WRITE], extensions=limited(approve_when=_AFTER)), WRITE)


@CASES.passes()
def l3_approver_of_one_tool(story: Story) -> JsonObject:
    """The rule that names the approver binds only reads, and the answer is about a read."""
    [rule] = limited(approve_when=["always"])["approvals"]
    token = story.token(extensions={"approvals": [rule | {"target": READ}]})
    return consent._call(story, token, consent._answer(story, token))


@CASES.passes()
def p1_another_request_was_denied(story: Story) -> JsonObject:
    """Between an approval and its call, the same request is denied under another token."""
    token, approval = consent.approved(story)
    consent._answer(story, token_with(story, approve_when=["always"]), "DENIAL")
    return consent._call(story, token, approval)


@CASES.violates("P1 APPROVAL_ALREADY_USED", "P2 APPROVAL_DENIED")
def p1_spare_approval_after_a_denial(story: Story) -> JsonObject:
    """A request runs on one of its two approvals and is then denied. The gateway runs it on the other."""
    token, first = consent.approved(story)
    spare = consent._answer(story, token)
    consent._call(story, token, first)
    consent._answer(story, token, "DENIAL")
    return consent._call(story, token, spare)


@CASES.violates(_UNAPPROVED)
def p2_only_the_first_rule_is_met(story: Story) -> JsonObject:
    """Two rules bind the call, each with its own approver, and only the first has approved."""
    rules = [limited(approve_when=["always"], approvers=[name]) for name in (APPROVER, ORCHESTRATOR)]
    token = story.token(extensions={"approvals": [each["approvals"][0] for each in rules]})
    return consent._call(story, token, consent._answer(story, token))


@CASES.violates(_UNAPPROVED, gaps=["unpinned-people"])
def p2_admin_and_approver_fill_one_place(story: Story) -> JsonObject:
    """An admin stands for `approver`, whose key has approved already. The second approver has not."""
    people._enrol(story, people.OWNER, admin=True)
    token = people._asking_token(story, [APPROVER, ORCHESTRATOR], quorum=2)
    by_the_admin = people._hand_in(story, people._approval(story, token))
    return consent._call(story, token, consent._answer(story, token), by_the_admin)


@CASES.violates("N9 INVALID_CONSENT", args=_PINNED)
def n9_denial_before_the_last_call_is_unseen(story: Story) -> None:
    """A request is denied, approved and run. The next approval names that call, and not the denial."""
    people._people_required(story)
    token = people._asking_token(story)
    people._hand_in(story, people._answer(story, token, "DENIAL"), APPROVER)
    approval = people._approval(story, token, lastDenial=people._last_entry(story))
    people._call(story, token, people._hand_in(story, approval))
    people._hand_in(story, people._approval(story, token, lastCall=people._last_entry(story)))


# Checkpoints and witnesses.


class _Witnesses:
    """The trust file lists each that has cosigned."""

    def __init__(self, story: Story, quorum: int = 1) -> None:
        self._story, self._quorum, self._held, self._listed = story, quorum, "", {}

    def cosign(self, **seconds_later: int) -> None:
        story, checkpoint, lines = self._story, self._story.checkpoint(), []
        for letter, seconds in seconds_later.items():
            key = fixed_key(name := f"{letter}.example")
            lines.append(cosign(checkpoint.note.text, name, key, story.now // SECOND + seconds))
            self._listed[name] = {"key": str(VerifierKey(name, KeyType.WITNESS, key.public_key))}
        self._held += str(checkpoint.with_signatures(lines))
        trust = story.trust | {"witnesses": [*self._listed.values()], "quorum": self._quorum}
        story.attachments |= {"held.checkpoint": self._held.encode(), "trust.json": jsonl([trust])}


def _witnessed_in_turn(story: Story, *turns: dict[str, int]) -> None:
    witnesses = _Witnesses(story)
    for turn in turns:
        story.root()
        witnesses.cosign(**turn)


_BACKDATED, _SEEN = "C5 TIMING_VIOLATION", ["open-tail", "own-clock"]


@CASES.violates(_BACKDATED, args=_WITNESSED, without=_SEEN)
def c5_witness_goes_back_after_another_cosigned(story: Story) -> None:
    """A witness whose clock went back cannot excuse a backdated entry, though another witness cosigned between."""
    _witnessed_in_turn(story, {"a": 100}, {"b": 100}, {"a": 0})


@CASES.passes(args=_WITNESSED, without=_SEEN)
def c5_witness_cosigns_twice_in_a_second(story: Story) -> None:
    """Its clock did not go back, so it shows that the other witness cosigned a stale checkpoint."""
    _witnessed_in_turn(story, {"a": 0}, {"b": 100}, {"a": 0})


@CASES.violates(_BACKDATED, args=_WITNESSED, without=_SEEN)
def c5_stale_by_no_more_than_the_skew(story: Story) -> None:
    """A longer ledger was seen exactly the skew before the first checkpoint, so only the second was stale."""
    _witnessed_in_turn(story, {"a": 100}, {"a": 200}, {"b": 94})


@CASES.violates(_BACKDATED, args=_WITNESSED, gaps=["past-checkpoint", "unwitnessed-tail"], without=_SEEN)
def c5_checkpoint_that_is_not_stale_dates_later_entries(story: Story) -> None:
    """The last entry is too early for the first witness's time, though not for that of the second."""
    witnesses = _Witnesses(story)
    witnesses.cosign(a=100)
    story.wait(100_000)
    story.root()
    witnesses.cosign(b=-6)
    _reset_clock(story, 5001)


@CASES.passes(args=_WITNESSED, without=["open-tail"])
def witnessed_by_the_second_of_a_quorum_too_late(story: Story) -> None:
    """Two of three witnesses must see a call, and only the first does before its token expires."""
    story.call(story.token(lasts=SECOND))
    _Witnesses(story, quorum=2).cosign(a=0, b=1, c=2)


@CASES.passes(args=_WITNESSED, without=_SEEN)
def witnessed_by_one_of_two_in_time(story: Story) -> None:
    """One witness is enough, so it does not matter that the other sees the call after its token expired."""
    story.call(story.token(lasts=SECOND))
    _Witnesses(story).cosign(a=0, b=1)


@CASES.violates("C1 UNKNOWN_KEY", "C2 CHAIN_INTEGRITY_VIOLATION", args=["--checkpoint", "held.checkpoint"])
def c1_c2_two_faulty_checkpoints(story: Story) -> None:
    """An agent signed the first checkpoint, and the last entry of the second was replaced."""
    by_an_agent = story.checkpoint(by=ORCHESTRATOR)
    story.root()
    story.attachments["held.checkpoint"] = f"{by_an_agent}{story.checkpoint()}".encode()
    story.entries.pop()
    story.root()
