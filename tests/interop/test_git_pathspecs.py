"""The real mcp-server-git hands each file name to git, which reads it as a pattern."""

import asyncio
import subprocess
import sys

from mcp import Client, StdioServerParameters

from tests.mcp.rig import PFC
from tests.mcp.sdk import refusal_codes

# Each name matches `*.md` or `docs/*.md` as text, and makes git stage a file that does not.
ESCAPES = {
    ":!x.md": ".env",
    ":^x.md": ".env",
    ":(exclude)x.md": ".env",
    "*.md": "private/plan.md",
    "docs/*.md": "docs/drafts/b.md",
    "docs/drafts?b.md": "docs/drafts/b.md",
    "docs/drafts[!a]b.md": "docs/drafts/b.md",
}
ORDINARY = ["read me.md", "docs/a.md"]


def test_no_name_that_passes_a_glob_stages_another_file(home, cli, tmp_path):
    repository = tmp_path / "repository"
    for name in (*ESCAPES.values(), *ORDINARY):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(name)

    def git(*words):
        return subprocess.run(
            ["git", "-C", repository, *words], check=True, capture_output=True, text=True
        ).stdout

    git("init")
    git("-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--allow-empty", "-m", "first")
    limit = "files.* glob *.md, docs/*.md"
    assert cli("grant", "--name", "notes", "--tool", "git:git_add", "--arg", limit).status == 0

    async def add_each(command, names):
        """For each name, the server's answer and what it staged."""
        environment, outcomes = {"HOME": str(tmp_path), "PFC_HOME": str(home.path)}, {}
        server = StdioServerParameters(command=command[0], args=command[1:], env=environment)
        async with Client(server, mode="legacy") as client:
            for name in names:
                answer = await client.call_tool("git_add", {"repo_path": str(repository), "files": [name]})
                outcomes[name] = answer, git("ls-files").splitlines()
                git("reset")
        return outcomes

    server = [sys.executable, "-m", "mcp_server_git"]
    unguarded = asyncio.run(add_each(server, ESCAPES))
    assert [name for name, (_, staged) in unguarded.items() if ESCAPES[name] not in staged] == []

    gateway = [*PFC, "gateway", "--token", "notes", "--connector", "git", "--", *server]
    guarded = asyncio.run(add_each(gateway, [*ESCAPES, *ORDINARY]))
    for name in ESCAPES:
        answer, staged = guarded[name]
        assert (refusal_codes(answer), staged) == (["CONSTRAINT_VIOLATED"], [])
    assert [guarded[name][1] for name in ORDINARY] == [[name] for name in ORDINARY]
