"""The PolicySnapshot of a token, whose hash each boundary records."""

from functools import lru_cache

from pfc.core.canonical import JsonObject, hash_of
from pfc.core.facts import Token


def policy_snapshot(token: Token, verifier_version: str, skew_ms: int) -> JsonObject:
    return {
        "permittedActions": _by_code_unit(token.listed_actions),
        "permittedTargets": _by_code_unit(token.listed_targets),
        "verifierVersion": verifier_version,
        "clockSkewToleranceMs": skew_ms,
        "rootReceiptId": token.root_id,
        "tokenId": token.id,
    }


@lru_cache(maxsize=1024)
def policy_hash(token: Token, verifier_version: str, skew_ms: int) -> str:
    return hash_of(policy_snapshot(token, verifier_version, skew_ms))


def _by_code_unit(names: tuple[str, ...]) -> list[str]:
    return sorted(names, key=lambda name: name.encode("utf-16-be"))
