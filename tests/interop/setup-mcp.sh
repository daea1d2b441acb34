#!/bin/sh
# Installs Node 22, the reference MCP servers and the conformance suite into .interop. Safe to run again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
interop=$(cd "$here/../.." && pwd)/.interop
mkdir -p "$interop/mcp"

PATH=$interop/node/bin:$PATH
if ! node -e 'process.exit(parseInt(process.versions.node) >= 22 ? 0 : 1)' 2>/dev/null; then
    if ! command -v micromamba >/dev/null; then
        echo "The MCP interoperability tests need Node 22 or later, or micromamba to install it." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$interop/node" --channel conda-forge nodejs=22
    hash -r
fi

if ! cmp -s "$here/package.json" "$interop/mcp/installed.json"; then
    cp "$here/package.json" "$interop/mcp/package.json"
    (cd "$interop/mcp" && npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error)
    cp "$here/package.json" "$interop/mcp/installed.json"
fi
