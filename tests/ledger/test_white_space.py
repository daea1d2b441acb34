"""The writer reads a ledger's lines exactly as the audit does."""

import codecs
import shutil

import pytest

import pfc
from pfc.format.jsontext import NestingError, parse

BOM = codecs.BOM_UTF8


@pytest.mark.parametrize(
    ("around", "sound"),
    [
        *((form, True) for form in (b"\f%s", b"%s\f", b"\v%s\v\r", b" " + BOM + b"%s", BOM + b"\f%s")),
        (b"%s\n " + BOM + b"\f", True),
        *((form, False) for form in (b"\x1c%s", b"%s\xc2\xa0", b"%s" + BOM, b"%s\n\0")),
    ],
)
def test_the_writer_and_the_audit_agree(home, grant, cli, tmp_path, around, sound):
    grant("files:read")
    copy = pfc.Home(tmp_path / "copy")
    ignored = shutil.ignore_patterns("*.index*")
    shutil.copytree(home.path, copy.path, ignore=ignored)
    copy.ledger_path.write_bytes(
        b"".join(around % line + b"\n" for line in home.ledger_path.read_bytes().splitlines())
    )
    assert (cli("verify", copy.ledger_path).status == 0) == sound
    assert (cli("grant", "--tool", "files:read", "--home", copy.path).status == 0) == sound
    assert (cli("verify", copy.ledger_path).status == 0) == sound


@pytest.mark.parametrize("depth", [101, 900, 2000, 100_000])
def test_broken_json_past_the_nesting_limit_is_too_deep_on_every_python(depth):
    with pytest.raises(NestingError):
        parse(b'{"a":"]]\\"","b":' + b"[" * depth + b"x")
