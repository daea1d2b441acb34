"""Where a home holds a text that no erasure removes: in what is signed, or in a file that someone put there."""

from contextlib import suppress
from pathlib import Path

from pfc.audit.search import Phrase
from pfc.ledger.payloads import PayloadFile
from pfc.limits import MIB


def files_holding(folder: Path, payloads: PayloadFile, text: str) -> list[Path]:
    """Other than the payload file and its draft. Private keys and the disk's reserve are not read."""
    phrase, own = Phrase(text), {payloads.path.resolve(), payloads.beside("draft")}
    files = (path for path in sorted(folder.rglob("*")) if path.suffix not in (".pem", ".secret", ".reserve"))
    return [path for path in files if path.is_file() and path.resolve() not in own and _holds(path, phrase)]


def _holds(path: Path, phrase: Phrase) -> bool:
    with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
        return any(phrase.is_in(lines) for lines in iter(lambda: file.readlines(MIB), []))
    return False
