"""Finding many kept payloads at once."""

import io
import random

from pfc import inputs
from pfc.format.envelopes import wrap
from pfc.ledger import payloads as payloads_module
from pfc.ledger.payloads import PayloadFile


def test_lines_backwards_are_the_lines_of_any_text(monkeypatch):
    monkeypatch.setattr(inputs, "_BLOCK_BYTES", 4)
    chance = random.Random(0)
    for _ in range(300):
        text = bytes(chance.choices(b"abcdef\n", k=chance.randrange(30)))
        found = list(inputs.lines_backwards(io.BytesIO(text)))
        assert [line for _, line in reversed(found)] == text.split(b"\n")
        assert all(text[offset:].split(b"\n")[0] == line for offset, line in found)


def test_many_are_found_in_one_pass_and_then_in_none(tmp_path, monkeypatch):
    payloads, read = PayloadFile(tmp_path / "payloads"), []
    kept = {f"id{number}": wrap("payload", "salt", {"receiptId": "id3", "n": number}) for number in range(20)}
    for receipt_id, part in kept.items():
        payloads.keep(receipt_id, part)
        payloads.keep(receipt_id, wrap("result", "salt", None))

    def counted(file):
        return (read.append(line) or line for line in inputs.lines_backwards(file))

    monkeypatch.setattr(payloads_module, "lines_backwards", counted)
    for _ in range(2):
        assert payloads.find_each(kept, "payload") == kept
    assert len(read) == 41

    payloads.path.write_bytes(payloads.path.read_bytes().split(b"\n", 2)[2])
    assert payloads.find_each(kept, "payload") == dict(list(kept.items())[1:])
    payloads.path.unlink()
    assert payloads.find_each(kept, "payload") == {}
