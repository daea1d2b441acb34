"""The grammar of `runs`, and that bash agrees with it."""

import random
import shutil
import subprocess

import pytest

from pfc.format.terms.checks import CHECKS
from pfc.format.terms.commands import commands_in, entry_within, read_entry


def runs_only(line, entries):
    return CHECKS["runs"].fault([line], entries) is None


@pytest.mark.parametrize(
    ("line", "commands"),
    [
        ("git status", [("git", "status")]),
        ("\n  a&&b ||\n c|d;e\n\nf ;\n", [("a",), ("b",), ("c",), ("d",), ("e",), ("f",)]),
        ("""a 'x; $(y) \\' "it's"b '' 'é' """, [("a", "x; $(y) \\", "it'sb", "", "é")]),
        ("a 2>&1 b >/dev/null 2> /dev/null|c", [("a", "b"), ("c",)]),
        ("a '2>&1' 2 >/dev/null", [("a", "2>&1", "2")]),
        ("a *.py '*' x?", [("a", None, "*", None)]),
        ("git show HEAD~1 --format=%h", [("git", "show", "HEAD~1", "--format=%h")]),
    ],
)
def test_a_plain_line_has_these_commands(line, commands):
    assert commands_in(line) == commands


NOT_PLAIN = [
    *("", " \n", ";", "a;;b", "a &&", "a |", "| a", "a\n;b", "a & b", "a &", "a |& b", "a ||| b"),
    *("A=1 a", "A=1", "if a; then b; fi", "time a", "coproc a", "! a", "%1", "'' a", "a* b", "a =b"),
    *("a $b", "a $(b)", "a `b`", 'a "$b"', 'a "`b`"', 'a "\\"', 'a "!"', "a $'b'", "a 'b", 'a "b'),
    *("a >b", "a <b", "a <<b", "a <(b)", "a >>/dev/null", "a 3>/dev/null", "a >/dev/null/x", "a 2>&1x"),
    *(">/dev/null a", "a>/dev/null", "a &>/dev/null", "a >/dev/null'x'", "a 2>&10"),
    *("(a)", "{ a; }", "a {b,c}", "a [b]", "a\\\nb", "a \\;", "a #b", "a ~", "a b=~", "a b=c:~"),
    *("a\r\nb", "a\0", "a '\0'", "a\xa0b", "a é", "a '\ud800'"),
]


def test_any_other_line_is_not_plain():
    assert [line for line in NOT_PLAIN if commands_in(line) is not None] == []


def test_an_entry_is_one_command_and_may_be_open():
    assert read_entry("git  'a b' ...") == (("git", "a b"), True)
    assert read_entry("echo '...'") == (("echo", "..."), False)
    assert read_entry("go test ./...") == (("go", "test", "./..."), False)
    for text in ("...", "a ... b", "a ... ...", "a; b", "a | b", "ls *", "a 2>&1", "A=1 a", " a", ""):
        assert read_entry(text) is None, text


def test_a_line_passes_if_each_command_is_listed():
    entries = ("git status", "ls ...")
    for line in ("git 'status'", "ls", "ls -l *.py && git status 2>&1"):
        assert runs_only(line, entries), line
    for line in ("git", "git status -s", "git status *", "git stat*", "'git status'", "lsof", "ls; rm x"):
        assert not runs_only(line, entries), line


def test_an_entry_is_within_one_that_allows_all_that_it_does():
    for narrow, wide in [("ls", "ls"), ("ls", "ls ..."), ("ls -l ...", "ls ..."), ("'ls' a", "ls a")]:
        assert entry_within(narrow, wide)
    for narrow, wide in [("ls ...", "ls"), ("ls -l", "ls"), ("ls ...", "ls -l ..."), ("lsof", "ls ...")]:
        assert not entry_within(narrow, wide)


PROGRAMS = ["look", "look", "show all", "show all", "'look'", 'sh"ow" all', "show", "other"]
WORDS = ["a", "-x", "k=v", "a~1", "%1", "2", "*", "?", "''", "'a b'", '"a;b"', "'$(other)'", "'\n'", '"\'"']
WORDS += ["'\\'", "'é'", "2>&1", ">/dev/null", "2> /dev/null", "other", "if", "@a:b,c+./"]
JOINTS = [";", " ; ", "&&", " && ", " || ", "|", " | ", "\n", " &&\n", "\n\n"]
INTRUDERS = [*"'\"\\`$!#&|;<>(){}[]~=*?^% \t\n\r", "$(other)", "`other`", "${x:-`other`}", "<(other)", "\\\n"]
INTRUDERS += ["<<E\n`other`\nE\n", "x=1 ", "time ", "! ", " >x ", "$'\\''", "other ", " ~", "2>&1", "=~"]
ENTRIES = ("look ...", "show all")

# With no PATH, bash hands each program that it would start to this function. One write keeps a record whole.
RECORDER = r"""
command_not_found_handle() {
    local IFS=$'\1'; local words="$*"
    printf '%s\2' "${words//$'\n'/$'\3'}" >&9; return $status
}
exec 9>&1; PATH=/nonexistent
while IFS= read -r -d '' line; do
    for status in 0 1; do (eval "$line") </dev/null >/dev/null; printf '\4'; done
done
"""


def generated_line(chance):
    commands = [
        " ".join([chance.choice(PROGRAMS), *chance.choices(WORDS, k=chance.choice([0, 0, 1, 3]))])
        for _ in range(chance.randint(1, 3))
    ]
    line = "".join(command + chance.choice(JOINTS) for command in commands[1:]) + commands[0]
    for _ in range(chance.choice([0, 1, 1, 1, 2, 3])):
        place = chance.randint(0, len(line))
        line = line[:place] + chance.choice(INTRUDERS) + line[place:]
    return line


def started_by_bash(lines, folder):
    """For each line, the commands that it starts if every program succeeds, and if every one fails."""
    done = subprocess.run(
        [shutil.which("bash"), "--norc", "-c", RECORDER],
        input="".join(f"{line}\0" for line in lines).encode(),
        capture_output=True,
        cwd=folder,
        env={},
        check=True,
    )
    assert done.stderr == b""
    runs = [
        [tuple(record.replace("\3", "\n").split("\1")) for record in run.split("\2")[:-1]]
        for run in done.stdout.decode().split("\4")[:-1]
    ]
    return list(zip(runs[::2], runs[1::2], strict=True))


@pytest.mark.slow
def test_bash_starts_only_the_listed_commands(tmp_path):
    chance = random.Random(15)
    generated = sorted({generated_line(chance) for _ in range(4000)})
    lines = [line for line in generated if runs_only(line, ENTRIES)]
    assert 200 < len(lines) < len(generated) / 4

    for line, (succeeding, failing) in zip(lines, started_by_bash(lines, tmp_path), strict=True):
        started, found = {*succeeding, *failing}, commands_in(line)
        assert started, line
        assert all(words[0] == "look" or words == ("show", "all") for words in started), line
        if all(None not in words for words in found):
            assert started <= set(found), line
            assert "||" in line or sorted(succeeding) == sorted(found), line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
def test_the_recorder_sees_a_command_that_is_smuggled_in(tmp_path):
    ((started, _),) = started_by_bash(["look ${x:-`other 1`}"], tmp_path)
    assert started == [("other", "1"), ("look",)]
