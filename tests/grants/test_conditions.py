"""`runs`, `not`, `--approve-unless` and `after`, from their text to the gateway and the audit."""

import pytest

import pfc

ASKS, OUTSIDE = "APPROVAL_REQUIRED", "CONSTRAINT_VIOLATED"
AFTER = "t:b after t:a within 1h"

# A constraint on `x`, the values that pass it, and those that do not.
EXCLUSIONS = [
    (
        "not under /repo/.git, /repo/café",
        [
            "/repo/a",
            "/repo/.github/x",
            "/repo",
            "/repo/src/.git",
            "/repo/日本語",
            "/repo/app/[id]/a",
            "/a/$b",
        ],
        [
            *("/repo/.git", "/repo/.git/a", "/repo/./.git/", "/repo//.git", "/REPO/.GIT/a", "/repo/.git./a"),
            *(
                "/repo/.git /a",
                "/repo/.git:x/a",
                "/repo/.git;x/a",
                "/repo/%2egit",
                "/repo%2f.git",
                "/repo/GIT~1",
            ),
            *("/repo/.g\u200cit", "/repo/.\uff47it", "/repo/cafe\u0301/a", "/repo/CAFÉ", "/repo/.g''it"),
            *("/repo/a/../.git", "/repo/.gi*", "/repo/.gi[t]", "/repo/$a", "/repo/{.git}", "/repo\\.git"),
            *(".git/a", "a", "~/a", "//repo/.git", "file:///repo/.git", "C:/a", "", "/a\U0001fae8", 5, None),
        ],
    ),
    ("not under C:/repo/.git", ["C:\\repo\\a", "D:/repo/.git"], ["c:\\REPO\\.git\\a", "/repo/a"]),
    (
        "not glob **/.env, /srv/keys/**",
        ["/a/.envrc", "/a/.env/b", "/srv/keys2"],
        [
            "/a/.env",
            "/a/.ENV.",
            "/a/.env/",
            "/a/.env/.",
            "/a/.en[v]",
            "/srv/keys",
            "/srv//keys/a",
            ".env",
            "a",
        ],
    ),
    ("not glob release/*", ["main", "a/release/1"], ["release/1", "./Release/1", "/release/1"]),
    (
        "not in main, dev",
        ["main2", ""],
        ["main", "MAIN", " dev ", "ma\u200bin", "%6dain", "a\n", 5, ["main"]],
    ),
    ("not equals 0", [1, -0.5], [0, 0.0, "0", "1", False, None]),
    ("not equals true", [False], [True, 0, "false"]),
    (
        "not host example.com, *.example.org",
        ["https://www.example.com", "https://example.org/example.com"],
        [
            *("https://EXAMPLE.com:8443/a", "http://a.b.example.org", "https://example.com./", "example.net"),
            *("https://a@example.com", "http://192.0.2.1", "http://0xc0000201", "http://[2001:db8::1]"),
        ],
    ),
    ("not domain example.com", ["a@example.org"], ["a@Example.com", "a@example.org, b@example.com", "a"]),
]


@pytest.mark.parametrize(("test", "passing", "failing"), EXCLUSIONS)
def test_not_passes_only_what_is_shown_to_be_outside(test, passing, failing):
    (constraint,) = pfc.parse_terms(args=[f"x {test}"]).constraints
    assert [value for value in (*passing, *failing) if constraint.fault({"x": value}) is None] == passing
    assert constraint.fault({}) == "the argument is missing"
    assert pfc.parse_terms(args=[str(constraint)]).constraints == (constraint,)


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("args", "x not runs git push ...", "`not` goes with"),
        ("args", "x not <= 5", "`not` goes with"),
        ("args", "x not under .git", "starts at the root"),
        ("args", "x not host example.com:8080", "no port"),
        ("args", "x not in main, 5", "one type"),
        ("args", "x runs ls; rm x", "one plain command"),
        ("args", "x runs", "one plain command"),
        ("approve_unless", "t:a", "FIELD TEST VALUE"),
        ("approve_when", "t:b after t:a", "after web:fetch within"),
        ("approve_when", "t:b after t:* within 1h", "one tool"),
        ("approve_when", "t:b after t:a#read within 1h", "one tool"),
        ("approve_when", "t:b after t:a within soon", "soon"),
    ],
)
def test_text_that_would_limit_nothing_is_an_error(option, text, cause):
    with pytest.raises(pfc.InputError, match=cause):
        pfc.parse_terms(**{option: [text]})


def test_fields_named_as_the_new_words_are_still_fields():
    terms = pfc.parse_terms(args=["not equals 1", "runs <= 5", "only runs"], approve_when=["after > 5"])
    assert [term.field for term in terms.listed()] == [("not",), ("runs",), (), ("after",)]


def test_a_grant_allows_asks_and_refuses(bench, limited, desk):
    token = limited(args=["t:a x runs git ..., ls ..."], approve_unless=["t:a x runs git status, ls ..."])
    assert bench.send(token, {"x": "git status && ls -l"}) == "ran"
    assert bench.send(token, {"x": "ls $(rm x)"}).startswith(OUTSIDE)
    assert bench.send(token, {"x": "rm x"}, tool="b") == "ran"
    assert bench.send(token, {"x": "git push"}) == ASKS
    (request,) = desk.pending()
    desk.approve(request.request_id)
    assert [bench.send(token, {"x": "git push"}) for _ in range(2)] == ["ran", ASKS]
    assert "unseen-exemption" in {gap.id for gap in bench.audit(disclosed=False).gaps}
    assert "unseen-exemption" not in {gap.id for gap in bench.audit().gaps}


def test_each_exemption_must_hold(bench, limited):
    token = limited(approve_unless=["t:a x equals 1", "t:a x equals true", "t:b x in [1], [2]"])
    assert [bench.send(token, {"x": x}) for x in (1, True)] == [ASKS, ASKS]
    assert [bench.send(token, {"x": x}, tool="b") for x in ([2], [3])] == ["ran", ASKS]


def test_after_asks_for_as_long_as_it_says(bench, desk):
    token = bench.home.grant(["t:a", "t:b"], approve_when=[AFTER]).token_id
    assert [bench.send(token, tool=tool) for tool in "baab"] == ["ran", "ran", "ran", ASKS]
    desk.approve(desk.pending()[0].request_id)
    assert [bench.send(token, tool="b") for _ in range(2)] == ["ran", ASKS]
    bench.clock.wait(3599)
    assert bench.send(token, tool="b") == ASKS
    bench.clock.wait(1)
    assert bench.send(token, tool="b") == "ran"


def test_after_sees_the_whole_group_and_no_other(bench):
    reader = bench.home.grant(["t:a"], group="agent")
    assert reader.to_json()["group"] == "agent"
    assert bench.send(reader.token_id) == "ran"
    same = bench.home.grant(["t:b"], approve_when=[AFTER], group="agent").token_id
    warnings = []
    other = bench.home.grant(["t:b"], approve_when=[AFTER], group="other", warn=warnings.append).token_id
    assert [bench.send(token, tool="b") for token in (same, other)] == [ASKS, "ran"]
    assert len(warnings) == 1
    assert "t:a" in warnings[0]


def test_bundles_of_after_say_what_they_cannot_show(bench):
    token = bench.home.grant(["t:a", "t:b"], approve_when=[AFTER]).token_id
    verdicts = []
    for tool in "bab":
        bench.send(token, tool=tool)
        verdicts.append(pfc.verify_bundle(bench.home.export(bench.last.receipt_id), bench.home.trust()))
    assert not any(verdict.violation for verdict in verdicts)
    assert ["unseen-precedent" in {gap.id for gap in each.gaps} for each in verdicts] == [True, False, False]


def test_after_a_tool_that_nobody_could_call_is_warned_of(home):
    warnings = []
    home.grant(["t:a", "t:b"], name="top", depth=1, approve_when=[AFTER], warn=warnings.append)
    home.delegate("top", ["t:b"], warn=warnings.append)
    assert warnings == []
    home.grant(["t:b"], name="alone", depth=1, approve_when=[AFTER], warn=warnings.append)
    home.delegate("alone", warn=warnings.append)
    home.amend("top", drop_tools=["t:a"], warn=warnings.append)
    assert ["'t:a' is not granted" in each for each in warnings] == [True] * 3
    with pytest.raises(pfc.InputError, match="group"):
        home.delegate("top", group="other")


def test_delegation_only_narrows(bench):
    home = bench.home
    terms = {"args": ["t:a p not under /a"], "approve_unless": ["t:a x runs ls ..."], "approve_when": [AFTER]}
    top = home.grant(["t:a", "t:b"], depth=1, **terms).token_id
    for wider in (
        {"approve_unless": ["t:a x runs ls ..., rm"]},
        {"approve_when": ["t:b after t:a within 1m"]},
    ):
        with pytest.raises(pfc.RefusedError, match="SCOPE_EXCEEDS_PARENT"):
            home.delegate(top, **wider)

    child = home.delegate(top, ["t:a"], args=["p not under /b"], approve_unless=["x runs ls"]).token_id
    sent = [("/a", "ls"), ("/b", "ls"), ("/c", "ls -l"), ("/c", "ls")]
    assert [bench.send(child, {"p": p, "x": x}) for p, x in sent] == [OUTSIDE, OUTSIDE, ASKS, "ran"]
    assert bench.send(home.delegate(top, ["t:b"]).token_id, tool="b") == ASKS


def test_flags_and_grant_files_say_the_same(home, cli, tmp_path):
    unless = "t:a x runs git status, ls ..."
    file = tmp_path / "grant.toml"
    file.write_text(f'group = "g"\napprove-unless = ["{unless}"]\napprove-when = ["{AFTER}"]\n')
    for options in (["--file", file], ["--group", "g", "--approve-unless", unless, "--approve-when", AFTER]):
        signed = cli("grant", "--tool", "t:a", "--tool", "t:b", *options, "--json").json
        assert signed["group"] == "g"
        assert signed["approvals"] == [
            "t:b after t:a within 1h needs approval by approver",
            "t:a needs approval by approver unless x runs git status, ls ...",
        ]
