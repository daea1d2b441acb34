#!/bin/sh
# Installs Claude Code, Codex and Gemini CLI into .interop, at the versions in agents/package.json. Safe to run again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
interop=$(cd "$here/../.." && pwd)/.interop
mkdir -p "$interop/agents"

sh "$here/setup-mcp.sh" # For Node.
PATH=$interop/node/bin:$PATH
if ! cmp -s "$here/agents/package.json" "$interop/agents/installed.json"; then
    cp "$here/agents/package.json" "$interop/agents/package.json"
    (cd "$interop/agents" && npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error)
    cp "$here/agents/package.json" "$interop/agents/installed.json"
fi
