#!/bin/sh
# Installs Debian's OpenSSH client, unless it is there. The tests make keys and an agent of their own.
set -eu

if command -v ssh-keygen >/dev/null && command -v ssh-agent >/dev/null; then
    exit 0
fi
if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends openssh-client
