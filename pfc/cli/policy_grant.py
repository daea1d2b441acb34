"""What `pfc grant --policy` adds to `pfc grant`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from pfc.cli.common import warn
from pfc.errors import InputError
from pfc.format.grants import HumanAuthReceipt
from pfc.format.scope import text_fault
from pfc.format.text import quoted
from pfc.grants.spec import GrantSpec
from pfc.home import APPROVER, GATEWAY
from pfc.policy.grants import issue_private_root
from pfc.policy.rules import Policy, load_policy


@dataclass(frozen=True, repr=False)
class PrivateOptions:
    policy: Policy
    approver: str

    @classmethod
    def of(cls, path: Path, spec: GrantSpec, caller: str | None, *, names_a_server: bool) -> Self:
        """Whatever is wrong with them is found before anything is signed."""
        if spec.tools or names_a_server:
            raise InputError("With --policy the file names the tools, so leave out --tool and the server.")
        if len(spec.approvers) > 1 or spec.quorum:
            raise InputError("A private policy has one approver, and no quorum.")
        if caller is not None and (fault := text_fault(caller, "caller's name")):
            raise InputError(f"Cannot use --caller: {fault}.")
        approver, delegatee = (*spec.approvers, APPROVER)[0], spec.to or GATEWAY
        if approver == delegatee and not spec.depth:
            raise InputError(f"{quoted(approver)} executes the calls, so it cannot approve them.")
        policy, agent = load_policy(path), caller or delegatee
        for warning in policy.warnings():
            warn(warning)
        if idle := [str(n) for n, rule in enumerate(policy.rules, 1) if rule.agent not in (None, agent)]:
            warn(
                f"The caller is {quoted(agent)}, so rule {', '.join(idle)} will allow nothing. "
                "To name the caller, use --caller."
            )
        return cls(policy, approver)

    def issuer(self, folder: Path) -> Callable[..., HumanAuthReceipt]:
        """Takes what `issue_root` takes, but for the tools."""
        return partial(issue_private_root, policy=self.policy, folder=folder, approver=self.approver)
