"""Scenarios for the terms of a grant."""

from pfc.approvals.desk import ApprovalDesk
from pfc.demo.stage import ALLOWED, Scenario, Stage, decision
from pfc.demo.stubs import StubGmail
from pfc.gateway.calls import Call
from pfc.gateway.holder import Holder
from pfc.grants.issuing import issue_token
from pfc.grants.terms_text import parse_terms
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR

_TOOL = "gmail:create_draft"


def _draft(to: str) -> Call:
    return Call("gmail", "create_draft", arguments={"to": to, "subject": "Minutes", "body": "Attached."})


_INSIDE, _OUTSIDE = _draft("team@example.com"), _draft("team@example.com, leak@example.net")


def limits_handed_down(stage: Stage) -> None:
    """A constraint and a budget, handed down.

    A token allows two drafts to example.com. A token under it cannot widen that, and spends the same budget.
    """
    terms = parse_terms(args=["to domain example.com"], max_calls=2)
    parent = stage.grant(_TOOL, terms=terms, depth=1).token_id
    with stage.home.gateway([StubGmail(delay=False)]) as gateway:
        hand_down = gateway.ledger, stage.home.key(GATEWAY), parent
        wider = decision(issue_token, *hand_down, delegatee=GATEWAY, terms=parse_terms(max_calls=3))
        stage.expect("Delegating three calls", wider, "SCOPE_EXCEEDS_PARENT")
        child = issue_token(*hand_down, delegatee=GATEWAY).token_id
        stage.expect(
            "A second address slipped in", decision(gateway.call, child, _OUTSIDE), "CONSTRAINT_VIOLATED"
        )
        stage.expect("A draft under the child", decision(gateway.call, child, _INSIDE), ALLOWED)
        stage.expect("A draft under the parent", decision(gateway.call, parent, _INSIDE), ALLOWED)
        stage.expect("A third draft", decision(gateway.call, child, _INSIDE), "BUDGET_EXCEEDED")


def approval(stage: Stage) -> None:
    """An approval, good for one call.

    The approver signs the refused request. It then passes once, and only with the same arguments.
    """
    token = stage.grant(_TOOL, terms=parse_terms(approve_when=["always"])).token_id
    with stage.home.gateway([StubGmail(delay=False)]) as gateway, ApprovalDesk(stage.home) as desk:
        stage.expect("Before the approval", decision(gateway.call, token, _INSIDE), "APPROVAL_REQUIRED")
        desk.approve(desk.pending()[-1].request_id, stage.home.key(APPROVER))
        stage.expect("Other arguments", decision(gateway.call, token, _OUTSIDE), "APPROVAL_REQUIRED")
        stage.expect("The approved call", decision(gateway.call, token, _INSIDE), ALLOWED)
        stage.expect("The same call again", decision(gateway.call, token, _INSIDE), "APPROVAL_REQUIRED")


def holder_proof(stage: Stage) -> None:
    """A holder's signature.

    The token names a key that must sign each request, so its id alone is of no use.
    """
    key = stage.home.key(ORCHESTRATOR)
    token = stage.grant(_TOOL, terms=parse_terms(holder_key_id=key.key_id)).token_id
    signed = Holder(key, stage.home.trust().origin, token).sign(_INSIDE)
    with stage.home.gateway([StubGmail(delay=False)]) as gateway:
        stage.expect("An unsigned call", decision(gateway.call, token, _INSIDE), "CALLER_NOT_AUTHENTICATED")
        stage.expect("A signed call", decision(gateway.call, token, signed), ALLOWED)
        replayed = decision(gateway.call, token, signed)
        stage.expect("The signature replayed", replayed, "NONCE_ALREADY_SEEN, CALLER_NOT_AUTHENTICATED")


SCENARIOS: tuple[Scenario, ...] = (limits_handed_down, approval, holder_proof)
