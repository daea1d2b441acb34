"""The installed command and its resident process. Whatever is broken, the call is blocked with a reason."""

import io
import os
import re
import shutil
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

import pfc
from pfc.hooks import courier, resident
from pfc.hooks.guard import Guard
from pfc.hooks.install import apply, plan_install
from tests.hooks.support import audit, decisions, event, outcomes

LS = {"command": "ls"}
SAMPLE = Path(__file__).parents[2] / "fixtures/formats/hook-v1.json"


@pytest.fixture(autouse=True)
def _installed(home, project):
    apply(plan_install("claude-code", "coding"))


@pytest.fixture
def before(run_hook):
    return lambda call="1": run_hook("PreToolUse", event("PreToolUse", "Bash", LS, tool_use_id=call))


def listening(home):
    folder = home.path / courier.FOLDER
    folder.mkdir(0o700, exist_ok=True)
    project, listener = os.getcwd(), socket.socket(socket.AF_UNIX)
    os.chdir(folder)
    listener.bind(courier.NAME)
    os.chdir(project)
    listener.listen()
    return listener, folder / courier.NAME


@contextmanager
def serving(home, sources=()):
    """A resident in this process, which starts far sooner."""
    listener, address = listening(home)
    with closing(Guard(home)) as guard:
        thread = threading.Thread(target=resident.Resident(listener, address, guard, sources).serve)
        thread.start()
        try:
            yield thread
        finally:
            address.unlink(missing_ok=True)
            thread.join()


@pytest.fixture(autouse=True)
def _quick_to_end(monkeypatch):
    monkeypatch.setattr(resident, "_LOOK_SECONDS", 0.02)


def started(home):
    log = home.path / courier.FOLDER / f"{courier.NAME}.log"
    return [int(pid) for pid in re.findall(r"Process (\d+) started", log.read_text())]


def test_a_call_passes_in_silence_and_a_refusal_blocks(home, coding, before, run_hook):
    with serving(home):
        assert before() == (0, "")
        assert run_hook("PostToolUse", event("PostToolUse", "Bash", LS, tool_use_id="1")) == (0, "")
        home.revoke("coding")
        status, reason = before()
        assert (status, "REVOKED" in reason) == (2, True)
        status, reason = run_hook("PreToolUse", b"{")
        assert (status, "not JSON" in reason) == (2, True)
    assert outcomes(home) == ["SUCCESS"]


def test_a_crash_blocks_and_quotes_no_argument(home, coding, before, monkeypatch):
    monkeypatch.setattr(Guard, "before", lambda *_: {}["s3cret"])
    with serving(home):
        status, reason = before()
    assert (status, "KeyError" in reason, "s3cret" in reason) == (2, True, False)


def test_an_unwritable_ledger_blocks_until_it_is_mended(home, coding, before):
    kept = home.ledger_path.rename(home.path / "kept")
    home.ledger_path.mkdir()
    with serving(home):
        status, reason = before()
        assert (status, "ledger.jsonl" in reason) == (2, True)
        home.ledger_path.rmdir()
        kept.rename(home.ledger_path)
        assert before() == (0, "")


@pytest.mark.parametrize("missing", [sys.executable, courier.__file__])
def test_a_missing_program_blocks(project, before, missing):
    settings = project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(missing, "/nowhere/gone"))
    status, reason = before()
    assert (status, "/nowhere/gone" in reason) == (2, True)


@pytest.mark.parametrize("kept", [0, -60])
def test_a_courier_that_was_cut_short_blocks(project, before, tmp_path, kept):
    """Python ends with 0 on such a file, as a full disk leaves one during an upgrade."""
    (tmp_path / "cut.py").write_text(Path(courier.__file__).read_text()[:kept].rpartition("\n\n")[0])
    settings = project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(courier.__file__, str(tmp_path / "cut.py")))
    assert before() == (2, "pfc did not let this call run.\n")


def test_the_entries_that_users_have_stored_still_work(home, coding, project, before, run_hook):
    stored = (
        SAMPLE.read_text().replace("/venv/bin/python", sys.executable).replace("/data/pfc", str(home.path))
    )
    stored = stored.replace("/venv/site-packages", str(Path(pfc.__file__).parents[1]))
    (project / ".claude/settings.local.json").write_text(stored)
    assert not plan_install("claude-code", "coding").changes
    with serving(home):
        assert before() == (0, "")
        assert run_hook("PostToolUse", event("PostToolUse", "Bash", LS, tool_use_id="1")) == (0, "")
    assert outcomes(home) == ["SUCCESS"]


def test_a_missing_home_blocks(tmp_path, before):
    shutil.rmtree(tmp_path / "home")
    status, reason = before()
    assert (status, str(tmp_path / "home") in reason, (tmp_path / "home").exists()) == (2, True, False)


def test_a_folder_that_others_can_open_blocks(home, coding, before):
    (home.path / courier.FOLDER).mkdir(exist_ok=True)
    (home.path / courier.FOLDER).chmod(0o755)
    status, reason = before()
    assert (status, "closed to all others" in reason) == (2, True)


def test_a_resident_that_dies_during_the_check_blocks(home, before):
    listener, _ = listening(home)
    with listener, ThreadPoolExecutor() as pool:
        ending = pool.submit(before)
        listener.accept()[0].close()
        status, reason = ending.result()
    assert (status, "gave no answer" in reason) == (2, True)


@pytest.mark.slow
@pytest.mark.timeout(120, method="thread")  # The courier uses the alarm signal.
def test_a_resident_that_hangs_blocks_before_the_clients_time_out(home, monkeypatch, capsys):
    monkeypatch.setattr(courier, "GRACE_SECONDS", 1)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"{}")))
    with listening(home)[0]:
        assert courier.main(["before", "gemini", str(home.path), "coding", "0"]) == 2
    assert "no answer in 1 s" in capsys.readouterr().err


def test_a_resident_ends_when_idle(home, monkeypatch):
    monkeypatch.setattr(resident, "IDLE_SECONDS", 0)
    with serving(home) as thread:
        thread.join()
        assert not list((home.path / courier.FOLDER).iterdir())


@pytest.mark.slow
def test_hooks_at_once_start_one_resident_and_another_once_it_is_killed(home, coding, before):
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(before, "12345678")) == {(0, "")}
    [pid] = started(home)
    os.kill(pid, signal.SIGKILL)
    while (ending := before())[0]:  # A call that meets the dying process is blocked.
        assert "gave no answer" in ending[1]
    assert (len(started(home)), len(decisions(home)), audit(home).ok) == (2, 9, True)


@pytest.mark.slow
def test_an_upgrade_replaces_the_resident(home, coding, before, run_hook, tmp_path):
    source = Path(shutil.copy(resident.__file__, tmp_path))
    with serving(home, [str(source)]) as old:
        assert before() == (0, "")
        source.write_text("upgraded")
        assert run_hook("PostToolUse", event("PostToolUse", "Bash", LS, tool_use_id="1")) == (0, "")
        assert before("2") == (0, "")
        old.join()
    assert (len(started(home)), len(decisions(home)), outcomes(home)) == (1, 2, ["SUCCESS"])


@pytest.mark.slow
def test_doctor_runs_the_hook_and_lists_its_blind_spots(home, coding, cli, project):
    def doctor(*words):
        ran = cli("doctor", *(words or ("--client", "claude-code")))
        return ran.status, ran.out

    settings = project / ".claude/settings.local.json"
    with serving(home):
        status, said = doctor()
        assert (status, "pfc is live" in said, "cannot see what an allowed command" in said) == (
            0,
            True,
            True,
        )
        assert "pfc is live" in doctor("--home", home.path)[1]
        (project / ".mcp.json").write_text('{"mcpServers": {"bare": {"command": "x"}}}')
        assert (doctor()[0], "the hook checks" in doctor()[1]) == (0, True)
        (project / ".claude/settings.json").write_text('{"disableAllHooks": true}')
        assert (doctor()[0], "UNCHECKED" in doctor()[1]) == (1, True)
        (project / ".claude/settings.json").unlink()
        home.amend("coding", max_calls=0)
        assert (doctor()[0], "is spent" in doctor()[1]) == (1, True)
        home.revoke("coding")
        assert (doctor()[0], "has ended" in doctor()[1]) == (1, True)
        settings.write_text(settings.read_text().replace('"hooks": [', '"matcher": "Read", "hooks": [', 1))
        assert (doctor()[0], "have been changed" in doctor()[1]) == (1, True)
    assert decisions(home) == []
    cli("hook", "remove", "claude-code", "--yes")
    assert "shell and edits are UNCHECKED" in doctor()[1]


def test_doctor_does_not_run_a_program_that_a_projects_settings_name(home, cli, project):
    settings = project / ".claude/settings.local.json"
    settings.write_text(settings.read_text().replace(sys.executable, "/bin/sh -c ': >ran'"))
    ran = cli("doctor")
    assert (ran.status, "another program" in ran.out, (project / "ran").exists()) == (1, True, False)


def test_doctor_fails_a_hook_that_is_missing_or_that_the_client_would_skip(home, coding, cli, project):
    with serving(home):
        for client, obstacle in (("gemini", "does not trust"), ("codex", "no `codex` on PATH")):
            ran = cli("doctor", "--client", client)
            assert (ran.status, "pfc hook install" in ran.out) == (1, True)
            apply(plan_install(client, "coding", user=True))
            ran = cli("doctor", "--client", client)
            assert (ran.status, obstacle in ran.out) == (1, True)
        (project.parent / "user/.gemini/trustedFolders.json").write_text(f'{{"{project}": "TRUST_FOLDER"}}')
        assert cli("doctor", "--client", "gemini").status == 0
        (project / ".gemini").mkdir()
        (project / ".gemini/settings.json").write_text('{"hooksConfig": {"disabled": ["pfc"]}}')
        assert "switches it off" in cli("doctor", "--client", "gemini").out
