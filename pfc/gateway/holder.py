"""Holder proofs: an agent signs each of its requests, so that no gateway can invent one in its name.

A proof covers the ledger, the token, the tool, the hash of the arguments and a fresh nonce, so it is good once.
"""

import secrets
from dataclasses import replace
from typing import Annotated, Any

from pydantic import Field

from pfc.errors import InputError
from pfc.format import receipts
from pfc.format.canonical import JsonObject, canonical
from pfc.format.envelopes import derived_salt, snapshot, wrap
from pfc.format.keys import Signer
from pfc.format.scope import action_of, parse_tool, target_of
from pfc.format.wire import ClosedModel, Signature
from pfc.gateway.calls import Call
from pfc.signing.keys import secret_for_salts

HOLDER_PROOF_KEY = "pfc/holder-proof"


class HolderProof(ClosedModel):
    """The holder picks the salt and the nonce, since it signs the payload's hash before any gateway sees it."""

    salt: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    nonce: Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{16,128}$")]
    signature: Signature


class Holder:
    """Signs requests under one token. `origin` names the ledger, as its trust file does.

    A signer other than a SigningKey needs a `salt_secret`.
    """

    def __init__(self, key: Signer, origin: str, token_id: str, *, salt_secret: bytes | None = None) -> None:
        self._key, self._origin, self._token_id = key, origin, token_id
        self._salt_secret = salt_secret or secret_for_salts(key, "holder salts")

    def meta(self, tool: str, arguments: Any = None) -> JsonObject:
        """The `_meta` for one MCP request to `CONNECTOR:TOOL`. It is good once, so make another to send again."""
        # An MCP request with no arguments is checked as one with an empty object.
        return self._proof(*parse_tool(tool), {} if arguments is None else arguments)

    def sign(self, call: Call) -> Call:
        """The call with a proof, for a ConnectorGateway."""
        proof = self._proof(call.connector, call.tool, call.operation, call.arguments)
        return replace(call, meta={**call.meta, **proof})

    def _proof(self, connector: str, tool: str, operation: str, arguments: Any) -> JsonObject:
        try:
            arguments = snapshot(arguments)
        except ValueError as error:
            raise InputError("The arguments are not JSON within the limits.") from error
        names = action_of(tool, operation), target_of(connector, tool)
        # The same request must hash alike when it is retried, or sent again with an approval.
        salt = derived_salt(self._salt_secret, self._token_id, *names, arguments)
        nonce, request = secrets.token_hex(16), (*names, str(wrap("payload", salt, arguments).hash))
        signed = canonical(receipts.holder_request(self._origin, self._token_id, request, nonce))
        return {HOLDER_PROOF_KEY: {"salt": salt, "nonce": nonce, "signature": self._key.sign(signed).hex()}}
