"""The second verifier accepts exactly the Ed25519 signatures that libsodium accepts, where libraries differ."""

from collections import defaultdict

from tests.interop.verifier_support import ask
from tests.tlog.odd_signatures import cases, libsodium_accepts


def test_both_accept_the_same_signatures():
    tried = list(cases())
    answers = ask([["verifies", *(part.hex() for part in case)] for _, *case in tried])

    seen = defaultdict(set)
    for (kind, *case), answer in zip(tried, answers, strict=True):
        assert answer == libsodium_accepts(*case), (kind, case)
        seen[kind].add(answer)
    assert seen.pop("honest") == {True}
    assert seen.pop("mixed") == {True, False}
    assert set().union(*seen.values()) == {False}
