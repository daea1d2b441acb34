"""A faulty record in a reference ledger's keys file fails whatever that key signed, a refusal included."""

from tests.conformance.builder import ReferenceStory


def test_a_refusal_whose_signature_cannot_be_checked_is_a_violation(cli, tmp_path):
    story = ReferenceStory()
    stranger = story.key_records[-1]  # No grant relies on this key.
    story.call(agent=stranger["owner"], refused=["AGENT_MISMATCH"])
    assert cli("verify", *story.save(tmp_path)).status == 0

    stranger["publicKeyPem"] = "x"
    ran = cli("verify", *story.save(tmp_path), "--json")
    found = [(each["rule"], each["code"]) for each in ran.json["violations"]]
    assert (ran.status, found) == (1, [("B5", "MALFORMED_ARTIFACT")])
