"""The salted form in which arguments and results are hashed, so that a short one cannot be guessed.

A receipt holds only an envelope's hash. A payload file or a bundle may disclose the envelope itself.
"""

import hmac
from typing import Any, NamedTuple

import orjson

from pfc.format.canonical import NotCanonicalError, encode_plain, hash_of, is_plain, sha256_hex
from pfc.format.jsontext import dumps_exact, loads_exact, nests_deeper
from pfc.limits import MAX_STRUCTURED_NESTING

PAYLOADS_FORMAT = "pfc-payloads/1"

# What a payload file or a bundle calls the opening of a call's commitments.
OPENING_PART = "opening"

CALL_PARTS = ("payload", "input", "opening")
RESULT_PARTS = ("result",)
# What people call each part that has an envelope, which is also the field there that holds the value.
PART_NAMES = {"payload": "arguments", "input": "input", "result": "result"}


class Disclosed(NamedTuple):
    """A payload, leg input or result that was handed over. `hash` is None if it has no canonical form."""

    part: str
    hash: str | None
    value: Any


def snapshot(value: Any) -> Any:
    """A private copy as pure JSON, which its owner cannot change after the check. Raises ValueError."""
    if is_plain(value):
        try:
            return orjson.loads(orjson.dumps(value))
        except orjson.JSONEncodeError:
            pass  # A lone surrogate, which only the exact form holds.
    return loads_exact(dumps_exact(value))


def derived_salt(secret: bytes, *inputs: Any) -> str:
    """A salt that is the same for the same inputs, and that nobody without the secret can work out."""
    return hmac.digest(secret, dumps_exact(list(inputs), sort_keys=True), "sha256")[:16].hex()


def wrap(part: str, salt: str, value: Any) -> Disclosed:
    """The envelope of a JSON value: the value itself where RFC 8785 holds it exactly, else its text."""
    envelope = {"salt": salt, PART_NAMES[part]: value}
    try:
        if is_plain(value, MAX_STRUCTURED_NESTING):
            return Disclosed(part, sha256_hex(encode_plain(envelope)), envelope)
        if not nests_deeper(value, MAX_STRUCTURED_NESTING):
            return Disclosed(part, hash_of(envelope), envelope)
    except NotCanonicalError:
        pass
    envelope = {"salt": salt, "text": dumps_exact(value, sort_keys=True).decode()}
    return Disclosed(part, hash_of(envelope), envelope)


# The result of a call that was allowed and then never started. Any other result has a random salt, so this one's
# hash says so without being disclosed, and no tool can return it.
NOT_RUN = wrap("result", "0" * 32, "not run")


def unwrap(part: str, envelope: Any) -> Any:
    """The value inside an envelope. Raises ValueError if it is not one."""
    if isinstance(envelope, dict):
        if envelope.keys() == {"salt", PART_NAMES[part]}:
            return envelope[PART_NAMES[part]]
        if envelope.keys() == {"salt", "text"} and isinstance(envelope["text"], str):
            return loads_exact(envelope["text"].encode())
    raise ValueError(f"the {part} is not a salted envelope")


def plain_value(part: str, value: Any) -> Any:
    """What was disclosed, without its envelope if it has one. Other implementations hash the bare value."""
    try:
        return unwrap(part, value)
    except ValueError:
        return value


def disclose(part: str, value: Any) -> Disclosed:
    """A value as read from a payload file or a bundle."""
    try:
        return Disclosed(part, hash_of(value), value)
    except NotCanonicalError:
        return Disclosed(part, None, value)
