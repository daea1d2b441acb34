"""New artifact ids."""

from uuid import uuid4


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid4()}"
