"""Grants that name a subject: making, delegating, renewing and revoking them."""

import html

import pytest

import pfc
from pfc.console.approvals import shown
from pfc.format.subjects import OAuthSubject
from pfc.page.models import Pending
from tests.conformance.credentials import FixedPerson
from tests.console.support import MARKUP, running
from tests.generate import ROOT

ISSUER = "https://id.example.com"
ANALYST = OAuthSubject(issuer=ISSUER, id="analyst")
CALL = pfc.Call("t", "a")


@pytest.fixture(autouse=True)
def _with_an_issuer(home):
    (home.path / "pfc.toml").write_text(f'[sign_in]\nissuer = "{ISSUER}"\n')


def test_a_subjects_grant_serves_no_local_caller(bench, home):
    token = home.grant(["t:a"], subject="analyst").token_id
    assert bench.send(token) == "CALLER_NOT_AUTHENTICATED"
    for stranger in ({"id": "intern"}, {"issuer": "https://id.example.org"}):
        caller = ANALYST.model_copy(update=stranger)
        assert bench.gateway.admit(token, CALL, caller=caller).codes == ("CALLER_NOT_AUTHENTICATED",)
    assert home.check(token, CALL).allowed


def test_a_signer_is_told_which_other_grant_undoes_a_restriction(home):
    def warnings(act, *given, **options):
        said = []
        act(*given, warn=said.append, **options)
        return "\n".join(said)

    broad = home.grant(["t:a", "t:b"], subject="analyst").token_id
    assert not warnings(home.grant, ["t:a"], subject="intern")
    assert not warnings(home.grant, ["t:c"], subject="analyst", name="narrow")
    assert f"'t:a' under {broad}" in warnings(home.amend, "narrow", tools=["t:a"], budgets=["calls <= 1"])
    assert f"'t:b' under {broad}" in warnings(home.grant, ["t:b"], subject="analyst", max_calls=1)
    home.revoke_subject("analyst")
    rule = {"approve_when": ["t:b after t:a within 8h"], "group": "g"}
    assert not warnings(home.grant, ["t:a"], subject="analyst", group="g")
    assert not warnings(home.grant, ["t:b"], subject="analyst", **rule)
    assert "does not see calls of 't:a'" in warnings(home.grant, ["t:a"], subject="analyst")


def test_who_signed_in_is_the_word_of_the_gateway(bench, home):
    admission = bench.gateway.admit(home.grant(["t:a"], subject="analyst").token_id, CALL, caller=ANALYST)
    bench.gateway.complete(admission, True, {})
    assert admission.allowed
    assert bench.audit().ok


def test_a_holder_signs_beside_the_subject(bench, home):
    key, origin = bench.register("laptop"), bench.gateway.ledger.settings.origin
    token = home.grant(["t:a"], subject="analyst", holder="laptop").token_id
    unsigned = bench.gateway.admit(token, CALL, caller=ANALYST)
    assert (unsigned.allowed, unsigned.receipt["extensions"]) == (False, {"subject": ANALYST.to_json()})
    signed = bench.gateway.admit(token, pfc.Holder(key, origin, token).sign(CALL), caller=ANALYST)
    assert (signed.allowed, signed.boundary.extensions.caller) == (True, "holder")


def test_an_approver_is_shown_whose_agent_asks(bench, home, desk, cli):
    token = home.grant(["t:a"], subject="analyst", require_approval=True).token_id
    bench.gateway.admit(token, CALL, caller=ANALYST)
    [request] = desk.pending()
    assert shown(request, {}).called_for == str(ANALYST)
    assert f"for       {ANALYST}" in cli("pending").out
    sent = Pending(requests=[request], next=None).model_dump_json(by_alias=True)
    assert (
        Pending.model_validate_json(sent).requests[0].subject == ANALYST
    )  # As an approver elsewhere gets it.
    desk.approve(request.request_id, home.key("approver"))
    assert bench.gateway.admit(token, CALL, caller=ANALYST).allowed


def test_delegating_keeps_the_subject(home):
    own = home.grant(["t:a"], subject="analyst", depth=1).token_id
    assert home.delegate(own).token.extensions.subject == ANALYST
    for widening in ({"subject": "intern"}, {"bearer": True}):
        with pytest.raises(pfc.RefusedError, match="subject"):
            home.delegate(own, **widening)
    team = home.grant(["t:a"], depth=1).token_id
    assert home.delegate(team, subject="analyst").token.extensions.subject == ANALYST


def test_a_person_is_shown_the_subject_and_signs_it_at_each_renewal(home):
    owner, read = FixedPerson("owner"), []

    class Reader:
        name = owner.name

        def consent(self, proposal):
            read.append(" ".join(proposal.lines))
            return owner.consent(proposal)

    home.add_person("owner", owner.credential, admin=True)
    home.grant(["t:a"], subject="analyst", name="own", person=Reader())
    (home.path / "pfc.toml").write_text('[sign_in]\nissuer = "https://id.example.org"\n')
    [renewed] = home.renew(["own"], person=Reader())
    assert (renewed.token.extensions.subject, renewed.bearer_secret) == (ANALYST, None)
    assert [str(ANALYST) in text for text in read] == [True, True]


def test_revoking_a_subject_ends_all_that_is_theirs_and_nothing_else(home, cli):
    given = [home.grant([tool], subject="analyst").token_id for tool in ("t:a", "u:a")]
    other = home.grant(["t:a"], subject="intern").token_id
    listed = cli("grants", "--subject", "analyst", "--json").json
    assert [(each["tokenId"], each["subject"]) for each in listed] == [
        (each, ANALYST.to_json()) for each in given
    ]
    assert cli("revoke", "--subject", "analyst", "--json").json["alsoRevoked"] == given
    assert [each.token_id for each in home.grants()] == [other]
    for wrong in (["--subject", "Intern"], [], [other, "--subject", "intern"]):
        assert cli("revoke", *wrong).status == 2


def test_an_expired_grant_of_a_revoked_subject_is_not_renewed(bench, home):
    home.grant(["t:a"], subject="analyst", name="own", ttl="1m")
    bench.clock.wait(120)
    home.revoke_subject("analyst")
    with pytest.raises(pfc.InputError, match="no named grant"):
        home.renew()


def test_the_frozen_ledger_with_a_subject_passes(cli):
    ledger = ROOT / "fixtures/formats/subjects-v1.jsonl"
    assert pfc.verify_ledger(ledger).ok
    assert [row["subject"] for row in cli("log", "--ledger", ledger, "--json").json if "subject" in row] == [
        ANALYST.to_json()
    ]


def test_a_doubtful_subject_is_refused_before_anything_is_signed(home):
    before = home.ledger_path.read_bytes()
    for options, error in (
        ({"subject": ""}, "is no subject"),
        ({"subject": "analyst\r"}, "is no subject"),
        ({"subject": "analyst", "bearer": True}, "Leave out --bearer"),
        ({"subject": "analyst", "issuer": "id.example.com"}, "--issuer must be"),
        ({"issuer": ISSUER}, "goes with --subject"),
    ):
        with pytest.raises(pfc.InputError, match=error):
            home.grant(["t:a"], **options)
    (home.path / "pfc.toml").unlink()
    with pytest.raises(pfc.InputError, match="needs an issuer"):
        home.grant(["t:a"], subject="analyst")
    assert home.ledger_path.read_bytes() == before


@pytest.mark.slow
def test_the_log_the_console_and_the_report_say_whose_agent_called(bench, home, cli, tmp_path):
    caller = OAuthSubject(issuer=ISSUER, id=MARKUP)
    call = bench.gateway.admit(home.grant(["t:a"], subject=MARKUP).token_id, CALL, caller=caller)
    bench.gateway.complete(call, True, {})
    assert f"for {caller}" in cli("log").out
    with running(home) as console:
        assert MARKUP in [row["signedIn"] for row in console.log_in().get("decisions")["rows"]]
    for selection in ([], ["--receipt", call.receipt_id]):
        page = tmp_path / f"report-{len(selection)}.html"
        assert cli("verify", home.ledger_path, *selection, "--html", page).status == 0
        assert html.escape(MARKUP) in page.read_text()
        assert MARKUP not in page.read_text()
