#!/bin/sh
# Installs Debian's Chromium and some fonts, unless a Chromium is on the PATH.
set -eu

if command -v chromium >/dev/null; then
    exit 0
fi
if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends chromium fonts-dejavu-core fonts-liberation
