#!/bin/sh
# Installs Debian's Firefox, unless it is on the PATH.
set -eu

if command -v firefox-esr >/dev/null; then
    exit 0
fi
if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends firefox-esr
