"""Checks that a client's hook is live: it is whole, the client will run it, and it blocks what pfc tells it to.

The installed command is really run, with a probe in place of a call, so no receipt is left.
"""

import json
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pfc.clients import jsonc
from pfc.clients.configuration import ClientFile
from pfc.clients.doctor import Finding, OptionReader, check_client, warnings_if_it_works
from pfc.errors import PfcError
from pfc.home import Home
from pfc.hooks import courier
from pfc.hooks.dialects import CLAUDE_CODE, CODEX, DIALECTS, Dialect
from pfc.hooks.guard import LIVE, PROBE
from pfc.hooks.install import Installation, settings_paths
from pfc.mcp.jsonrpc import member

_ANSWER_SECONDS = 60


def check_hooks_and_servers(client: str, read: OptionReader) -> list[Finding]:
    """To have no hook is a failure only for a client of which there is nothing else to check."""
    hooks = check_hooks(client)
    servers = check_client(client, read, has_hook=bool(hooks), may_have_none=client in DIALECTS)
    if client in DIALECTS and not hooks:
        missing = (
            f"There is none, so the agent's shell and edits are UNCHECKED. See `pfc hook install {client}`."
        )
        return [*servers, Finding(f"{client} hook", any(each.checked for each in servers), missing)]
    return [*hooks, *servers]


def check_hooks(client: str) -> list[Finding]:
    """Nothing if the client has no hook of pfc's, here or for this user."""
    if (dialect := DIALECTS.get(client)) is None:
        return []
    findings = [finding for path in settings_paths(dialect) for finding in _check_file(dialect, path)]
    blind_spots = [Finding(f"{client} hook", True, f"It cannot see {spot}.") for spot in dialect.blind_spots]
    return findings and [*findings, *blind_spots]


def check_hooks_of_home(home: Path) -> list[Finding]:
    """Those of every client, if this home has ever had a hook."""
    return (
        [each for client in DIALECTS for each in check_hooks(client)]
        if (home / courier.FOLDER).exists()
        else []
    )


def _check_file(dialect: Dialect, path: Path) -> Iterator[Finding]:
    subject = f"{dialect.name} hook"
    try:
        file = ClientFile(path)
        if (installed := Installation.in_file(dialect, file)) is None:
            return
        if not installed.is_whole_in(file):
            raise PfcError(f"Its entries in {path} have been changed. Install it again.")
        if not installed.starts_this_pfc:  # A project's settings may be a stranger's, so it is not run.
            raise PfcError(f"Its entries in {path} start another program than this pfc. Install it again.")
        yield Finding(subject, True, f"It runs from {path}, and blocks when told to: {_probe(installed)}")
        warnings = warnings_if_it_works(Home(installed.home), installed.token)
        yield from (Finding(subject, True, warning) for warning in warnings)
        if obstacle := _obstacle(installed, path):
            raise PfcError(f"The client skips it, so calls run UNCHECKED. {obstacle}")
    except (PfcError, OSError, subprocess.TimeoutExpired) as cause:
        yield Finding(subject, False, str(cause))


def _probe(installed: Installation) -> str:
    ran = subprocess.run(
        ["/bin/sh", "-c", installed.command(courier.BEFORE)],
        input=json.dumps({"hook_event_name": PROBE}),
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_ANSWER_SECONDS,
    )
    said = ran.stderr.partition("\n")[0]
    if ran.returncode != 2 or ran.stdout:
        raise PfcError("It did not block the probe. Install it again.")
    if not said.startswith(LIVE):
        raise PfcError(f"It blocks every call. {said}")
    return said


def _obstacle(installed: Installation, path: Path) -> str | None:
    """Why the client would not run the hook."""
    dialect = installed.dialect
    if dialect is CODEX:
        return _untrusted_by_codex(installed)
    if dialect is CLAUDE_CODE:
        for place in (*settings_paths(dialect), Path(".claude/settings.json").absolute()):
            if _settings(place).get("disableAllHooks"):
                return f"{place} sets disableAllHooks."
        return None
    commands = map(installed.command, (courier.BEFORE, courier.AFTER))
    names = [dialect.before_options["name"], *commands]
    for place in settings_paths(dialect):
        switches = member(_settings(place), "hooksConfig")
        if switches.get("enabled") is False or any(
            name in (switches.get("disabled") or ()) for name in names
        ):
            return f"{place} switches it off under hooksConfig."
    return None if _is_trusted_by_gemini(dialect) else "Gemini CLI does not trust this folder."


def _is_trusted_by_gemini(dialect: Dialect) -> bool:
    """The rule with the longest path decides."""
    folder, here = dialect.user_folder(os.environ), Path.cwd()
    if member(_settings(folder / dialect.user_file), "security", "folderTrust").get("enabled") is False:
        return True
    rules = _settings(folder / "trustedFolders.json")
    for place in sorted(rules, key=len, reverse=True):
        if here.is_relative_to(
            (Path(place).parent if rules[place] == "TRUST_PARENT" else Path(place)).resolve()
        ):
            return rules[place] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def _settings(path: Path) -> dict[str, Any]:
    text = ClientFile(path).text
    return {} if jsonc.is_blank(text) else member(jsonc.parse(text).value)


def _untrusted_by_codex(installed: Installation) -> str | None:
    """Only Codex knows how it hashes a hook, so it is asked. To trust one is the user's decision."""
    running = [
        hook.get("command")
        for folder in member(_ask_codex("hooks/list", {"cwds": [os.getcwd()]})).get("data", ())
        for hook in folder.get("hooks", ())
        if hook.get("enabled") and hook.get("trustStatus") in ("trusted", "managed")
    ]
    if all(installed.command(phase) in running for phase in (courier.BEFORE, courier.AFTER)):
        return None
    return "Start Codex, and trust pfc's two hooks under /hooks."


def _ask_codex(method: str, params: dict[str, Any]) -> Any:
    if (program := shutil.which("codex")) is None:
        raise PfcError("There is no `codex` on PATH to say whether you have trusted the hook.")
    messages = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "pfc", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": method, "params": params},
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as codex:
        assert codex.stdin is not None
        assert codex.stdout is not None
        timer = threading.Timer(_ANSWER_SECONDS, codex.terminate)
        timer.start()
        try:
            codex.stdin.write("".join(f"{json.dumps(each)}\n" for each in messages).encode())
            codex.stdin.flush()
            answers = (member(json.loads(line)) for line in codex.stdout)
            return next(answer for answer in answers if answer.get("id") == 2)["result"]
        except (StopIteration, ValueError, KeyError):
            raise PfcError("Codex did not say whether you have trusted the hook.") from None
        finally:
            timer.cancel()
            codex.terminate()
