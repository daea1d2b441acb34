"""Installing and removing the hook."""

import json

import pytest

from pfc.clients import jsonc
from pfc.hooks.dialects import DIALECTS

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "their-hook"}]}
SETTINGS = {
    "permissions": {"deny": ["Bash(rm:*)"]},
    "hooks": {"PreToolUse": [THEIRS]},
    "env": {"KEY": "s3cret"},
}
AS_SAVED = {
    "indented": json.dumps(SETTINGS, indent=2) + "\n",
    "one line": json.dumps(SETTINGS),
    "Windows": "\ufeff" + json.dumps(SETTINGS, indent="\t").replace("\n", "\r\n"),
    "comments": '// mine\n{\n  "hooks": {"PreToolUse": [\n' + json.dumps(THEIRS) + ", // why\n]},\n}\n",
    "no hooks": '{\n  "model": "x" // which\n}\n',
}


@pytest.fixture
def settings(project):
    (project / ".claude").mkdir()
    return project / ".claude/settings.local.json"


@pytest.mark.parametrize("text", AS_SAVED.values(), ids=AS_SAVED)
def test_it_keeps_all_else_and_is_undone_to_the_byte(cli, settings, text):
    settings.write_bytes(text.encode())
    settings.chmod(0o600)
    shown = cli("hook", "install", "claude-code", "--token", "old", "--yes")
    assert "courier.py before claude-code" in shown.out
    assert "s3cret" not in shown.out
    assert cli("hook", "install", "claude-code", "--token", "coding", "--yes").status == 0
    assert "Nothing to change" in cli("hook", "install", "claude-code", "--token", "coding").out
    before, after = jsonc.parse(text).value, jsonc.parse(settings.read_bytes().decode()).value
    *theirs, ours = after.pop("hooks")["PreToolUse"]
    assert theirs == before.pop("hooks", {}).get("PreToolUse", [])
    assert after == before
    assert " coding 600;" in ours["hooks"][0]["command"]
    assert cli("hook", "remove", "claude-code", "--yes").status == 0
    assert settings.read_bytes() == text.encode()
    assert (settings.stat().st_mode & 0o777, list(settings.parent.iterdir())) == (0o600, [settings])


@pytest.mark.parametrize(
    ("words", "name", "timeout"),
    [
        (["claude-code"], "project/.claude/settings.local.json", 120),
        (["claude-code", "--user"], "user/.claude/settings.json", 120),
        (["codex"], "user/.codex/hooks.json", 120),
        (["gemini"], "project/.gemini/settings.json", 120_000),
        (["gemini", "--user"], "user/.gemini/settings.json", 120_000),
    ],
)
def test_each_client_has_its_file_and_waits_longer_than_the_hook(cli, tmp_path, words, name, timeout):
    assert cli("hook", "install", *words, "--token", "coding", "--wait-for-approval", "1m", "-y").status == 0
    text = (tmp_path / name).read_text()
    assert text == json.dumps(json.loads(text), indent=2) + "\n"
    [group] = json.loads(text)["hooks"][DIALECTS[words[0]].before_event]
    assert group["hooks"][0]["timeout"] == timeout
    assert cli("hook", "remove", words[0], "--yes").status == 0
    assert not (tmp_path / name).exists()


def test_a_hook_that_the_user_put_beside_pfcs_stays(cli, settings):
    cli("hook", "install", "claude-code", "--token", "coding", "--yes")
    document = json.loads(settings.read_text())
    document["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    settings.write_text(json.dumps(document))
    cli("hook", "remove", "claude-code", "--yes")
    assert json.loads(settings.read_text()) == {"hooks": {"PreToolUse": [{"hooks": THEIRS["hooks"]}]}}


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("{}", "claude-code --token coding", "--yes"),
        ("{", "claude-code --token coding -y", "not valid JSON"),
        ("[]", "claude-code --token coding -y", "no place"),
        ('{"hooks": {"PreToolUse": 1}}', "claude-code --token coding -y", "no place"),
        ("{}", "cursor --token coding -y", "claude-code, codex, gemini"),
        ("{}", "claude-code --token a;b -y", "cannot name a grant"),
        ("{}", "claude-code --token coding --wait-for-approval 30d -y", "at most a day"),
        ("{}", "claude-code --token coding --home $X -y", "variable"),
    ],
)
def test_bad_input_changes_nothing(cli, settings, text, words, message):
    settings.write_text(text)
    ran = cli("hook", "install", *words.split())
    assert (ran.status, settings.read_text()) == (2, text)
    assert message in ran.err
