"""Announces each new request for approval, within a limit that all of a home's gateways share.

A notice has no say in any decision. Another process delivers it, so a service that hangs delays neither the call
nor the end of a short-lived gateway.
"""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from pfc.disk import descriptor_of
from pfc.errors import PfcError
from pfc.format.jsontext import dumps_exact
from pfc.format.scope import tool_of
from pfc.format.text import spelled_out
from pfc.gateway.calls import Admission
from pfc.notices.settings import FILE_NAME, ApprovalSettings, load_settings

log = logging.getLogger("pfc")

LOG_NAME = "notices.log"
_ARGUMENT_CHARACTERS = 1000
_LAST_FOR_NOW = "This is the last notice for a minute, so look for further requests."


class Notifier:
    """`token_names` gives the names that point to each token."""

    def __init__(self, home: Path, token_names: Callable[[], dict[str, list[str]]]) -> None:
        self._home, self._token_names = home, token_names
        self._couriers: list[subprocess.Popen[bytes]] = []

    def announce(self, admission: Admission) -> None:
        """Returns at once. The settings are read each time, so a change needs no restart."""
        if os.path.exists(self._home / FILE_NAME):
            # Not a daemon, so that a program that ends right after a refusal still hands its notice over.
            threading.Thread(target=self._send, args=(admission,), name="pfc-notice", daemon=False).start()

    def _send(self, admission: Admission) -> None:
        try:
            settings = load_settings(self._home)
            if not settings.notices.urls:
                return
            with FileLock(self._home / "notices.lock", timeout=1):
                if room := self._take_room(settings.notices.per_minute):
                    names = self._token_names().get(admission.boundary.token_id, [])
                    lines = _lines(admission, names, settings) + [_LAST_FOR_NOW] * (room == 1)
                    self._hand_over(settings.notices.urls, "\n".join(lines))
        except (PfcError, OSError) as error:
            log.warning("No notice was sent. %s", error)

    def _take_room(self, per_minute: int) -> int:
        """How many notices the last minute had room for. If any, one is now taken."""
        path, now = self._home / "notices.recent", int(time.time())
        words = path.read_bytes().split() if path.exists() else []
        recent = [word for word in words if word.isdigit() and 0 <= now - int(word) < 60]
        if room := max(0, per_minute - len(recent)):
            path.write_bytes(b" ".join([*recent, b"%d" % now]))
        return room

    def _hand_over(self, urls: list[str], body: str) -> None:
        self._couriers = [courier for courier in self._couriers if courier.poll() is None]
        with descriptor_of(self._home / LOG_NAME, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600) as faults:
            # -P, since the working folder may be the agent's to write in.
            command = [sys.executable, "-P", "-m", "pfc.notices.delivery"]
            courier = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=faults, stderr=faults, start_new_session=True
            )
        self._couriers.append(courier)
        assert courier.stdin is not None
        with courier.stdin:
            notice = {"urls": urls, "title": "pfc: a call waits for approval", "body": body}
            courier.stdin.write(json.dumps(notice).encode())


def _lines(admission: Admission, names: list[str], settings: ApprovalSettings) -> list[str]:
    question, refusal, call = admission.question, admission.boundary, admission.call
    assert question is not None
    # Under a private policy the tool is as secret as its arguments.
    named = question.is_private and settings.notices.arguments
    tool = f"{call.connector}:{call.tool}" if named else tool_of(refusal.action, refusal.target)
    lines = [
        f"Tool: {spelled_out(tool)}",
        f"Grant: {', '.join(names) or refusal.token_id}",
    ]
    if settings.notices.arguments:
        text = dumps_exact(call.arguments).decode()
        lines.append(
            f"Arguments: {text[:_ARGUMENT_CHARACTERS]}{' (cut short)' * (len(text) > _ARGUMENT_CHARACTERS)}"
        )
    if settings.page and not question.is_private:
        return [*lines, f"Answer at {settings.page}#request={question.request_id}"]
    return [*lines, f"Answer with: pfc approve {question.request_id}"]
