import pytest

from pfc.tlog import ed25519
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.encoding import FormatError, encode_base64
from pfc.tlog.note import MAX_SIGNATURES, KeyType, Note, Signature, SignatureError, VerifierKey, cosign, sign
from tests.tlog.support import Key, Tree

LOG, WITNESS = Key("example.org/log"), Key("example.org/witness")
CHECKPOINT = Tree.of(5).checkpoint(5, LOG)
TEXT = CHECKPOINT.note.text
ROOT = encode_base64(CHECKPOINT.root)


def test_a_cosigned_checkpoint_survives_a_round_trip():
    cosigned = CHECKPOINT.with_signatures([cosign(TEXT, WITNESS.name, WITNESS, 1_700_000_000)])
    parsed = Checkpoint.parse(str(cosigned))
    assert parsed == cosigned
    assert parsed.note.signed_by(LOG.as_log)
    assert parsed.note.cosigned_at(WITNESS.as_witness) == 1_700_000_000


def test_lines_of_other_keys_are_passed_over():
    assert not CHECKPOINT.note.signed_by(Key(LOG.name, seed="another").as_log)
    assert not CHECKPOINT.note.signed_by(VerifierKey("renamed", KeyType.LOG, LOG.public_key))
    assert CHECKPOINT.note.cosigned_at(LOG.as_witness) is None


def test_a_known_key_with_one_bad_line_rejects_the_note():
    note = CHECKPOINT.note.with_signatures(sign("other text\n", LOG.name, LOG).signatures)
    with pytest.raises(SignatureError):
        note.signed_by(LOG.as_log)


def test_a_cosignature_binds_its_time_and_its_text():
    line = cosign(TEXT, WITNESS.name, WITNESS, 1000)
    retimed = Signature(line.name, line.key_id, (999).to_bytes(8) + line.value[8:])
    beyond_int64 = cosign(TEXT, WITNESS.name, WITNESS, 1 << 63)
    for note in (Note(TEXT, (retimed,)), Note(TEXT + "more\n", (line,)), Note(TEXT, (beyond_int64,))):
        with pytest.raises(SignatureError):
            note.cosigned_at(WITNESS.as_witness)


def test_text_may_hold_empty_lines_and_unicode_line_separators():
    note = sign("one\n\ntwo\u2028three\n", LOG.name, LOG)
    assert Note.parse(str(note)) == note


def test_extension_lines_are_signed_and_kept():
    checkpoint = Checkpoint.parse(str(sign(TEXT + "extension\n", LOG.name, LOG)))
    assert (checkpoint.size, checkpoint.note.signed_by(LOG.as_log)) == (5, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n5\n", "\n05\n"),
        ("\n5\n", "\n+5\n"),
        ("\n5\n", "\n1_0\n"),
        ("\n5\n", "\n\u0665\n"),
        ("\n5\n", f"\n{1 << 64}\n"),
        ("\n5\n", "\n"),
        ("\n5\n", "\n5\r\n"),
        (ROOT, ROOT[:-1]),
        (ROOT, "AAAA"),
        (ROOT, "A" * 42 + "B="),
        (ROOT, ROOT + "\n\nextension"),
        ("\n\n", "\n"),
        ("\u2014", "-"),
        ("\u2014 example", "\u2014 exam+ple"),
        ("example.org/log\n5", "\ud800\n5"),
    ],
)
def test_a_malformed_checkpoint_is_refused(old, new):
    with pytest.raises(FormatError):
        Checkpoint.parse(str(CHECKPOINT).replace(old, new))


def test_the_number_of_signatures_is_bounded():
    line = str(CHECKPOINT.note.signatures[0])
    assert len(Note.parse(TEXT + "\n" + line * MAX_SIGNATURES).signatures) == MAX_SIGNATURES
    for lines in ("", line[:-1], line * (MAX_SIGNATURES + 1)):
        with pytest.raises(FormatError):
            Note.parse(TEXT + "\n" + lines)


def test_a_verifier_key_is_checked_against_its_id_and_type():
    text = str(LOG.as_log)
    assert VerifierKey.parse(text, KeyType.LOG) == LOG.as_log
    for bad in ("x" + text, text[:-4], "name", str(LOG.as_witness), text.replace("example", "ex ample")):
        with pytest.raises(FormatError):
            VerifierKey.parse(bad, KeyType.LOG)


def test_ed25519_refuses_wrong_lengths_and_weak_forms():
    signature = LOG.sign(b"message")
    assert ed25519.verify(LOG.public_key, b"message", signature)
    assert not ed25519.verify(LOG.public_key, b"essage", signature + b"m")
    assert not ed25519.verify(LOG.public_key + b"\0", b"message", signature)

    order = 2**252 + 27742317777372353535851937790883648493
    unreduced = (int.from_bytes(signature[32:], "little") + order).to_bytes(32, "little")
    assert not ed25519.verify(LOG.public_key, b"message", signature[:32] + unreduced)
    identity = b"\1" + bytes(31)
    assert not ed25519.verify(identity, b"message", identity + bytes(32))
