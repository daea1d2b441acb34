#!/bin/sh
# Installs pfc and the agent frameworks into an environment of their own, in .interop. Safe to run again.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
root=$(cd "$here/../.." && pwd)
venv=$root/.interop/frameworks

wanted=$(cat "$here/frameworks.txt" "$root/pyproject.toml" | cksum)
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
    python3 -m venv --without-pip "$venv"
    python3 -m pip --python "$venv/bin/python" install --quiet --no-compile \
        --requirement "$here/frameworks.txt" --editable "$root"
    echo "$wanted" >"$venv/installed"
fi
