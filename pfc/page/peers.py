"""Borrows a request's arguments from the host that received the call, where several hosts share one ledger.

A peer is asked with the approver's own session, and so shows only what that person could read there. It is not
trusted: the desk shows a payload only if it has the hash that the gateway signed. Nothing borrowed is stored, so
erasing a call on the host that received it leaves no copy.
"""

import functools
import http.client
import json
import logging
import ssl
from collections.abc import Collection, Sequence
from contextlib import closing
from urllib.parse import urlsplit

from pfc.format.envelopes import Disclosed, disclose
from pfc.ledger.payloads import PayloadFile
from pfc.limits import BUNDLE_BYTES
from pfc.page import models

log = logging.getLogger("pfc")

_TIMEOUT_SECONDS = 3


class WithPeers(PayloadFile):
    """A host's own payloads and those of its peers, for the length of one request of one visitor."""

    def __init__(self, own: PayloadFile, peers: Sequence[str], address: str, session: str) -> None:
        super().__init__(own.path)
        self._own, self._peers = own, peers
        self._headers = {
            "Host": urlsplit(address).netloc,
            "Authorization": f"Bearer {session}",
            "Content-Type": "application/json",
        }
        self._asked: set[str] = set()
        self._borrowed: dict[str, Disclosed] = {}

    def find_each(self, receipt_ids: Collection[str], part: str) -> dict[str, Disclosed]:
        found = self._own.find_each(receipt_ids, part)
        if part != "payload":
            return found
        wanted = [each for each in receipt_ids if each not in found and each not in self._asked]
        self._asked.update(wanted)
        for peer in self._peers:
            if missing := [each for each in wanted if each not in self._borrowed]:
                self._borrowed = self._ask(peer, missing[: models.MAX_WANTED]) | self._borrowed
        return {each: self._borrowed[each] for each in receipt_ids if each in self._borrowed} | found

    def _ask(self, peer: str, receipt_ids: list[str]) -> dict[str, Disclosed]:
        body = models.Wanted(ids=receipt_ids).model_dump_json()
        try:
            with closing(_connection(peer)) as connection:
                connection.request("POST", f"{urlsplit(peer).path}api/payloads", body, self._headers)
                response = connection.getresponse()
                if response.status != 200:
                    raise OSError(f"it answers {response.status}; every host must have the same `page`")
                lent = models.Payloads.model_validate(json.loads(response.read(BUNDLE_BYTES)))
            return {name: disclose("payload", value) for name, value in lent.payloads.items()}
        except (OSError, http.client.HTTPException, ValueError, RecursionError) as cause:
            reason = cause if isinstance(cause, OSError) else "its answer is not that of an approvers' page"
            log.warning("Cannot ask %s for the arguments of a request: %s.", peer, reason)
            return {}


def _connection(peer: str) -> http.client.HTTPConnection:
    """It follows no redirect, which would take the session to another address."""
    parts = urlsplit(peer)
    if parts.scheme == "http":
        return http.client.HTTPConnection(parts.netloc, timeout=_TIMEOUT_SECONDS)
    return http.client.HTTPSConnection(parts.netloc, timeout=_TIMEOUT_SECONDS, context=_authorities())


@functools.cache
def _authorities() -> ssl.SSLContext:
    return ssl.create_default_context()
