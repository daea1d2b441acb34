"""Claude Code, Codex and Gemini CLI themselves start a wrapped URL entry, and fill in its variables."""

import sys

from tests.hooks.support import decisions
from tests.interop.agents import hosted_server
from tests.interop.agents.installed import ClaudeCode, Codex, write_json
from tests.interop.test_coding_agents import agent as agent
from tests.interop.test_coding_agents import as_the_user, running

URL = f"http://127.0.0.1:{hosted_server.PORT}/mcp"


def test_a_wrapped_url_is_reached_with_its_headers(agent, home):
    headers = {"Authorization": "Bearer ${WIKI_TOKEN}", "X-Team": "blue"}
    if isinstance(agent, Codex):
        agent.configure(f"""
            [mcp_servers.guarded]
            url = "{URL}"
            bearer_token_env_var = "WIKI_TOKEN"
            http_headers = {{ X-Team = "blue" }}
            required = true
            default_tools_approval_mode = "approve"
            startup_timeout_sec = 120
        """)
    elif isinstance(agent, ClaudeCode):
        entry = {"type": "http", "url": URL, "headers": headers}
        write_json(agent.user_home / ".claude.json", {"mcpServers": {"guarded": entry}})
    else:
        agent.add_servers({"guarded": {"type": "http", "url": URL, "headers": headers}})
    agent.environment["WIKI_TOKEN"] = hosted_server.KEY
    home.grant(tools=["guarded:team"], name="guarded")
    as_the_user(agent, home, f"pfc wrap {agent.name} guarded --yes")

    command = agent.command()
    agent.command = lambda: [sys.executable, "-I", hosted_server.__file__, *command]
    with running(agent, [agent.mcp("guarded", "team", {})]):
        pass
    assert "team blue" in agent.results()[-1], agent.output()
    assert decisions(home) == [("guarded:team", "PRE_EFFECT")]
