#!/bin/sh
# Builds the litewitness that litewitness/go.mod pins, which needs Go 1.24. It keeps its key in an ssh-agent.
set -eu

sh "$(dirname "$0")/setup-hosts.sh" # For ssh-agent.
cd "$(dirname "$0")/litewitness"
go build -buildvcs=false -o ../../../.interop/litewitness/ tool
