"""Granting under a private policy: the one place where grants and policies meet.

The ledger gets the commitment alone. The policy's secret is on disk before the root that needs it is signed.
"""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.commitments import PRIVATE_TARGET
from pfc.format.grants import HumanAuthReceipt
from pfc.format.keys import Signer
from pfc.format.scope import text_fault
from pfc.format.terms.models import Terms
from pfc.format.text import quoted
from pfc.grants.issuing import issue_root
from pfc.grants.spec import GrantSpec
from pfc.ledger.ledger import Ledger
from pfc.policy.rules import Policy, load_policy
from pfc.policy.store import PolicyStore
from pfc.signing.consents import Person
from pfc.signing.governance import active_keys
from pfc.signing.keyring import APPROVER
from pfc.verify.rules.policies import terms_fault


def issue_private_root(
    ledger: Ledger,
    governance: Signer,
    policy: Policy,
    folder: Path,
    *,
    agent: str,
    ttl: timedelta,
    granted_by: str,
    approver: str = APPROVER,
    max_tokens: int | None = 1,
    terms: Terms | None = None,
    depth: int | None = None,
    person: Person | None = None,
    recipient: JsonObject | None = None,
) -> HumanAuthReceipt:
    """As `issue_root`, with a policy in place of tools. Its secret goes to `folder`, a home's `policies_path`.

    `approver` owns the key that approves its calls. Of `terms`, only budgets on the number of calls can apply.
    """
    if fault := terms_fault(terms or Terms()):
        raise InputError(f"Under a private policy, {fault}.")
    with ledger.transaction() as view:
        keys = active_keys(view.state, approver, view.now())
    if not keys:
        raise InputError(f"The approver {quoted(approver)} has no active key. See `pfc key register`.")
    return issue_root(
        ledger,
        governance,
        agent=agent,
        tools=[PRIVATE_TARGET],
        ttl=ttl,
        granted_by=granted_by,
        max_tokens=max_tokens,
        terms=terms,
        depth=depth,
        extensions={"privatePolicy": PolicyStore(folder).commit(policy, keys[-1])},
        person=person,
        recipient=recipient,
    )


def private_issuer(
    path: Path, folder: Path, spec: GrantSpec, caller: str | None, warn: Callable[[str], None]
) -> Callable[..., HumanAuthReceipt]:
    """Check a policy file against the rest of a grant. The result takes what `issue_root` does, but for tools."""
    if len(spec.approvers) > 1 or spec.quorum:
        raise InputError("A private policy has one approver, and no quorum.")
    if spec.group is not None:
        raise InputError("A private policy hides which tool is called, so `after` cannot see it in a group.")
    if caller is not None and (fault := text_fault(caller, "caller's name")):
        raise InputError(f"Cannot use --caller: {fault}.")
    approver = (*spec.approvers, APPROVER)[0]
    if approver == spec.delegatee and not spec.depth:
        raise InputError(f"{quoted(approver)} executes the calls, so it cannot approve them.")
    policy, agent = load_policy(path), caller or spec.delegatee
    for warning in policy.warnings():
        warn(warning)
    if idle := [str(n) for n, rule in enumerate(policy.rules, 1) if rule.agent not in (None, agent)]:
        warn(
            f"The caller is {quoted(agent)}, so rule {', '.join(idle)} will allow nothing. "
            "To name the caller, use --caller."
        )
    return partial(issue_private_root, policy=policy, folder=folder, approver=approver)
