"""The one spelling that C2SP allows for each number and hash."""

import base64
import re

from pfc.tlog.merkle import HASH_BYTES

_DECIMAL = re.compile(r"0|[1-9][0-9]{0,19}")


class FormatError(ValueError):
    """Text that is not in the format it should have."""


def encode_base64(data: bytes) -> str:
    return base64.b64encode(data).decode("ascii")


def decode_base64(text: str, what: str) -> bytes:
    try:
        data = base64.b64decode(text, validate=True)
    except ValueError:
        raise FormatError(f"{what} is not base64") from None
    if encode_base64(data) != text:
        raise FormatError(f"{what} is not canonical base64")
    return data


def decode_hash(text: str, what: str) -> bytes:
    data = decode_base64(text, what)
    if len(data) != HASH_BYTES:
        raise FormatError(f"{what} is not {HASH_BYTES} bytes long")
    return data


def decode_size(text: str, what: str) -> int:
    if not _DECIMAL.fullmatch(text) or int(text) >= 1 << 64:
        raise FormatError(f"{what} is not a 64-bit decimal number without leading zeros")
    return int(text)
