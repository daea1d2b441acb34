#!/bin/sh
# Builds the litewitness that litewitness/go.mod pins, which needs Go 1.24. It keeps its key in an ssh-agent.
set -eu

if ! command -v ssh-agent >/dev/null; then
    if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends openssh-client
fi
cd "$(dirname "$0")/litewitness"
go build -buildvcs=false -o ../../../.interop/litewitness/ tool
