"""A person who signs with an SSH key, by running `ssh-keygen -Y sign` as git does.

So agents, passphrases and security keys work as they do for ssh, and pfc never reads a private key.
"""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from pfc.errors import InputError, KeyFileError
from pfc.format.consents import SSH_NAMESPACE, Consent
from pfc.format.credentials import SSH_CURVES, Credential
from pfc.format.text import quoted
from pfc.format.wire import describe
from pfc.inputs import read_document
from pfc.signing.consents import Proposal

_MAX_KEY_FILE_BYTES = 16 * 1024


@dataclass(frozen=True)
class SshPerson:
    """`key` is a private key's file, or its `.pub` with the key in ssh-agent. Without it, the agent is asked."""

    name: str
    key: str | os.PathLike[str] | None = None

    def consent(self, proposal: Proposal) -> Consent:
        from pfc.format.consent_signatures import signature_fault

        credentials = [each for each in proposal.credentials if each.kind == "ssh"]
        if not credentials:
            raise InputError(f"{quoted(self.name)} has no SSH key that may sign this. See `pfc person list`.")
        message = proposal.statement.message
        signature = _sign(Path(self.key), message) if self.key else _sign_in_agent(credentials, message)
        for credential in credentials:
            fields = {"statement": proposal.statement, "credentialId": credential.id, "signature": signature}
            consent = Consent.model_validate(fields)
            if signature_fault(consent, credential) is None:
                return consent
        raise KeyFileError(
            f"{self.key} is not a key with which {quoted(self.name)} may sign this. See `pfc person list`."
        )

    def own_credentials(self) -> list[Credential]:
        """The keys at hand that could be enrolled, for where no ledger says which are."""
        if self.key is None:
            listed = _run(["ssh-add", "-L"], quiet=True).stdout
        elif (public := Path(f"{str(self.key).removesuffix('.pub')}.pub")).exists():
            return [read_public_key(public)]
        else:
            listed = _run(["ssh-keygen", "-y", "-f", str(Path(self.key).absolute())]).stdout
        keys = (line.split()[:2] for line in listed.decode(errors="replace").splitlines())
        return [
            Credential.model_validate({"kind": "ssh", "publicKey": " ".join(key)})
            for key in keys
            if key and key[0] in SSH_CURVES
        ]


def read_public_key(path: Path) -> Credential:
    """A `.pub` file. Its comment is left out, since the ledger is shown to others."""
    text = read_document(path, _MAX_KEY_FILE_BYTES).decode("utf-8-sig", errors="replace")
    if "PRIVATE KEY" in text:
        raise InputError(f"{path} is a private key. Name the public one, which ends in .pub.")
    lines = [line.split() for line in text.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    if len(lines) != 1 or lines[0][0] not in SSH_CURVES:
        raise InputError(
            f"{path} does not hold one SSH public key of Ed25519 or ECDSA P-256. "
            "`ssh-keygen -t ed25519` makes one."
        )
    try:
        return Credential.model_validate({"kind": "ssh", "publicKey": " ".join(lines[0][:2])})
    except ValidationError as error:
        raise InputError(f"{path} is not an SSH public key: {describe(error)}.") from error


def _sign_in_agent(credentials: list[Credential], message: bytes) -> str:
    held = _run(["ssh-add", "-L"], quiet=True).stdout.decode(errors="replace")
    for credential in credentials:
        if credential.public_key in held:
            with tempfile.TemporaryDirectory() as folder:
                public = Path(folder, "key.pub")
                public.write_text(credential.public_key + "\n")
                return _sign(public, message)
    raise KeyFileError("ssh-agent holds none of this person's keys. Name the key's file with --key.")


def _sign(key: Path, message: bytes) -> str:
    """The base64 of the SSHSIG blob. ssh-keygen keeps the terminal, to ask for a passphrase or a touch."""
    if not key.exists():
        raise KeyFileError(f"There is no SSH key at {key}.")
    with tempfile.TemporaryDirectory() as folder:
        statement = Path(folder, "statement")
        statement.write_bytes(message)
        options = ["-q", "-Y", "sign", "-n", SSH_NAMESPACE, "-f", str(key.absolute())]
        if _run(["ssh-keygen", *options, str(statement)]).returncode:
            raise KeyFileError(f"ssh-keygen could not sign with {key}.")
        armoured = statement.with_suffix(".sig").read_text()
    return "".join(line for line in armoured.splitlines() if not line.startswith("-----"))


def _run(command: list[str], *, quiet: bool = False) -> subprocess.CompletedProcess[bytes]:
    errors = subprocess.DEVNULL if quiet else None
    try:
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=errors, check=False)
    except FileNotFoundError as error:
        raise KeyFileError(
            f"Signing with an SSH key needs {command[0]}. Install OpenSSH's client."
        ) from error
