"""For each check in the proof, a false witness that only this check stands in the way of."""

from dataclasses import replace
from functools import partial

from nacl.signing import SigningKey

from pfc.zk.group import ORDER, U, multiply
from pfc.zk.relations import AMOUNT, SLACK
from pfc.zk.statement import COLUMNS, NAMES
from tests.zk.support import EMAIL, PAD, PAY, READ, READER, Attempt, approve, names, request


def bits_differ_from_their_commitment():
    attempt = Attempt.of(PAY, request(1, tool="pay"))
    attempt.committed_bits = attempt.witness | {"slack.40": 1}
    return attempt


def no_row_selected():
    """The empty sum opens to a row of zeros, which matches any name and allows an amount of 0."""
    attempt = Attempt.of(PAD, request(tool="delete"))
    attempt.witness |= dict.fromkeys((*COLUMNS, f"select.{PAD}", "blinding.row", "t.limit"), 0)
    attempt.set_number(SLACK, 0)
    return attempt


def invented_limit():
    attempt = Attempt.of(PAY, request(8000, tool="pay"))
    attempt.witness |= {"limit0": 8000, "limit1": 9000}
    attempt.set_number(SLACK, 0)
    return attempt


def wrong_opening(field):
    attempt = Attempt.of(PAY, request(1, tool="pay"))
    attempt.witness[f"blinding.{field}"] += 1
    return attempt


def second_nullifier_from_another(secret):
    attempt = Attempt.of(EMAIL, approve(request(tool="email")))
    attempt.witness[secret] += 1
    inverse = pow(attempt.witness["key"] + attempt.witness["nonce"], -1, ORDER)
    attempt.statement = replace(attempt.statement, nullifier=multiply(inverse, U))
    return attempt


def approved_with_no_signature():
    """C_approved holds 1, which raises the limit, while the bit that demands a signature is 0."""
    attempt = Attempt.of(PAY, approve(request(4500, tool="pay")))
    attempt.witness |= {"approved": 0, "signature": 0}
    return attempt


def smaller_amount_than_committed():
    attempt = Attempt.of(PAY, request(8000, tool="pay"))
    attempt.set_number(AMOUNT, 1)
    attempt.set_number(SLACK, 3999)
    return attempt


def another_name(field):
    return Attempt.of(READ, request(**READER | {field: "unlisted"}))


def over_the_threshold():
    return Attempt.of(PAY, request(4001, tool="pay"))


def invented_nullifier():
    attempt = Attempt.of(EMAIL, approve(request(tool="email")))
    attempt.statement = replace(attempt.statement, nullifier=multiply(names(tool="any")["tool"], U))
    return attempt


def approved_by_someone_else():
    return Attempt.of(EMAIL, approve(request(tool="email"), signer=SigningKey(b"x" * 32)))


def lapsed_approval():
    return Attempt.of(EMAIL, approve(request(tool="email"), spare=-1))


def negative_slack():
    """Every linear relation holds, with a "bit" of -4000."""
    attempt = Attempt.of(PAY, request(8000, tool="pay"))
    attempt.set_number(SLACK, 0)
    attempt.witness["slack.0"] = -4000
    return attempt


BY_RELATION = {
    "1": bits_differ_from_their_commitment,
    "2": no_row_selected,
    "3": invented_limit,
    **{f"4.{name}": partial(wrong_opening, name) for name in NAMES},
    "4.nonce": partial(second_nullifier_from_another, "nonce"),
    "4.approved": approved_with_no_signature,
    "4.amount": smaller_amount_than_committed,
    **{f"5.{name}": partial(another_name, name) for name in NAMES},
    "6": over_the_threshold,
    "7.key": partial(second_nullifier_from_another, "key"),
    "7.nullifier": invented_nullifier,
    "8": approved_by_someone_else,
    "9": lapsed_approval,
}
