"""A table of positions that takes some 25 bytes a row, where a dict would take 150."""

from hashlib import blake2b

_DIGEST_BYTES = 16
_POSITION_BYTES = 6


class CompactTable:
    """Rows are a key's digest and a position, packed into buckets that `bytearray.find` searches."""

    def __init__(self) -> None:
        self.buckets: dict[bytes, bytearray] = {}
        # A key is nearly always looked up just before it is added.
        self._last_key, self._last_digest = "", _digest("")

    def get(self, key: str) -> int | None:
        digest = _digest(key)
        self._last_key, self._last_digest = key, digest
        bucket = self.buckets.get(digest[:2])
        if bucket is None or (start := bucket.rfind(digest)) < 0:
            return None
        return int.from_bytes(bucket[start + _DIGEST_BYTES : start + _DIGEST_BYTES + _POSITION_BYTES])

    def __setitem__(self, key: str, position: int) -> None:
        digest = self._last_digest if key == self._last_key else _digest(key)
        row = digest + position.to_bytes(_POSITION_BYTES)
        bucket = self.buckets.get(digest[:2])
        if bucket is None:
            self.buckets[digest[:2]] = bytearray(row)
        else:
            bucket += row


def _digest(key: str) -> bytes:
    return blake2b(key.encode(errors="surrogatepass"), digest_size=_DIGEST_BYTES).digest()
