"""What the page does for an approver: signs them in, shows their requests, and records their answers.

A person sees only the requests that they may answer. Whether an answer counts is for the ledger's rules alone.
Requests under a private policy are left out, since only their approver's key file can sign them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from pfc.approvals.desk import ANSWER_LIFETIME, ApprovalDesk, reading_from, who_may_answer
from pfc.approvals.requests import PendingRequest, progress
from pfc.console.approvals import shown
from pfc.console.decisions import PAGE_ROWS
from pfc.console.exchange import LoginError
from pfc.console.models import ById, RequestQuery
from pfc.errors import InputError
from pfc.home import Home
from pfc.ledger.payloads import PayloadFile
from pfc.page import models, sessions
from pfc.page.peers import WithPeers
from pfc.people.roster import recorder_in
from pfc.signing.keyring import Revocation, checkpointed
from pfc.verify.people import DEFAULT_APPROVER


class Visitor(NamedTuple):
    person: str
    admin: bool
    desk: ApprovalDesk  # It asks the peers in this person's name.


class Answering:
    def __init__(self, home: Home, address: str, peers: Sequence[str] = ()) -> None:
        self._home, self._address, self._peers = home, address, peers
        self._payloads = PayloadFile(home.payloads_path)
        self._ledger, self._desk = home.ledger(), ApprovalDesk(home)
        self._readings = sessions.SharedReadings(self._ledger)

    def close(self) -> None:
        self._desk.close()
        self._ledger.close()

    def challenge(self, greeting: models.Greeting) -> models.Challenge:
        """Like an SSH server, it says only whether it knows a key that the caller already has."""
        reading = self._readings.fresh()
        return models.Challenge(
            to_sign=models.ToSign.of(sessions.new_sign_in(reading, self._address)),
            known=[each for each in greeting.credential_ids if each in reading.enrolments],
        )

    def sign_in(self, signed: models.Signed) -> models.Session:
        reading = self._readings.fresh()
        named = (name for name, each in reading.enrolments.items() if each.credential.handle == signed.handle)
        consent = sessions.consent_of(signed, next(named, None) if signed.handle else None)
        token = "" if consent is None else sessions.token_of(consent)
        if (enrolment := sessions.signed_in(reading, self._address, token)) is None:
            raise LoginError("That key cannot sign in here. Ask an admin to enrol you with `pfc person add`.")
        return models.Session(token=token, person=enrolment.person)

    def visitor(self, token: str) -> Visitor:
        enrolment = sessions.signed_in(self._readings.fresh(), self._address, token)
        if enrolment is None:
            raise LoginError("Sign in first.")
        payloads = WithPeers(self._payloads, self._peers, self._address, token)
        return Visitor(enrolment.person, enrolment.admin, reading_from(self._desk, payloads))

    def requests(self, visitor: Visitor, query: RequestQuery) -> models.Requests:
        listed, following = self._page(visitor, query.skip)
        names = self._home.token_names()
        rows = [_shown(visitor, each, names) for each in listed]
        return models.Requests(person=visitor.person, rows=rows, next=following)

    def request(self, visitor: Visitor, wanted: ById) -> models.Request:
        return _shown(visitor, self._theirs(visitor, wanted.id), self._home.token_names())

    def pending(self, visitor: Visitor, query: models.PendingQuery) -> models.Pending:
        listed, following = (
            self._page(visitor, query.skip) if query.id is None else ([self._theirs(visitor, query.id)], None)
        )
        return models.Pending(requests=[replace(each, arguments=None) for each in listed], next=following)

    def lend(self, visitor: Visitor, wanted: models.Wanted) -> models.Payloads:
        """For a peer. Only what this host keeps itself, so that no question goes round in a circle."""
        here, lent = visitor._replace(desk=self._desk), {}
        for request_id in self._payloads.find_each(wanted.ids, "payload"):
            with suppress(InputError):
                lent[request_id] = self._theirs(here, request_id).payload
        return models.Payloads(payloads=lent)

    def propose(self, visitor: Visitor, intent: models.Intent) -> models.Proposed:
        proposal = visitor.desk.propose(
            self._theirs(visitor, intent.id).request_id,
            visitor.person,
            approves=intent.approves,
            ttl=ANSWER_LIFETIME if intent.seconds is None else timedelta(seconds=intent.seconds),
            reason=intent.reason,
            denial_seen=intent.denial_seen,
        )
        return models.Proposed(document=proposal.documents[0], to_sign=models.ToSign.for_proposal(proposal))

    def answer(self, visitor: Visitor, answer: models.Answer) -> models.Answered:
        consent = sessions.consent_of(answer.signed)
        if consent is None or consent.statement.person != visitor.person:
            raise InputError("This is no consent of the person who is signed in.")
        self._theirs(visitor, str(answer.document.get("requestId")))
        recorder = recorder_in(self._home, self._ledger)
        request = replace(visitor.desk.record(answer.document, consent, recorder), arguments=None)
        if consent.statement.purpose == "approve":
            return models.Answered(message=progress(request), request=request, checkpoint=None)
        done = checkpointed(Revocation(request.request_id, ()), self._home, self._ledger, recorder)
        return models.Answered(
            message="Denied. The call will not run.", request=request, checkpoint=done.checkpoint
        )

    def _page(self, visitor: Visitor, skip: int) -> tuple[list[PendingRequest], int | None]:
        theirs = [each for each in visitor.desk.pending(approved=True) if _may_see(visitor, each)]
        theirs.sort(key=lambda request: not request.needs)
        end = skip + PAGE_ROWS
        return theirs[skip:end], end if end < len(theirs) else None

    def _theirs(self, visitor: Visitor, request_id: str) -> PendingRequest:
        request = visitor.desk.request(request_id)
        if not _may_see(visitor, request):
            raise InputError(f"{visitor.person} cannot answer this request here.")
        return request


def _may_see(visitor: Visitor, request: PendingRequest) -> bool:
    """An admin may deny any call."""
    return not request.under_private_policy and (visitor.admin or visitor.person in who_may_answer(request))


def _shown(visitor: Visitor, request: PendingRequest, names: dict[str, list[str]]) -> models.Request:
    is_wanted = visitor.person in request.approvers or (
        visitor.admin and DEFAULT_APPROVER in request.approvers
    )
    return models.Request(
        **dict(shown(request, names)),
        may_approve=is_wanted and request.has_arguments and visitor.person not in request.approved_by,
        denial=str(request.denial) if request.denial else None,
        denial_id=request.denial.id if request.denial else "",
    )
