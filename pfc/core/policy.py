"""The PolicySnapshot of a token, whose hash each boundary records."""

from functools import lru_cache

from pfc.core.canonical import JsonObject, code_units, hash_of
from pfc.core.facts import Token


def policy_snapshot(token: Token, verifier_version: str, skew_ms: int) -> JsonObject:
    return {
        "permittedActions": sorted(token.listed_actions, key=code_units),
        "permittedTargets": sorted(token.listed_targets, key=code_units),
        "verifierVersion": verifier_version,
        "clockSkewToleranceMs": skew_ms,
        "rootReceiptId": token.root_id,
        "tokenId": token.id,
    }


@lru_cache(maxsize=1024)
def policy_hash(token: Token, verifier_version: str, skew_ms: int) -> str:
    return hash_of(policy_snapshot(token, verifier_version, skew_ms))
