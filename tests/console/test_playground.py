"""The playground runs real scenarios, and its audits are real."""


def test_the_revocation_scenario_runs_apart_and_tampering_fails_the_audit(console, home):
    before = home.ledger_path.read_bytes()
    run = console.post("playground/play", scenario="revocation")
    assert {step["asExpected"] for step in run["steps"]} == {True}
    assert [each["what"] for each in run["exhibits"]][-2:] == ["revoked", "refused"]
    assert run["audit"]["ok"]
    assert home.ledger_path.read_bytes() == before

    call = next(each for each in run["exhibits"] if each["what"] == "allowed")
    assert "https://" in str(call["ownerKnows"])
    assert "https://" not in f"{call['publicSees']}{call['document']}"

    def tamper(document, expect=200, **changes):
        tampering = {"runId": run["runId"], "sequenceNumber": call["sequenceNumber"], "document": document}
        return console.post("playground/tamper", expect, **tampering | changes)

    assert tamper(call["document"])["ok"]
    forged = call["document"].replace("firecrawl_scrape", "firecrawl_crawl")
    plain, rehashed = (
        {each["code"] for each in tamper(forged, rehash=how)["violations"]} for how in (False, True)
    )
    assert "INVALID_SIGNATURE" in rehashed
    assert plain - rehashed
    assert [tamper(odd, rehash=True)["ok"] for odd in ("null", "[]", "{}")] == [False] * 3
    for not_json in ("{", '{"a": 1, "a": 2}', "NaN", "[" * 5000):
        tamper(not_json, 400)
    tamper("{}", 400, sequenceNumber=999)
    tamper("{}", 400, runId="other")
