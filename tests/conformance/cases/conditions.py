"""Cases for the tests `runs` and `not`, and for approval rules with `unless` or `after`."""

from pfc.format.canonical import JsonObject
from pfc.home import APPROVER
from tests.conformance.builder import READ, WRITE, Story
from tests.conformance.case import Cases
from tests.conformance.cases.terms import DISCLOSED, limited, token_with

CASES = Cases()

_RUNS = ["command runs git status, ls ..."]
_NOT_GIT = ["path not under /repo/.git"]
_AFTER = [f"{WRITE} after {READ} within 1m"]
_OUTSIDE = "K3 CONSTRAINT_VIOLATED"
_WIDER = "K1 SCOPE_EXCEEDS_PARENT"
_UNAPPROVED = "P2 APPROVAL_REQUIRED"


def _call(story: Story, constraints: list[str], **arguments: object) -> JsonObject:
    return story.call(token_with(story, args=constraints), READ, arguments)


@CASES.passes(args=DISCLOSED)
def k3_runs_listed_commands(story: Story) -> JsonObject:
    """Quotes, a wildcard among the further words, and the redirections that are allowed."""
    return _call(story, _RUNS, command="'git' \"status\" 2>&1 &&\n ls *.md 'a;b' 2>/dev/null;")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_runs_a_second_command(story: Story) -> JsonObject:
    """The line is plain, and its second command is not listed."""
    return _call(story, _RUNS, command="ls; git push")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_runs_further_words(story: Story) -> JsonObject:
    """The entry does not end in `...`, so it takes no further word."""
    return _call(story, _RUNS, command="git status --short")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_runs_a_substitution(story: Story) -> JsonObject:
    """A `$` in double quotes makes the line not plain."""
    return _call(story, _RUNS, command='ls "$(git push)"')


@CASES.passes(args=DISCLOSED)
def k3_not_outside_every_operand(story: Story) -> JsonObject:
    """Each of the five tests, with a value that is near its operand and yet outside it."""
    constraints = ["a not under /repo/.git", "b not glob **/.env", "c not in main, dev"]
    constraints += ["d not host example.com", "e not domain example.com"]
    values = {"a": "/repo/.github/x", "b": "/repo/.envrc", "c": "main2"}
    return _call(story, constraints, **values, d="https://www.example.com", e="a@example.org")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_under_in_another_spelling(story: Story) -> JsonObject:
    """Capitals, an invisible character and a trailing dot do not make another name."""
    return _call(story, _NOT_GIT, path="/repo/.G\u200cIT./config")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_under_a_relative_path(story: Story) -> JsonObject:
    """Nothing shows where a relative path leads."""
    return _call(story, _NOT_GIT, path="config")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_under_a_short_name(story: Story) -> JsonObject:
    """Windows also knows .git as GIT~1."""
    return _call(story, _NOT_GIT, path="/repo/GIT~1/config")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_under_a_windows_variable(story: Story) -> JsonObject:
    """A server on Windows may put the excluded name in the place of %USERNAME%."""
    return _call(story, ["path not under C:/Users/bob/.ssh"], path="C:/Users/%username%/.ssh/id")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_glob_a_variable_that_starts_as_an_escape(story: Story) -> JsonObject:
    """Decoding takes the start of %BASE% for a byte that is not UTF-8."""
    return _call(story, ["path not glob **/.env"], path="/repo/%BASE%")


@CASES.passes(args=DISCLOSED)
def k3_not_glob_a_percentage(story: Story) -> JsonObject:
    """Neither a percentage nor an escape is a variable."""
    return _call(story, ["path not glob **/.env"], path="/repo/50% off/caf%C3%A9%20a/100%.txt")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_glob_in_another_spelling(story: Story) -> JsonObject:
    """The name matches once it is trimmed and in one case."""
    return _call(story, ["path not glob **/.env"], path="/repo/.ENV:stream")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_equals_another_type(story: Story) -> JsonObject:
    """A server may read the text "0" as the number."""
    return _call(story, ["uid not equals 0"], uid="0")


@CASES.violates(_OUTSIDE, args=DISCLOSED)
def k3_not_host_an_address(story: Story) -> JsonObject:
    """An IP address may be that of the excluded host."""
    return _call(story, ["url not host example.com"], url="https://192.0.2.1/")


def _narrowed(story: Story, option: str, wide: list[str], narrow: list[str]) -> JsonObject:
    root = story.root(extensions=limited(**{option: wide}))
    return story.token(root, (READ, WRITE), extensions=limited(**{option: narrow}))


@CASES.passes()
def k1_token_narrows_runs_and_not(story: Story) -> JsonObject:
    """Fewer and longer commands, and one more excluded folder."""
    narrow = ["command runs ls -l ...", "path not under /etc, /repo/.git"]
    return _narrowed(story, "args", [*_RUNS, *_NOT_GIT], narrow)


@CASES.violates(_WIDER)
def k1_token_opens_a_command(story: Story) -> JsonObject:
    """The token lets further words follow a command that takes none in the root."""
    return _narrowed(story, "args", _RUNS, ["command runs git status ..."])


@CASES.violates(_WIDER)
def k1_token_excludes_less(story: Story) -> JsonObject:
    """The token keeps one of the two folders that its root excludes."""
    return _narrowed(story, "args", ["path not under /etc, /repo/.git"], _NOT_GIT)


@CASES.violates(_WIDER)
def k1_token_exempts_more(story: Story) -> JsonObject:
    """The token lets one more command pass with no approval."""
    return _narrowed(story, "approve_unless", _RUNS, [f"{_RUNS[0]}, git push"])


@CASES.violates(_WIDER)
def k1_token_forgets_sooner(story: Story) -> JsonObject:
    """The token asks for approval for a shorter time after the other tool."""
    return _narrowed(story, "approve_when", _AFTER, [f"{WRITE} after {READ} within 59s"])


@CASES.passes(args=DISCLOSED)
def p2_exempt_call(story: Story) -> JsonObject:
    """The arguments pass the rule's `unless`, so the call needs no approval."""
    return story.call(token_with(story, approve_unless=_RUNS), READ, {"command": "ls"})


@CASES.violates(_UNAPPROVED, args=DISCLOSED)
def p2_call_is_not_exempt(story: Story) -> JsonObject:
    """The gateway passes a command that is not listed, with no approval."""
    return story.call(token_with(story, approve_unless=_RUNS), READ, {"command": "git push"})


@CASES.passes(gaps=["unseen-exemption"])
def p2_exemption_undisclosed(story: Story) -> JsonObject:
    """The same call without its payload."""
    return story.call(token_with(story, approve_unless=_RUNS), READ, {"command": "git push"})


@CASES.passes()
def token_names_a_subagent(story: Story) -> JsonObject:
    """The name is its issuer's word, and changes no verdict."""
    return story.call(story.token(extensions={"subagent": "researcher"}))


def watchful_token(story: Story, **group: str) -> JsonObject:
    return story.token(story.root(extensions=group), (READ, WRITE), extensions=limited(approve_when=_AFTER))


def _write_after(story: Story, reader: JsonObject, writer: JsonObject, milliseconds: int = 0) -> JsonObject:
    story.call(reader, READ)
    story.wait(milliseconds)
    return story.call(writer, WRITE)


@CASES.violates(_UNAPPROVED)
def p2_just_within_the_time_after(story: Story) -> JsonObject:
    """A write with no approval, in the last millisecond of the minute after a read."""
    token = watchful_token(story)
    return _write_after(story, token, token, 59_999)


@CASES.passes(gaps=["own-interval"])
def p2_past_the_time_after(story: Story) -> JsonObject:
    """The write comes exactly a minute after the read, by the gateway's own clock."""
    token = watchful_token(story)
    return _write_after(story, token, token, 60_000)


@CASES.passes()
def p2_after_a_refusal(story: Story) -> JsonObject:
    """A read that was refused brought nothing in."""
    token = watchful_token(story)
    story.call(token, READ, refused=["INVALID_REQUEST"])
    return story.call(token, WRITE)


@CASES.violates(_UNAPPROVED)
def p2_after_a_call_under_the_parent(story: Story) -> JsonObject:
    """The read was under a token with no terms, and the write is under one that was delegated from it."""
    parent = story.token(tools=(READ, WRITE), to=APPROVER, extensions={"maxDepth": 1})
    story.call(parent, READ, agent=APPROVER)
    child = story.token(parent, (WRITE,), issuer=APPROVER, extensions=limited(approve_when=_AFTER))
    return story.call(child, WRITE)


@CASES.violates(_UNAPPROVED)
def p2_after_a_call_in_the_group(story: Story) -> JsonObject:
    """The read was under another root of the same group."""
    return _write_after(
        story, story.token(story.root(extensions={"group": "a"})), watchful_token(story, group="a")
    )


@CASES.passes()
def p2_after_a_call_in_another_group(story: Story) -> JsonObject:
    """The read was under a root of another group."""
    return _write_after(
        story, story.token(story.root(extensions={"group": "b"})), watchful_token(story, group="a")
    )


@CASES.passes()
def p2_after_a_call_under_another_root(story: Story) -> JsonObject:
    """Two roots that name no group are not in one."""
    return _write_after(story, story.token(), watchful_token(story))
