"""Which call started each unfinished task of an MCP server, so that it can be followed after a restart.

Each task has a file, named by a hash of its connector and id, that holds the call's receipt id. These are only
hints: no verdict reads them, and it is the ledger that says whose call that is. Without one, the task can be followed
only on the connection that started it.
"""

from contextlib import suppress
from pathlib import Path

from pfc.format.canonical import sha256_hex


class OpenTasks:
    def __init__(self, ledger_path: Path, connector: str) -> None:
        self._folder = ledger_path.with_name(ledger_path.name + ".tasks-v1")
        self._connector = connector

    def add(self, task_id: str, receipt_id: str) -> None:
        """A server that uses an id again has forgotten the earlier task."""
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            self._path(task_id).write_text(receipt_id + "\n")

    def receipt_id(self, task_id: str) -> str | None:
        with suppress(OSError, ValueError):
            return self._path(task_id).read_text().strip()
        return None

    def remove(self, task_id: str, receipt_id: str) -> None:
        if self.receipt_id(task_id) == receipt_id:
            with suppress(OSError):
                self._path(task_id).unlink()

    def _path(self, task_id: str) -> Path:
        return self._folder / sha256_hex(f"{self._connector}:{task_id}".encode(errors="surrogatepass"))
