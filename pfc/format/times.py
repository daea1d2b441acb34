"""Instants, as whole nanoseconds since 1970, and their RFC 3339 text."""

import re
from datetime import UTC, datetime, timedelta
from functools import lru_cache

from pfc.errors import InputError

MILLISECOND = 10**6
SECOND = 10**9

TIME_PATTERN = (
    r"^([0-9]{4}-[0-9]{2}-[0-9]{2}[Tt](?:[01][0-9]|2[0-3]):[0-9]{2}:[0-9]{2})(?:\.([0-9]+))?"
    r"([Zz]|[+-][0-9]{2}:[0-5][0-9])$"
)
_TIME = re.compile(TIME_PATTERN)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


@lru_cache(maxsize=64)
def parse_time(text: str) -> int:
    match = _TIME.fullmatch(text)
    if match is None:
        raise ValueError("not an RFC 3339 time with an offset")
    clock, fraction, offset = match.groups("")
    return _whole_seconds(clock + offset) * SECOND + int(fraction[:9].ljust(9, "0"))


@lru_cache(maxsize=64)
def _whole_seconds(text: str) -> int:
    return (datetime.fromisoformat(text.upper()) - _EPOCH) // timedelta(seconds=1)


def format_time(instant: int) -> str:
    """UTC with milliseconds and Z."""
    seconds, nanoseconds = divmod(instant, SECOND)
    return f"{_clock_text(seconds)}.{nanoseconds // MILLISECOND:03}Z"


def plain_time(instant: int) -> str:
    """UTC to the second, for a sentence."""
    return _clock_text(instant // SECOND).replace("T", " ")


@lru_cache(maxsize=64)
def _clock_text(seconds: int) -> str:
    # An offset can carry a valid time just past the years that datetime holds.
    seconds = min(max(seconds, -62_135_596_800), 253_402_300_799)
    return (_EPOCH + timedelta(seconds=seconds)).isoformat()[:19]


def nanoseconds(duration: timedelta) -> int:
    return duration // timedelta(microseconds=1) * 1000


def parse_duration(text: str) -> timedelta:
    """A positive duration such as 90s, 8h or 1h30m."""
    compact = "".join(text.lower().split())
    if re.fullmatch(r"([0-9]{1,9}[smhdwy])+", compact):
        parts = re.findall(r"([0-9]+)(.)", compact)
        seconds = sum(int(number) * _UNIT_SECONDS[unit] for number, unit in parts)
        if 0 < seconds <= 100 * _UNIT_SECONDS["y"]:
            return timedelta(seconds=seconds)
    raise InputError(f"{text!r} is not a duration between 1s and 100y. Write it like 90s, 15m, 8h or 30d.")


def duration_text(milliseconds: int) -> str:
    """In the largest unit that is exact, up to days."""
    for unit in "dhms":
        count, rest = divmod(milliseconds, _UNIT_SECONDS[unit] * 1000)
        if not rest:
            return f"{count}{unit}"
    return f"{milliseconds}ms"
