"""Cases for erasures: who may record one, what it may name, and which gaps it puts in the place of others."""

from pfc.format.canonical import JsonObject
from pfc.format.keys import GOVERNANCE
from pfc.home import GATEWAY
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.case import BundleCase, Cases
from tests.conformance.cases import people
from tests.conformance.cases.bundles import bundle_of
from tests.conformance.cases.terms import DISCLOSED, token_with
from tests.conformance.credentials import FixedPerson

CASES = Cases()
BUNDLES = Cases(BundleCase)

_ERASED = ["erased-arguments", "erased-result"]
_WITHHELD = ["undisclosed-arguments", "undisclosed-result"]
_PINNED = [*DISCLOSED, "--trust", "trust.json"]
_BAD_CALL = "L7 CHAIN_INTEGRITY_VIOLATION"


def _ran(story: Story, call: JsonObject | None = None) -> JsonObject:
    story.result(call := call or story.call())
    return call


def _record(story: Story, *ids: str, by: str = GOVERNANCE, person: FixedPerson | None = None, **more) -> None:
    act = {"kind": "ERASURE", "calls": list(ids), "reason": "on request", **more}
    story.act("ERASURE", "payloads", people._signed_by(story, person, act), by)


def _drop(story: Story, call: JsonObject) -> JsonObject:
    story.payloads = [line for line in story.payloads if line["receiptId"] != call["receiptId"]]
    return call


def _erase(story: Story, call: JsonObject, **options) -> JsonObject:
    _record(story, call["receiptId"], **options)
    return _drop(story, call)


def _constrained(story: Story, path: str = "/srv/docs/a.txt") -> JsonObject:
    token = token_with(story, args=["path under /srv/docs"])
    return _ran(story, story.call(token, READ, {"path": path}))


def _under_a_person(story: Story) -> JsonObject:
    people._people_required(story)
    return _ran(story, story.call(story.token(people._root(story))))


@CASES.passes(args=DISCLOSED, gaps=_ERASED)
def l7_call_erased(story: Story) -> JsonObject:
    """Governance records an erasure, so the call's arguments and result are erased, and not withheld."""
    _ran(story)
    return _erase(story, _ran(story))


@CASES.passes(args=DISCLOSED, gaps=_ERASED, gaps_elsewhere=_WITHHELD)
def l7_one_erased_and_one_withheld(story: Story) -> JsonObject:
    """An erasure covers only the calls that it names."""
    _drop(story, _ran(story))
    return _erase(story, _ran(story))


@CASES.passes(args=DISCLOSED, gaps=[*_ERASED, "erased-terms"])
def l7_constrained_call_erased(story: Story) -> JsonObject:
    """Whether an erased call kept to a constraint stays not established."""
    return _erase(story, _constrained(story))


@CASES.passes(gaps=["erased-terms"])
def l7_erased_with_no_payload_file(story: Story) -> JsonObject:
    """With no payload file, only the gaps of the grant's terms are there to be replaced."""
    return _erase(story, _constrained(story))


@CASES.passes(args=DISCLOSED, gaps=[*_ERASED, "erased-terms"])
def l7_charged_call_erased(story: Story) -> JsonObject:
    """Whether an erased call was charged its own amount stays not established."""
    spent = {"spent": [{"field": ["amount"], "amount": "5"}]}
    call = story.call(token_with(story, budgets=["sum amount <= 100"]), READ, {"amount": 5}, extensions=spent)
    return _erase(story, _ran(story, call))


@CASES.passes(args=DISCLOSED)
def l7_erased_but_disclosed(story: Story) -> JsonObject:
    """A copy of what was erased is checked as ever, and leaves no gap."""
    _record(story, (call := _constrained(story))["receiptId"])
    return call


@CASES.violates("K3 CONSTRAINT_VIOLATED", args=DISCLOSED, has_faulty_result=True)
def l7_erasure_excuses_no_violation(story: Story) -> JsonObject:
    """A copy of what was erased shows that the call broke a constraint."""
    _record(story, (call := _constrained(story, "/etc/passwd"))["receiptId"])
    return call


@CASES.passes(args=DISCLOSED, gaps=_ERASED)
def l7_erased_while_running(story: Story) -> JsonObject:
    """An erasure also covers a result that is recorded after it."""
    return _drop(story, _ran(story, _erase(story, story.call())))


@CASES.passes(args=DISCLOSED, gaps=_ERASED)
def l7_both_legs_erased(story: Story) -> JsonObject:
    """A later leg's input counts as its arguments."""
    second = _ran(story, story.next_leg(first := story.call()))
    _record(story, first["receiptId"], second["receiptId"])
    _drop(story, first)
    return _drop(story, second)


@CASES.passes(args=DISCLOSED, gaps=[*_ERASED, *_WITHHELD, "undisclosed-input"])
def l7_later_leg_not_named(story: Story) -> JsonObject:
    """The erasure of a first leg does not cover the second."""
    second = _ran(story, story.next_leg(first := story.call()))
    _erase(story, first)
    return _drop(story, second)


@CASES.invalid("B14 ACTION_NOT_PERMITTED", "B15 TARGET_NOT_PERMITTED", args=DISCLOSED)
def l7_refusal_erased(story: Story) -> JsonObject:
    """A refusal may be erased. It had no gaps, and gets none."""
    return _erase(story, story.call(tool=WRITE, refused=["TARGET_NOT_PERMITTED"]))


@CASES.violates("L3 KEY_OWNER_MISMATCH", args=DISCLOSED, gaps=_WITHHELD)
def l3_gateway_excuses_itself(story: Story) -> None:
    """The gateway signs an erasure of what it withholds."""
    _erase(story, _ran(story), by=GATEWAY)


@CASES.violates(_BAD_CALL, args=DISCLOSED, gaps=_WITHHELD)
def l7_erases_ahead(story: Story) -> None:
    """An erasure names a call that comes after it."""
    token = story.token()
    _record(story, story.next_call()[0])
    _drop(story, _ran(story, story.call(token)))


@CASES.violates(_BAD_CALL, args=DISCLOSED, gaps=_WITHHELD)
def l7_names_a_result(story: Story) -> None:
    """An erasure names a call and a result. It then covers neither."""
    result = story.result(call := story.call())
    _record(story, _drop(story, call)["receiptId"], result["receiptId"])


@CASES.violates(_BAD_CALL)
def l7_names_a_call_twice(story: Story) -> None:
    """One erasure names a call twice."""
    _record(story, *[_ran(story)["receiptId"]] * 2)


@CASES.violates(_BAD_CALL)
def l7_erased_again(story: Story) -> None:
    """Two erasures name one call."""
    _erase(story, _erase(story, _ran(story)))


@CASES.violates("A7 MALFORMED_ARTIFACT")
def a7_erasure_of_nothing(story: Story) -> None:
    """An erasure names no call."""
    _record(story)


@CASES.violates("A7 MALFORMED_ARTIFACT")
def a7_erasure_with_an_unknown_field(story: Story) -> None:
    """An erasure is closed, since a further field could narrow it."""
    _record(story, _ran(story)["receiptId"], parts=["result"])


@CASES.passes(args=_PINNED, gaps=_ERASED)
def n6_admin_erases(story: Story) -> JsonObject:
    """Once a person is required, an admin consents to an erasure, and any key records it."""
    return _erase(story, _under_a_person(story), person=people.OWNER, by=GATEWAY)


@CASES.violates("N6 CONSENT_REQUIRED", args=_PINNED, gaps=_WITHHELD)
def n6_erasure_by_a_key(story: Story) -> None:
    """Once a person is required, the governance key alone erases nothing."""
    _erase(story, _under_a_person(story))


@CASES.violates("N7 INVALID_CONSENT", args=_PINNED, gaps=_WITHHELD)
def n7_erasure_by_no_admin(story: Story) -> None:
    """A person who is no admin consents to an erasure."""
    _erase(story, _under_a_person(story), person=people.COLLEAGUE)


@BUNDLES.passes()
def erasure_in_a_bundle(story: Story) -> JsonObject:
    """An erasure changes none of a bundle's gaps."""
    return bundle_of(story, _erase(story, _ran(story)))
