"""Two hosts, as network namespaces that one cable joins and that reach nothing else. They need no privilege."""

import base64
import hashlib
import os
import shlex
import subprocess
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

SERVER_NAME, SERVER_IP, VISITOR_IP = "approvals.example.test", "192.0.2.1", "192.0.2.2"


class Host(NamedTuple):
    pid: int

    def command(self, *words):
        spaces = ("--user", "--net", "--mount", "--preserve-credentials")
        return ["nsenter", f"--target={self.pid}", *spaces, *map(str, words)]

    def shell(self, script):
        environment = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
        subprocess.run(self.command("sh", "-ec", script), env=environment, check=True)


@contextmanager
def _host(unshare):
    """It lasts until its input closes."""
    command = [*unshare, "--net", "--mount", "sh", "-c", "echo up; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline(), "This test needs user and network namespaces."
        yield Host(keeper.pid)


@contextmanager
def two_hosts(folder, hidden):
    """The server and a visitor, who knows the server by name and for whom the folder `hidden` is empty."""
    names = folder / "hosts"
    names.write_text(f"127.0.0.1 localhost\n{SERVER_IP} {SERVER_NAME}\n")
    with ExitStack() as stack:
        server = stack.enter_context(_host(["unshare", "--user", "--map-root-user"]))
        visitor = stack.enter_context(_host(server.command("unshare")))
        server.shell(f"ip link add cable type veth peer name cable netns {visitor.pid}")
        for host, address in ((server, SERVER_IP), (visitor, VISITOR_IP)):
            host.shell(f"ip address add {address}/24 dev cable; ip link set cable up; ip link set lo up")
        visitor.shell(f"mount --bind {shlex.quote(str(names))} /etc/hosts")
        visitor.shell(f"mount -t tmpfs none {shlex.quote(str(hidden))}")
        yield server, visitor


def make_certificate(folder):
    """Self-signed, for the server's name. Returns its file, its key's file, and the pin that Chromium takes."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, SERVER_NAME)])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(SERVER_NAME)]), critical=False)
    pem, certificate, key_file = serialization.Encoding.PEM, folder / "cert.pem", folder / "key.pem"
    certificate.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem))
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    public = key.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    return certificate, key_file, base64.b64encode(hashlib.sha256(public).digest()).decode()
