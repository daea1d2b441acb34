"""From a client's events to receipts: a call is admitted before it runs, and completed when the client reports on it.

`before` passes a call only once its receipt is durable, or if a gateway will check it. An outcome that the client
does not report is never made up: the call stays open, and the audit shows it as unknown.
"""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from pfc.errors import InputError, LedgerError
from pfc.format.canonical import JsonObject
from pfc.format.jsontext import loads_exact
from pfc.format.text import quoted
from pfc.gateway.calls import Admission, Call
from pfc.gateway.gate import Gate
from pfc.home import Home
from pfc.hooks import gateways, vocabulary
from pfc.hooks.dialects import Dialect, Environment
from pfc.hooks.vocabulary import CONNECTOR
from pfc.mcp.jsonrpc import member

# The event with which `pfc doctor` tries the hook, and the start of the reason with which it is blocked.
PROBE, LIVE = "PfcProbe", "pfc is live, and the grant allows"

_MOST_REMEMBERED = 1024
# What Claude Code adds to a command's input when it has shown the user the edit that the command makes.
_PREVIEW = "_simulatedSedEdit"

K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True)
class Hook:
    """What a hook was installed with, and what of its environment says where the client's files are."""

    dialect: Dialect
    token: str
    patience: timedelta
    environment: Environment


@dataclass(frozen=True)
class _OpenCall:
    session: tuple[str, ...]
    call_id: Any
    tool: str
    input: Any
    admission: Admission


class Guard:
    """Thread-safe. If a method raises, the call must not run."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._lock = threading.Lock()
        self._gate: Gate | None = None
        self._open: dict[str, _OpenCall] = {}  # By receipt, oldest first.
        self._first_servers: dict[tuple[str, ...], gateways.Servers] = {}

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open)

    def before(self, hook: Hook, data: bytes, gone: threading.Event) -> str | None:
        """Why the call must not run, or None if it may. `gone` is set if the client stops waiting."""
        event = _event(data, hook.dialect.before_event, PROBE)
        if event["hook_event_name"] == PROBE:
            return self._probed(hook)
        _require_call(event)
        if self._is_left_to_a_gateway(hook, event):
            return None
        call, fault = _call(hook.dialect, event)
        with self._opened() as gate:
            token_id = self._home.resolve_token(hook.token)
            if fault:
                return gate.admit(token_id, call, refuse=fault).message
            admission = gate.admit_waiting(token_id, call, patience=hook.patience, gone=gone)
            if not admission.should_run:
                return admission.message
            if gone.is_set():
                gate.withdraw(admission)
                return "The client stopped waiting for pfc."
        call_id, tool = event.get("tool_use_id"), event["tool_name"]
        opened = _OpenCall(_session(hook, event), call_id, tool, _input(event), admission)
        self._remember(self._open, admission.receipt_id, opened)
        return None

    def after(self, hook: Hook, data: bytes) -> None:
        event = _event(data, *hook.dialect.after_events)
        session = _session(hook, event)
        if event["hook_event_name"] == "PostToolBatch":
            # A call that ran has been reported by now. Any that is still open, the client has stopped.
            for report in event.get("tool_calls", ()):
                if opened := self._take(session, report):
                    with self._opened() as gate:
                        gate.complete(opened.admission, False, report.get("tool_response"))
            return
        _require_call(event)
        if opened := self._take(session, event):
            is_same = _input(event) == opened.input or opened.tool in hook.dialect.dialogs
            ran_instead = None if is_same else _call(hook.dialect, event)[0].arguments
            with self._opened() as gate:
                gate.complete(opened.admission, *_outcome(event), ran_instead=ran_instead)

    def close(self) -> None:
        with self._lock:
            gate, self._gate = self._gate, None
        if gate is not None:
            gate.close()

    @contextmanager
    def _opened(self) -> Iterator[Gate]:
        with self._lock:
            gate = self._gate = self._gate or self._home.gateway()
        try:
            yield gate
        except LedgerError:  # A writer that has failed stays stopped, so the next call gets a new one.
            with suppress(LedgerError, OSError):
                self.close()
            raise

    def _probed(self, hook: Hook) -> str:
        with self._opened() as gate:
            scope = gate.scope(self._home.resolve_token(hook.token))
        if scope is None:
            return f"{LIVE} what its private policy does."
        if tools := [f"{CONNECTOR}:{tool}" for tool in vocabulary.TOOLS if scope.allows(CONNECTOR, tool)]:
            return f"{LIVE} {', '.join(tools)}."
        return f"The grant {quoted(hook.token)} is unknown, has ended, or has no tool of `{CONNECTOR}`."

    def _is_left_to_a_gateway(self, hook: Hook, event: JsonObject) -> bool:
        """A server that was wrapped during the session still runs bare, so the session's first call counts too."""

        def configured() -> gateways.Servers:
            return gateways.configured_servers(hook.dialect, hook.environment, event["cwd"], self._home.path)

        session = _session(hook, event)
        if (first := self._first_servers.get(session)) is None:
            self._remember(self._first_servers, session, first := configured())
        return gateways.is_mcp_call(event) and all(
            gateways.is_behind_gateway(hook.dialect, event, servers, self._home.path)
            for servers in (first, configured())
        )

    def _take(self, session: tuple[str, ...], report: JsonObject) -> _OpenCall | None:
        """The call that a report is about. Where calls have no ids, it is the newest with that input, if any has it."""
        wanted = session, report.get("tool_use_id"), report.get("tool_name")
        with self._lock:
            calls = [
                each for each in self._open.values() if (each.session, each.call_id, each.tool) == wanted
            ]
            calls = [each for each in calls if each.input == _input(report)] or calls
            return self._open.pop(calls[-1].admission.receipt_id) if calls else None

    def _remember(self, memory: dict[K, V], key: K, value: V) -> None:
        with self._lock:
            memory[key] = value
            if len(memory) > _MOST_REMEMBERED:
                del memory[next(iter(memory))]


def _event(data: bytes, *names: str) -> JsonObject:
    try:
        event = loads_exact(data)
    except ValueError:
        raise InputError("The client's event is not JSON within the limits.") from None
    if not isinstance(event, dict) or event.get("hook_event_name") not in names:
        raise InputError(f"The client's event is no {names[0]}.")
    return event


def _require_call(event: JsonObject) -> None:
    tool, cwd = event.get("tool_name"), event.get("cwd")
    if not (
        tool
        and isinstance(tool, str)
        and "tool_input" in event
        and isinstance(cwd, str)
        and os.path.isabs(cwd)
    ):
        raise InputError("The client's event lacks the tool's name, its input or its folder.")


def _session(hook: Hook, event: JsonObject) -> tuple[str, ...]:
    return hook.dialect.name, hook.token, str(event.get("session_id"))


def _input(event: JsonObject) -> Any:
    given = event.get("tool_input")
    return {key: given[key] for key in given if key != _PREVIEW} if isinstance(given, dict) else given


def _call(dialect: Dialect, event: JsonObject) -> tuple[Call, str | None]:
    """The call in the shared vocabulary, and any reason to refuse it whatever the grant allows.

    It names no session and no call id, so that the same call again joins its request for approval.
    """
    own = {"tool": event["tool_name"], "input": event["tool_input"]}
    if event.get("agent_id"):
        own["subAgent"] = event.get("agent_type") or event["agent_id"]
    read, fault = dialect.readers.get(event["tool_name"], vocabulary.other), None
    try:
        tool, arguments = read(member(event, "tool_input"), event["cwd"])
    except InputError as error:
        tool, arguments, fault = vocabulary.OTHER, {}, str(error)
    return Call(CONNECTOR, tool, arguments={**arguments, **own}, run_by_client=True), fault


def _outcome(event: JsonObject) -> tuple[bool, Any]:
    if event["hook_event_name"] == "PostToolUseFailure":
        return False, {"error": event.get("error")}
    response = member(event, "tool_response")
    return not (response.get("error") or response.get("isError")), event.get("tool_response")
