"""Each client's calls, as a grant sees them."""

import os

import pytest

from pfc.errors import InputError
from pfc.hooks.dialects import CLAUDE_CODE, CODEX, GEMINI


def read(dialect, tool, **given):
    return dialect.readers[tool](given, os.getcwd())


def paths(dialect, tool, **given):
    return {
        os.path.relpath(path) if path != "/" else path for path in read(dialect, tool, **given)[1]["paths"]
    }


def test_every_clients_shell_is_one_tool(project):
    plain = "shell", {"command": "ls", "cwd": str(project)}
    assert read(CLAUDE_CODE, "Bash", command="ls") == read(CODEX, "Bash", command="ls") == plain
    assert read(GEMINI, "run_shell_command", command="ls") == plain
    assert read(GEMINI, "run_shell_command", command="ls", dir_path="../user")[1]["cwd"] == os.environ["HOME"]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("src/a.py", {"src/a.py"}),
        ("out/a", {"../user/a"}),
        ("out/../a", {"../a", "a"}),
        ("dangling", {"../nowhere"}),
        ("~/a", {"~/a", "../user/a"}),
        ("@.git/config", {"@.git/config", ".git/config"}),
        ("%2egit/config", {"%2egit/config", ".git/config"}),
        (" .git/config", {" .git/config", ".git/config"}),
    ],
)
def test_a_path_is_listed_in_every_way_that_a_client_may_read_it(project, written, meant):
    (project / "out").symlink_to("../user")
    (project / "dangling").symlink_to("../nowhere")
    assert paths(GEMINI, "write_file", file_path=written) == meant


def test_a_patch_names_each_file_and_both_ends_of_a_rename(project):
    (project.parent / "link").symlink_to(project / "a")
    patch = (
        "*** Begin Patch\r\n*** Add File: a\r\n+*** Add File: only text\n  *** Delete File: ../link \n"
        "*** Update File: b\n*** Move to: ../c\n*** End Patch"
    )
    assert paths(CODEX, "apply_patch", command=patch) == {"a", "../link", "b", "../c"}


def test_a_second_space_in_a_patch_makes_an_absolute_path_relative(project):
    found = read(CODEX, "apply_patch", command=f"*** Add File:  /../..{project}/a")[1]["paths"]
    assert set(found) == {f"{project}/a", f"{project.parent}{project}/a"}


@pytest.mark.parametrize(
    ("given", "starts"),
    [
        ({"pattern": "**/*.{js,ts}"}, {"."}),
        ({"pattern": "src/**/*.py"}, {"src"}),
        ({"pattern": "*", "path": "../user"}, {"../user"}),
        ({"pattern": "../user/*"}, {"../user"}),
        ({"pattern": "/*/keys"}, {"/"}),
        ({"pattern": "*/../../*"}, {"/"}),
        ({"pattern": "{src,/etc}/*"}, {"/"}),
        ({"pattern": ".{.,}/*"}, {"/"}),
        ({"pattern": "\\*\\keys"}, {".", "/"}),
    ],
)
def test_a_search_reads_wherever_its_pattern_leads(given, starts):
    assert paths(CLAUDE_CODE, "Glob", **given) == starts


def test_a_prompt_fetches_its_one_url():
    assert read(GEMINI, "web_fetch", prompt="Read https://a.example/x") == (
        "fetch",
        {"url": "https://a.example/x"},
    )


@pytest.mark.parametrize(
    ("dialect", "tool", "given"),
    [
        (CLAUDE_CODE, "Bash", {"command": ["ls"]}),
        (CLAUDE_CODE, "Write", {}),
        (CLAUDE_CODE, "Write", {"file_path": "a\0b"}),
        (CLAUDE_CODE, "Read", {"file_path": "a%00b"}),
        (CLAUDE_CODE, "Grep", {"path": 5}),
        (CLAUDE_CODE, "Write", {"file_path": "/proc/self/cwd/.git/config"}),
        (CLAUDE_CODE, "Write", {"file_path": "/dev/fd/../cwd/.git/config"}),
        (CODEX, "apply_patch", {"command": "no patch"}),
        (GEMINI, "web_fetch", {"prompt": "https://a.example and https://b.example"}),
        (GEMINI, "replace", {"file_path": "settings.json"}),
        (GEMINI, "run_shell_command", {"command": "ls", "dir_path": "%2e%2e"}),
    ],
)
def test_a_call_that_does_not_say_what_it_touches_cannot_be_read(dialect, tool, given):
    with pytest.raises(InputError):
        read(dialect, tool, **given)
