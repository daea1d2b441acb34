#!/bin/sh
# Installs the second verifier's libraries and tools into verifier/node_modules. Safe to run again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)

sh "$here/setup-mcp.sh" # For Node.
PATH=$root/.interop/node/bin:$PATH
cd "$root/verifier"
if ! cmp -s package.json node_modules/installed.json; then
    npm install --no-package-lock --no-audit --no-fund --ignore-scripts --loglevel=error
    cp package.json node_modules/installed.json
fi
