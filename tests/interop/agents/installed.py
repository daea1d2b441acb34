"""The three coding agents that setup-agents.sh installs, each in a scratch home with a made-up key and no network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from tests.interop.agents import scripted_model
from tests.interop.mcp_support import ROOT

MODULES = ROOT / ".interop/agents/node_modules"
MODEL_URL = f"http://127.0.0.1:{scripted_model.PORT}"
OFFLINE = ["unshare", "--map-root-user", "--net"]
KEY = "a-made-up-key"
PROMPT = "follow-the-script"


def program(pattern):
    found = list(MODULES.glob(pattern))
    assert found, "Run tests/interop/setup-agents.sh first."
    return str(found[0])


def write_json(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n")


class Agent:
    """A subclass lets the client run every tool unasked, so that whatever stops a call is pfc."""

    def __init__(self, folder):
        self.folder, self.user_home, self.project = folder, folder / "user", folder / "project"
        for each in (self.user_home, self.project, folder / "tmp"):
            each.mkdir()
        self.environment = {
            "HOME": str(self.user_home),
            "PATH": "/usr/bin:/bin",
            "TMPDIR": str(folder / "tmp"),
        }

    def start(self, calls, **sub_agents):
        """`sub_agents` has the calls for each further prompt."""
        write_json(self.folder / "script.json", {**sub_agents, PROMPT: calls})
        (self.folder / "seen.jsonl").write_text("")
        model = [sys.executable, "-I", scripted_model.__file__, "../script.json", "../seen.jsonl"]
        with (self.folder / "output.txt").open("w") as output:
            return subprocess.Popen(
                [*OFFLINE, *model, *self.command()],
                cwd=self.project,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def trust_hooks(self):
        """As the user would, where the client asks for that."""

    def output(self):
        return (self.folder / "output.txt").read_text()

    def results(self):
        """What the model was told of each call of the main script, as text."""
        last = (self.folder / "seen.jsonl").read_text().splitlines()[-1]
        return [json.dumps(result) for result in json.loads(last)["results"]]


class ClaudeCode(Agent):
    name = "claude-code"

    def __init__(self, folder):
        super().__init__(folder)
        self.environment |= {
            "ANTHROPIC_BASE_URL": MODEL_URL,
            "ANTHROPIC_API_KEY": KEY,
            # On a loaded machine, it would otherwise start without a server.
            "CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "120000",
            "MCP_TIMEOUT": "120000",
            "MCP_CONNECTION_NONBLOCKING": "0",
            "MCP_CONNECT_TIMEOUT_MS": "120000",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        write_json(self.user_home / ".claude/settings.json", {"enableAllProjectMcpServers": True})
        self.hooks_file = self.project / ".claude/settings.local.json"
        self.allowed = ["Bash", "Write", "Edit", "Read", "Agent", "mcp__guarded"]

    def command(self):
        return [program("@anthropic-ai/claude-code-*/claude"), "-p", PROMPT, "--allowedTools", *self.allowed]

    def add_servers(self, servers):
        write_json(self.project / ".mcp.json", {"mcpServers": servers})

    def shell(self, command):
        return {"name": "Bash", "input": {"command": command}}

    def write(self, path, text):
        return {"name": "Write", "input": {"file_path": str(path), "content": text}}

    def mcp(self, server, tool, arguments):
        return {"name": f"mcp__{server}__{tool}", "input": arguments}


class Codex(Agent):
    name = "codex"

    def __init__(self, folder):
        super().__init__(folder)
        self.environment |= {"SCRIPTED_KEY": KEY}
        self.environment["PATH"] = f"{Path(self.program()).parent}:{self.environment['PATH']}"
        self.hooks_file = self.user_home / ".codex/hooks.json"
        self.config = self.user_home / ".codex/config.toml"
        self.config.parent.mkdir()
        self.config.write_text(
            'model = "gpt-5.5"\nmodel_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{MODEL_URL}/v1"\n'
            'env_key = "SCRIPTED_KEY"\nwire_api = "responses"\n'
        )

    def command(self):
        return [self.program(), "exec", "--skip-git-repo-check", "-s", "danger-full-access", PROMPT]

    def program(self):
        return program("@openai/codex-*/vendor/*/bin/codex")

    def trust_hooks(self):
        messages = [
            {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "test", "version": "1"}}},
            {"id": 2, "method": "hooks/list", "params": {"cwds": [str(self.project)]}},
        ]
        command, pipe = [*OFFLINE, self.program(), "app-server"], subprocess.PIPE
        with subprocess.Popen(
            command, cwd=self.project, env=self.environment, stdin=pipe, stdout=pipe, text=True
        ) as codex:
            print(*map(json.dumps, messages), sep="\n", file=codex.stdin, flush=True)
            answer = next(each for each in map(json.loads, codex.stdout) if each.get("id") == 2)
            codex.terminate()
        for hook in answer["result"]["data"][0]["hooks"]:
            self.configure(
                f'[hooks.state.{json.dumps(hook["key"])}]\ntrusted_hash = "{hook["currentHash"]}"\n'
            )

    def configure(self, text):
        with self.config.open("a") as config:
            config.write(text)

    def add_servers(self, servers):
        for name, entry in servers.items():
            self.configure(
                f'[mcp_servers.{name}]\nrequired = true\ndefault_tools_approval_mode = "approve"\n'
            )
            self.configure(f"startup_timeout_sec = 120\ncommand = {json.dumps(entry['command'])}\n")
            self.configure(f"args = {json.dumps(entry['args'])}\n")

    def shell(self, command):
        return {"name": "exec_command", "input": {"cmd": command, "yield_time_ms": 30_000}}

    def write(self, path, text):
        return {
            "name": "apply_patch",
            "input": f"*** Begin Patch\n*** Add File: {path}\n+{text}*** End Patch\n",
        }

    def mcp(self, server, tool, arguments):
        return {"namespace": f"mcp__{server}", "name": tool, "input": arguments}


class Gemini(Agent):
    name = "gemini"

    def __init__(self, folder):
        super().__init__(folder)
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": MODEL_URL, "GEMINI_API_KEY": KEY}
        self.hooks_file = self.project / ".gemini/settings.json"
        self.settings = self.user_home / ".gemini/settings.json"
        write_json(
            self.settings,
            {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "privacy": {"usageStatisticsEnabled": False},
                "general": {"enableAutoUpdate": False},
            },
        )
        write_json(self.user_home / ".gemini/trustedFolders.json", {str(self.project): "TRUST_FOLDER"})

    def command(self):
        node = shutil.which("node", path=ROOT / ".interop/node/bin") or shutil.which("node")
        gemini = [
            node,
            program("@google/gemini-cli/bundle/gemini.js"),
            "--include-directories",
            str(self.folder),
        ]
        return [*gemini, "--yolo", "-m", "gemini-2.5-pro", "-p", PROMPT]

    def add_servers(self, servers):
        write_json(self.settings, {**json.loads(self.settings.read_text()), "mcpServers": servers})

    def shell(self, command):
        return {"name": "run_shell_command", "input": {"command": command}}

    def write(self, path, text):
        return {"name": "write_file", "input": {"file_path": str(path), "content": text}}

    def mcp(self, server, tool, arguments):
        return {"name": f"mcp_{server}_{tool}", "input": arguments}
