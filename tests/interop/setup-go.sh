#!/bin/sh
# Installs Go from Debian if there is none on the path, and fetches the modules that go/go.sum pins.
set -eu

if ! command -v go >/dev/null; then
    if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends golang-go ca-certificates
fi
cd "$(dirname "$0")/go"
go mod download
