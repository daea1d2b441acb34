#!/bin/sh
# Installs what makes two hosts out of network namespaces, and OpenSSH's client, unless they are there.
set -eu

PATH="$PATH:/usr/sbin:/sbin"
missing=
for program in ip unshare nsenter mount ssh-keygen ssh-agent; do
    command -v "$program" >/dev/null || missing=yes
done
[ -n "$missing" ] || exit 0
if [ "$(id -u)" -eq 0 ]; then as_root=; else as_root=sudo; fi
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends iproute2 mount openssh-client util-linux
