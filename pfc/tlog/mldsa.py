"""ML-DSA-44 cosignatures (c2sp.org/tlog-cosignature), which sign a checkpoint's fields and not its text."""

from pfc.tlog.encoding import decode_hash, decode_size

PUBLIC_KEY_BYTES = 1312

_LABEL = b"subtree/v1\n\0"


def cosigned_message(name: str, time: int, checkpoint: str) -> bytes:
    """Raises ValueError if the text is no checkpoint, or a name is longer than 255 bytes."""
    origin, size, root, *_ = checkpoint.split("\n")
    leaves = bytes(8) + decode_size(size, "the size").to_bytes(8)  # From the first, to the tree's size.
    return (
        _LABEL + _counted(name) + time.to_bytes(8) + _counted(origin) + leaves + decode_hash(root, "the root")
    )


def cosignature_holds(public_key: bytes, name: str, time: int, checkpoint: str, signature: bytes) -> bool:
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.mldsa import MLDSA44PublicKey

    try:
        MLDSA44PublicKey.from_public_bytes(public_key).verify(
            signature, cosigned_message(name, time, checkpoint)
        )
    except (InvalidSignature, ValueError):
        return False
    return True


def _counted(text: str) -> bytes:
    return bytes([len(text.encode())]) + text.encode()
