"""An approver's desk on another host: the page's API, signed with an SSH key. It needs no home folder.

The server is not trusted to say what a signature means. The arguments shown are worked out from the payload, and
nothing is signed unless it names that payload's hash, that tool and token, and the answer that was asked for.
"""

import json
import ssl
import time
import urllib.request
from dataclasses import replace
from datetime import timedelta
from http.client import HTTPException
from pathlib import Path
from typing import Any, Self, TypeVar
from urllib.error import HTTPError
from urllib.parse import urlencode

from pfc.approvals.requests import PendingRequest
from pfc.console.models import Input, Model, Problem
from pfc.errors import InputError, KeyFileError, PfcError
from pfc.format.consents import Statement, act_subject
from pfc.format.envelopes import disclose, unwrap
from pfc.format.scope import tool_of
from pfc.format.text import quoted
from pfc.format.times import SECOND, nanoseconds, parse_time
from pfc.limits import BUNDLE_BYTES
from pfc.notices.settings import page_address
from pfc.page import models
from pfc.page.sessions import sign_in_statement
from pfc.people.ssh import SshPerson
from pfc.signing.consents import Proposal

Answer = TypeVar("Answer", bound=Model)

_TIMEOUT_SECONDS = 60
_CLOCK_SLACK = 300 * SECOND


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any, **__: Any) -> None:
        """It would take the session to another address."""


class RemoteDesk:
    """`authority` is a PEM file of certificates to trust in place of the system's."""

    def __init__(self, address: str, person: SshPerson, authority: Path | None = None) -> None:
        try:
            self._address = page_address(address.partition("#")[0])
        except ValueError as error:
            raise InputError(f"Cannot use --server: {error}.") from None
        try:
            context = ssl.create_default_context(cafile=authority)
        except OSError as error:
            raise InputError(f"Cannot read certificates from {authority}: {error.strerror}.") from None
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=context))
        self._person, self._headers = person, {"Content-Type": "application/json"}
        self._credentials = tuple(person.own_credentials())

    def __enter__(self) -> Self:
        greeting = models.Greeting(credential_ids=[each.id for each in self._credentials])
        challenge = self._ask("challenge", models.Challenge, greeting)
        self._credentials = tuple(each for each in self._credentials if each.id in challenge.known)
        if not self._credentials:
            raise KeyFileError(f"{self._address} knows none of the SSH keys at hand. Name yours with --key.")
        offered = self._statement(challenge.to_sign)
        statement = sign_in_statement(offered.ledger, self._address, offered.nonce, offered.expires_at)
        session = self._ask("session", models.Session, self._signed(statement))
        if session.person != self._person.name:
            raise KeyFileError(f"That key is enrolled for {quoted(session.person)}. Name yours with --key.")
        self._headers["Authorization"] = f"Bearer {session.token}"
        return self

    def __exit__(self, *_: object) -> None:
        self._headers.pop("Authorization", None)

    def pending(self, *, approved: bool = False) -> list[PendingRequest]:
        requests: list[PendingRequest] = []
        skip: int | None = 0
        while skip is not None:
            page = self._ask(f"pending?skip={skip}", models.Pending)
            requests, skip = requests + page.requests, page.next
        return [_opened(each) for each in requests if approved or each.needs]

    def request(self, request_id: str) -> PendingRequest:
        [request] = self._ask(f"pending?{urlencode({'id': request_id})}", models.Pending).requests
        return _opened(request)

    def answer(
        self, shown: PendingRequest, *, approves: bool, ttl: timedelta, reason: str
    ) -> models.Answered:
        """`shown` is the request as the person saw it."""
        intent = models.Intent(
            id=shown.request_id,
            approves=approves,
            reason=reason,
            seconds=ttl // timedelta(seconds=1),
            denial_seen=shown.denial.id if shown.denial else "",
        )
        proposed = self._ask("proposal", models.Proposed, intent)
        statement = self._statement(proposed.to_sign)
        if not _is_as_asked(statement, proposed.document, shown, intent, ttl):
            raise PfcError(
                f"{self._address} asked for a signature on something other than what was shown, "
                "or one of the two clocks is wrong. Nothing was signed."
            )
        answer = models.Answer(document=proposed.document, signed=self._signed(statement))
        return self._ask("answer", models.Answered, answer)

    def _statement(self, to_sign: models.ToSign) -> Statement:
        try:
            return Statement.model_validate(to_sign.statement)
        except ValueError:
            raise PfcError(f"{self._address} asked for a signature that this pfc cannot read.") from None

    def _signed(self, statement: Statement) -> models.Signed:
        consent = self._person.consent(Proposal(statement, (), (), self._credentials))
        return models.Signed.model_validate(consent.to_json())

    def _ask(self, path: str, gives: type[Answer], body: Input | None = None) -> Answer:
        data = None if body is None else body.model_dump_json(by_alias=True).encode()
        request = urllib.request.Request(f"{self._address}api/{path}", data, self._headers)
        try:
            try:
                with self._opener.open(request, timeout=_TIMEOUT_SECONDS) as response:
                    return gives.model_validate(json.loads(response.read(BUNDLE_BYTES)))
            except HTTPError as refusal:
                with refusal:
                    raise InputError(Problem.model_validate_json(refusal.read(BUNDLE_BYTES)).error) from None
        except (OSError, HTTPException) as error:
            cause = getattr(error, "reason", error)
            hint = " To trust its certificate, give --ca-file." * isinstance(
                cause, ssl.SSLCertVerificationError
            )
            raise PfcError(f"Cannot reach {self._address}: {cause}.{hint}") from None
        except ValueError:
            raise PfcError(f"{self._address} does not answer as an approvers' page of pfc does.") from None


def _opened(request: PendingRequest) -> PendingRequest:
    try:
        return replace(request, arguments=unwrap("payload", request.payload), has_arguments=True)
    except ValueError:
        return replace(request, arguments=None, has_arguments=False)


def _is_as_asked(
    statement: Statement,
    document: dict[str, Any],
    shown: PendingRequest,
    intent: models.Intent,
    ttl: timedelta,
) -> bool:
    expected = {
        "kind": "PERSON_APPROVAL" if intent.approves else "PERSON_DENIAL",
        "requestId": shown.request_id,
        "tokenId": shown.token_id,
        "reason": intent.reason,
    }
    if intent.approves:
        expected["payloadHash"] = str(disclose("payload", shown.payload).hash) if shown.has_arguments else ""
    try:
        return (
            (statement.purpose, list(statement.subjects))
            == ("approve" if intent.approves else "deny", [act_subject(document)])
            and all(document[name] == value for name, value in expected.items())
            and document.get("lastDenial", {}).get("sequenceNumber", -1) <= shown.denied_at
            and tool_of(document["action"], document["target"]) == shown.tool
            and parse_time(document["expiresAt"]) <= time.time_ns() + nanoseconds(ttl) + _CLOCK_SLACK
        )
    except (KeyError, TypeError, ValueError, AttributeError):
        return False
