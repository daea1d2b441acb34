#!/bin/sh
# Builds the accelerator into .interop/native, where pfc finds it only through PYTHONPATH. Safe to run again.
set -eu
root=$(cd "$(dirname "$0")/../.." && pwd)
target=$root/.interop/native

if ! command -v cargo >/dev/null; then
    echo "The accelerator needs Rust 1.88 or later, with cargo on the path." >&2
    exit 1
fi
wanted=$(cat "$root"/native/*.toml "$root/native/Cargo.lock" "$root"/native/src/* | cksum)$(python3 -V)
if [ "$(cat "$target/installed" 2>/dev/null)" != "$wanted" ]; then
    rm -rf "$target"
    python3 -m pip install --quiet --no-compile --target "$target" "$root/native"
    echo "$wanted" >"$target/installed"
fi
