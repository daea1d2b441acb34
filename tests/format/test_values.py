"""Times, durations, shown text and the artifact models."""

from datetime import timedelta

import pydantic
import pytest

import pfc
from pfc.format.canonical import hash_of
from pfc.format.text import printable, quoted
from pfc.format.times import format_time, parse_duration, parse_time
from tests.conformance.builder import Story, edited


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-01T00:00:00Z",
        "2026-01-01t00:00:00.000000000z",
        "2026-01-01T05:30:00.0+05:30",
        "2025-12-31T23:00:00-01:00",
    ],
)
def test_times_compare_as_instants(text):
    assert parse_time(text) == 1_767_225_600 * 10**9
    assert format_time(parse_time(text)) == "2026-01-01T00:00:00.000Z"


@pytest.mark.parametrize(
    "text",
    [
        "2026-01-01",
        "2026-01-01T00:00:00",
        "2026-02-30T00:00:00Z",
        "2026-01-01T24:00:00Z",
        "2026-01-01T00:00:00Z\n",
        "2026-01-01T00:00:00+24:00",
        "\uff12026-01-01T00:00:00Z",
    ],
)
def test_other_text_is_no_time(text):
    with pytest.raises(ValueError, match=r"RFC 3339|range|offset"):
        parse_time(text)


def test_the_furthest_times_can_be_shown():
    assert format_time(parse_time("9999-12-31T23:59:59-23:00")).startswith("9999-")
    assert format_time(parse_time("0001-01-01T00:00:00+23:00")).startswith("0001-")


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), (" 8 H ", 28_800), ("1h 30m", 5400), ("2w", 1_209_600)]
)
def test_durations(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["", "8", "0s", "-1h", "1.5h", "101y", "1_0s", "9" * 5000 + "s"])
def test_other_text_is_no_duration(text):
    with pytest.raises(pfc.InputError, match="not a duration"):
        parse_duration(text)


def test_shown_text_cannot_act_on_a_terminal():
    assert printable("é\x1b[2J\r\n\x9b\u202e\ud800") == "é\\x1b[2J\\r\\n\\x9b\\u202e\\ud800"
    assert quoted("x" * 500) == f"'{'x' * 120}...'"


def test_a_model_is_frozen_and_keeps_times_as_written():
    document = Story().root()
    root = pfc.HumanAuthReceipt.model_validate(document)
    assert root.issued_at == "2026-01-01T00:00:00.000Z"
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        root.expires_at = "2030-01-01T00:00:00.000Z"


@pytest.mark.parametrize(
    "fault",
    [
        {"permittedActions": "read.call"},
        {"permittedActions": {"read.call": 1}},
        {"permittedActions": [1]},
        {"freshnessBound.maxAgeMs": "5"},
        {"freshnessBound.maxAgeMs": True},
        {"issuer.parentReceiptHash": "0" * 64 + "\n"},
    ],
)
def test_a_model_coerces_nothing(fault):
    with pytest.raises(pydantic.ValidationError):
        pfc.DelegationToken.model_validate(edited(Story().token(), fault))


def test_a_call_records_the_hash_of_its_policy_snapshot():
    story = Story()
    token = story.token(tools=["files:write", "files:read"])
    snapshot = pfc.PolicySnapshot(
        permittedActions=["read.call", "write.call"],
        permittedTargets=["files:read", "files:write"],
        verifierVersion="pfc-verifier/0.13.0",
        clockSkewToleranceMs=5000,
        rootReceiptId=token["issuer"]["parentReceiptId"],
        tokenId=token["tokenId"],
    )
    wanted = hash_of(snapshot.model_dump(mode="json", by_alias=True))
    assert story.call(token)["verification"]["policyHash"] == wanted
