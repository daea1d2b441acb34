"""Cases for keys that pass for others, or sign after their time."""

from dataclasses import replace

from pfc.format import documents
from pfc.format.canonical import JsonObject
from pfc.format.keys import GOVERNANCE
from pfc.format.times import SECOND
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import HOUR, Story, fixed_key
from tests.conformance.case import Cases

CASES = Cases()


def _an_old_date(story: Story, owner: str, milliseconds: int) -> JsonObject:
    """Register a key that lasts a second, wait, and give the edit that dates a grant before the wait."""
    story.register(owner, name="brief", lasts=SECOND)
    then = story.time()
    story.wait(milliseconds)
    return {"issuedAt": then}


@CASES.passes()
def h2_recorded_just_before_key_expires(story: Story) -> JsonObject:
    """A root with an earlier date is recorded 1 ms before its key expires."""
    return story.root(key="brief", edits=_an_old_date(story, GOVERNANCE, 999))


@CASES.violates("H2 ISSUER_KEY_EXPIRED")
def h2_expired_key_writes_an_old_date(story: Story) -> JsonObject:
    """A root is recorded at the instant at which its key expires, under a date at which the key was good."""
    return story.root(key="brief", edits=_an_old_date(story, GOVERNANCE, 1000))


@CASES.violates("T11 ISSUER_KEY_EXPIRED")
def t11_expired_key_writes_an_old_date(story: Story) -> JsonObject:
    """A token is recorded at the instant at which its issuer's key expires, under an earlier date."""
    return story.token(story.root(), key="brief", edits=_an_old_date(story, ORCHESTRATOR, 1000))


@CASES.violates("T12 DELEGATEE_KEY_EXPIRED")
def t12_expired_key_under_an_old_date(story: Story) -> JsonObject:
    """A token is recorded at the instant at which its delegatee's key expires, under an earlier date."""
    root, edits = story.root(), _an_old_date(story, GATEWAY, 1000)
    return story.token(root, edits=edits | {"delegatee.keyId": story.keys["brief"].key_id})


def _register_again(story: Story, name: str, owner: str) -> None:
    record = documents.key_record("key_twin", owner, story.keys[name].public_key, story.now, story.now + HOUR)
    story.act("KEY_REGISTERED", "key_twin", {"key": record})


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION")
def l6_one_key_under_two_owners(story: Story) -> None:
    """The approver's public key is registered for a second owner, so that it could make a quorum alone."""
    _register_again(story, APPROVER, "legal")


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION")
def l6_revoked_key_under_a_new_id(story: Story) -> None:
    """A revoked public key is registered again for its owner, under another id."""
    story.revoke_key(GATEWAY)
    _register_again(story, GATEWAY, GATEWAY)


@CASES.violates("L6 CHAIN_INTEGRITY_VIOLATION")
def l6_governance_key_under_another_owner(story: Story) -> None:
    """The public key in GENESIS is registered for an approver."""
    _register_again(story, GOVERNANCE, APPROVER)


def _register_spelled(story: Story, old: str, new: str) -> None:
    record = documents.key_record(
        "key_new", "legal", fixed_key("legal").public_key, story.now, story.now + HOUR
    )
    story.act(
        "KEY_REGISTERED",
        "key_new",
        {"key": record | {"publicKeyPem": record["publicKeyPem"].replace(old, new)}},
    )


@CASES.passes()
def a7_pem_with_other_white_space(story: Story) -> None:
    """A public key's PEM has carriage returns and spaces."""
    _register_spelled(story, "\n", " \r\n")


@CASES.violates("A7 MALFORMED_ARTIFACT")
def a7_pem_with_a_header(story: Story) -> None:
    """A public key's PEM has a header line, which some libraries would skip."""
    _register_spelled(story, "\nMC", "\nComment: new\n\nMC")


_CHECKPOINTS = ("--checkpoint", "held.checkpoint")


@CASES.violates("C1 INVALID_SIGNATURE", args=_CHECKPOINTS)
def c1_good_signature_and_a_bad_one(story: Story) -> None:
    """A checkpoint has a good signature by governance, whose key comes first, and a bad one by the gateway."""
    (line,) = story.checkpoint(GATEWAY).note.signatures
    bad = replace(line, value=bytes(64))
    story.attachments["held.checkpoint"] = str(story.checkpoint(GOVERNANCE).with_signatures([bad])).encode()


@CASES.passes(args=_CHECKPOINTS, without=["open-tail"])
def c1_joined_files_with_byte_order_marks(story: Story) -> None:
    """Two checkpoints were each saved with a byte order mark, and then joined."""
    first = str(story.checkpoint())
    story.root()
    story.attachments["held.checkpoint"] = f"\ufeff{first}\ufeff{story.checkpoint()}".encode()
