"""What a scenario is, and what it has to work with."""

import inspect
import shutil
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple

from pfc.format.codes import RefusedError
from pfc.format.grants import DelegationToken
from pfc.format.keys import GOVERNANCE
from pfc.grants.issuing import issue_root, issue_token
from pfc.home import GATEWAY, ORCHESTRATOR, Home

ALLOWED = "allowed"


class Step(NamedTuple):
    what: str
    observed: object
    expected: object

    @property
    def as_expected(self) -> bool:
        return self.observed == self.expected


@dataclass
class Stage:
    """`home` is shared by all scenarios, and its ledger must stay sound. `scratch` is deleted afterwards."""

    home: Home
    scratch: Path
    steps: list[Step] = field(default_factory=list)

    def expect(self, what: str, observed: object, expected: object) -> None:
        self.steps.append(Step(what, observed, expected))

    def grant(self, *tools: str, **token_options: Any) -> DelegationToken:
        """A root for these tools, and a token under it to the gateway."""
        with self.home.ledger() as ledger:
            root = issue_root(
                ledger,
                self.home.key(GOVERNANCE),
                agent=ORCHESTRATOR,
                tools=tools,
                ttl=timedelta(hours=8),
                granted_by="human:demo",
            )
            orchestrator = self.home.key(ORCHESTRATOR)
            return issue_token(ledger, orchestrator, root.receipt_id, delegatee=GATEWAY, **token_options)

    def copy_of_home(self) -> Home:
        """A home to damage."""
        return Home(shutil.copytree(self.home.path, self.scratch / "home"))

    def exhibit(self, name: str) -> Path:
        """Where to put a file that the user may want to look at afterwards."""
        folder = self.home.path / "exhibits"
        folder.mkdir(exist_ok=True)
        return folder / name


def decision(action: Callable[..., object], *args: Any, **kwargs: Any) -> str:
    """Do it, and give ALLOWED or the codes of its refusal."""
    try:
        action(*args, **kwargs)
    except RefusedError as refusal:
        return ", ".join(refusal.codes)
    return ALLOWED


# Its docstring is a title, a blank line, and what happens.
Scenario = Callable[[Stage], None]


class Outcome(NamedTuple):
    title: str
    description: str
    steps: list[Step]

    @property
    def as_expected(self) -> bool:
        return bool(self.steps) and all(step.as_expected for step in self.steps)


def play(scenario: Scenario, stage: Stage) -> Outcome:
    title, _, description = (inspect.getdoc(scenario) or scenario.__name__).partition("\n\n")
    scenario(stage)
    return Outcome(title.removesuffix("."), " ".join(description.split()), stage.steps)
