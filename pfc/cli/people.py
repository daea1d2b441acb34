"""`pfc person`, and the options by which any command is signed as a person."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from pfc.cli.common import (
    HomeOption,
    JsonOption,
    ReasonOption,
    YesOption,
    confirm,
    emit_json,
    open_home,
    say,
    warn,
)
from pfc.cli.evidence import CheckpointOption, hand_over
from pfc.cli.page import needing_http, show_link
from pfc.errors import InputError

if TYPE_CHECKING:
    from pfc.format.consents import Consent
    from pfc.format.credentials import Credential
    from pfc.home import Home
    from pfc.signing.consents import Person, Proposal

app = typer.Typer(
    no_args_is_help=True, help="Enrol people, and require one for all authority.", rich_markup_mode=None
)

AsPersonOption = Annotated[str | None, typer.Option("--as", metavar="NAME", help="The person who consents.")]
MustBePersonOption = Annotated[str, typer.Option("--as", metavar="NAME", help="The person who consents.")]
PersonKeyOption = Annotated[
    Path | None,
    typer.Option(
        "--key",
        metavar="FILE",
        help="With --as, their SSH private key, or its .pub if the key is in ssh-agent. "
        "Without, the private key to sign with, if it is not in the home folder.",
    ),
]
GovernanceKeyOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="With --as, the governance key, if it is not in the home folder."),
]
# For a command that asks nothing, so that a script may give every signing command the same options.
AlwaysYesOption = Annotated[bool, typer.Option("--yes", "-y", hidden=True)]


class Signing(NamedTuple):
    """Who consents, if anyone, and the file of the key that records."""

    person: "Person | None"
    key: Path | None


@dataclass(frozen=True)
class _AtHand:
    """A person signs by passkey if they have one and named no `key`, and otherwise with an SSH key."""

    home: "Home"
    name: str
    key: Path | None
    yes: bool

    def consent(self, proposal: "Proposal") -> "Consent":
        from pfc.people.ssh import SshPerson

        if self.key is None and any(each.kind == "passkey" for each in proposal.credentials):
            with needing_http("A passkey"):
                from pfc.page.passkeys import PasskeyPerson

            return PasskeyPerson(self.home, self.name, show_link).consent(
                proposal
            )  # The browser shows and asks.
        warn(f"For {self.name} to sign:")
        for line in proposal.lines:
            warn(f"  {line}")
        confirm("Sign this?", yes=self.yes)
        return SshPerson(self.name, self.key).consent(proposal)


def person_at_hand(home: "Home", name: str, key: Path | None, *, yes: bool = True) -> "Person":
    return _AtHand(home, name, key, yes)


def signing(
    home: "Home", name: str | None, key: Path | None, governance_key: Path | None, *, yes: bool = True
) -> Signing:
    if name is None and key and governance_key and key != governance_key:
        raise InputError("Without --as, --key and --governance-key name the same key, so give only one.")
    if name is None:
        return Signing(None, governance_key or key)
    return Signing(person_at_hand(home, name, key, yes=yes), governance_key)


@app.command()
def add(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A new person, or one who gets another key.")],
    ssh_key: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Their SSH public key: Ed25519 or ECDSA P-256, plain or sk-."),
    ] = None,
    passkey: Annotated[
        bool, typer.Option("--passkey", help="Print a link at which they make a passkey, and wait.")
    ] = False,
    admin: Annotated[bool, typer.Option("--admin", help="It may also change people and keys.")] = False,
    connectors: Annotated[
        list[str] | None,
        typer.Option("--connector", metavar="NAME", help="It may grant only this connector. Repeatable."),
    ] = None,
    approve_only: Annotated[bool, typer.Option("--approve-only", help="It may grant nothing.")] = False,
    signer: AsPersonOption = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """Enrol a person's credential. Adding the same one again changes its rights."""
    if passkey == (ssh_key is not None):
        raise InputError("Give either --ssh-key FILE.pub or --passkey.")
    if approve_only and connectors:
        raise InputError("--approve-only allows no connector, so leave out --connector.")
    folder = open_home(home)
    person, recorder = signing(folder, signer, key, governance_key, yes=yes)
    if person is None and not passkey:
        confirm(f"Enrol this credential for {name!r}?", yes=yes)
    granting = [] if approve_only else connectors or None
    credential: Credential | Path
    if ssh_key is None:
        with needing_http("A passkey"):
            from pfc.page.passkeys import new_passkey

        show = show_link if as_json else partial(show_link, write=say)
        credential = new_passkey(
            folder, name, show, admin=admin, connectors=granting, vouched=person is not None
        )
    else:
        credential = ssh_key
    credential_id = folder.add_person(
        name, credential, admin=admin, connectors=granting, person=person, key=recorder
    )
    if as_json:
        emit_json({"name": name, "credentialId": credential_id, "admin": admin})
    else:
        say(f"Enrolled {credential_id} for {name}{', as an admin' if admin else ''}", "green")


@app.command()
def remove(
    credential_id: Annotated[str, typer.Argument(metavar="CREDENTIAL_ID", help="From `pfc person list`.")],
    signer: MustBePersonOption,
    reason: ReasonOption = "",
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    output: CheckpointOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """End a credential for good, as its person or as an admin. The grants that it signed stand."""
    folder = open_home(home)
    person = person_at_hand(folder, signer, key, yes=yes)
    done = folder.remove_credential(credential_id, person=person, reason=reason, key=governance_key)
    if as_json:
        emit_json({"removed": done.id, "checkpoint": done.checkpoint})
    else:
        say(f"Removed {done.id}", "green")
    hand_over(folder, done, output, governance_key, as_json)


@app.command()
def require(
    signer: MustBePersonOption,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="A credential, key, root or token that is to end here. Repeatable."),
    ] = None,
    key: PersonKeyOption = None,
    governance_key: GovernanceKeyOption = None,
    yes: YesOption = False,
    home: HomeOption = None,
    as_json: JsonOption = False,
) -> None:
    """From here on, and for good, grants, approvals and new keys need a person. An admin signs what survives."""
    folder = open_home(home)
    person = person_at_hand(folder, signer, key, yes=yes)
    position = folder.require_person(person, without=without or (), key=governance_key)
    if as_json:
        emit_json({"sequenceNumber": position, "trust": str(folder.trust_path)})
    else:
        say(f"A person is required from entry {position}.", "green")
        say(
            f"{folder.trust_path} now pins that. Keep a copy where no agent can write, and give it to auditors."
        )
    if sum(each["admin"] for one in folder.people() for each in one["credentials"]) < 2:
        warn("Only one credential is an admin's. Enrol a second: losing them all means a new home.")


@app.command("list")
def list_people(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """List the people, and their credentials."""
    people = open_home(home).people()
    if as_json:
        emit_json(people)
        return
    for person in people:
        say(person["name"])
        for credential in person["credentials"]:
            say(f"  {credential['id']}  {credential['description']}")
    if not people:
        say("Nobody is enrolled. `pfc person add` enrols a person.")
