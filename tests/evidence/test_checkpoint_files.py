import pytest

from pfc.audit.checkpoints import read_checkpoints
from pfc.errors import InputError
from pfc.evidence.kept import KeptCheckpoints
from pfc.limits import CHECKPOINT_BYTES
from tests.evidence.support import WITNESSES, cosigned
from tests.tlog.support import Key, Tree

LOG, TREE = Key("example.org/log"), Tree.of(40)


def at(size):
    return cosigned(TREE.checkpoint(size, LOG), WITNESSES[:2], 10**18)


TEXT = f"{at(3)}{at(5)}"


@pytest.mark.parametrize(
    "saved",
    [
        TEXT,
        "\ufeff" + TEXT,
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", " \n\n  "),
        TEXT.replace("\n\n", "\n"),
        "\n" + TEXT.rstrip(),
    ],
    ids=["clean", "bom", "crlf", "spaced", "squeezed", "no-last-newline"],
)
def test_a_file_reads_alike_however_it_was_saved(tmp_path, saved):
    (tmp_path / "file").write_bytes(saved.encode())
    assert list(read_checkpoints(tmp_path / "file")) == [at(3), at(5)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b" \n", "is empty"),
        (TEXT.encode("utf-16"), "not UTF-8"),
        (TEXT.encode("cp1252"), "not UTF-8"),
        (b'{"format": "pfc-trust/1"}', "no readable checkpoint"),
        (f"{at(3)}{at(5).note.text}".encode(), "after the one of size 3"),
        (f"{at(5)}{at(3)}".encode(), "not in order"),
        (b"x" * 3 * CHECKPOINT_BYTES, "at most"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "file").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(read_checkpoints(tmp_path / "file"))


@pytest.fixture
def kept(tmp_path):
    return KeptCheckpoints(tmp_path / "ledger.jsonl")


def test_the_first_witnessed_checkpoint_of_any_size_is_found(kept):
    assert list(kept.witnessed_from(LOG.name, 1)) == []
    sizes = [2, 3, 3, 9, 10, 31]
    for size in [*sizes, 4]:
        kept.add_witnessed(at(size))
    for wanted in range(1, 33):
        assert list(kept.witnessed_from(LOG.name, wanted)) == [at(size) for size in sizes if size >= wanted]


def test_a_checkpoint_torn_by_a_crash_does_not_spoil_the_file(kept):
    torn = str(at(5)).encode()
    for length in range(0, len(torn), 17):
        kept.witnessed_path.write_bytes(str(at(3)).encode() + torn[:length])
        kept.add_witnessed(at(8))
        first, *_, last = read_checkpoints(kept.witnessed_path)
        assert (first, last) == (at(3), at(8))


def test_checkpoints_that_an_editor_saved_again_are_not_lost(kept):
    kept.witnessed_path.write_bytes(TEXT.replace("\n", "\r\n").rstrip().encode())
    kept.add_witnessed(at(8))
    assert list(read_checkpoints(kept.witnessed_path)) == [at(3), at(5), at(8)]


def test_a_checkpoint_added_during_an_audit_is_left_for_the_next(kept):
    kept.add_witnessed(at(3))
    kept.add_witnessed(at(5))
    reading = read_checkpoints(kept.witnessed_path)
    assert next(reading) == at(3)
    kept.add_witnessed(at(8))
    assert list(reading) == [at(5)]
