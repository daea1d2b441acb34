"""Give AI agents limited authority, and prove afterwards what was done with it.

The names in `__all__` are the public API. Each is imported on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pfc.approvals.desk import ApprovalDesk as ApprovalDesk
    from pfc.approvals.requests import PendingRequest as PendingRequest
    from pfc.audit.files import verify_ledger as verify_ledger
    from pfc.audit.files import verify_receipt as verify_receipt
    from pfc.errors import GatewayClosedError as GatewayClosedError
    from pfc.errors import InputError as InputError
    from pfc.errors import KeyFileError as KeyFileError
    from pfc.errors import LedgerError as LedgerError
    from pfc.errors import PfcError as PfcError
    from pfc.format.codes import Code as Code
    from pfc.format.codes import Failure as Failure
    from pfc.format.codes import RefusedError as RefusedError
    from pfc.format.grants import DelegationToken as DelegationToken
    from pfc.format.grants import HumanAuthReceipt as HumanAuthReceipt
    from pfc.format.grants import PolicySnapshot as PolicySnapshot
    from pfc.format.keys import Signer as Signer
    from pfc.format.receipts import BoundaryReceipt as BoundaryReceipt
    from pfc.format.receipts import ExecutionResultReceipt as ExecutionResultReceipt
    from pfc.format.terms.models import Terms as Terms
    from pfc.gateway.calls import Admission as Admission
    from pfc.gateway.calls import Call as Call
    from pfc.gateway.calls import CallRefusedError as CallRefusedError
    from pfc.gateway.calls import CallResult as CallResult
    from pfc.gateway.calls import ConnectorAdapter as ConnectorAdapter
    from pfc.gateway.calls import ResultNotRecordedError as ResultNotRecordedError
    from pfc.gateway.calls import RetryError as RetryError
    from pfc.gateway.gateway import ConnectorGateway as ConnectorGateway
    from pfc.gateway.holder import Holder as Holder
    from pfc.gateway.preview import Preview as Preview
    from pfc.gateway.runs import using as using
    from pfc.grants.issuing import issue_root as issue_root
    from pfc.grants.issuing import issue_token as issue_token
    from pfc.grants.private import issue_private_root as issue_private_root
    from pfc.grants.standing import Standing as Standing
    from pfc.grants.terms_text import parse_terms as parse_terms
    from pfc.home import Home as Home
    from pfc.inputs import load_trust as load_trust
    from pfc.ledger.ledger import Ledger as Ledger
    from pfc.ledger.payloads import PayloadFile as PayloadFile
    from pfc.mcp.adapter import McpAdapter as McpAdapter
    from pfc.people.ssh import SshPerson as SshPerson
    from pfc.policy.client import AuthorizationCode as AuthorizationCode
    from pfc.policy.client import check_own_call as check_own_call
    from pfc.policy.rules import load_policy as load_policy
    from pfc.signing.governance import create_ledger as create_ledger
    from pfc.signing.governance import register_key as register_key
    from pfc.signing.governance import revoke as revoke
    from pfc.signing.governance import revoke_key as revoke_key
    from pfc.signing.keyring import Revocation as Revocation
    from pfc.signing.keys import SigningKey as SigningKey
    from pfc.verify.bundle import BundleVerdict as BundleVerdict
    from pfc.verify.bundle import verify_bundle as verify_bundle
    from pfc.verify.openings import OpeningError as OpeningError
    from pfc.verify.report import AuditReport as AuditReport
    from pfc.verify.report import Violation as Violation
    from pfc.verify.verdicts import ChainVerificationResult as ChainVerificationResult

_EXPORTS = {
    "pfc.approvals.desk": ["ApprovalDesk"],
    "pfc.approvals.requests": ["PendingRequest"],
    "pfc.audit.files": ["verify_ledger", "verify_receipt"],
    "pfc.errors": ["GatewayClosedError", "InputError", "KeyFileError", "LedgerError", "PfcError"],
    "pfc.format.codes": ["Code", "Failure", "RefusedError"],
    "pfc.format.grants": ["DelegationToken", "HumanAuthReceipt", "PolicySnapshot"],
    "pfc.format.keys": ["Signer"],
    "pfc.format.receipts": ["BoundaryReceipt", "ExecutionResultReceipt"],
    "pfc.format.terms.models": ["Terms"],
    "pfc.gateway.calls": [
        "Admission",
        "Call",
        "CallRefusedError",
        "CallResult",
        "ConnectorAdapter",
        "ResultNotRecordedError",
        "RetryError",
    ],
    "pfc.gateway.gateway": ["ConnectorGateway"],
    "pfc.gateway.holder": ["Holder"],
    "pfc.gateway.preview": ["Preview"],
    "pfc.gateway.runs": ["using"],
    "pfc.grants.issuing": ["issue_root", "issue_token"],
    "pfc.grants.private": ["issue_private_root"],
    "pfc.grants.standing": ["Standing"],
    "pfc.grants.terms_text": ["parse_terms"],
    "pfc.home": ["Home"],
    "pfc.inputs": ["load_trust"],
    "pfc.ledger.ledger": ["Ledger"],
    "pfc.ledger.payloads": ["PayloadFile"],
    "pfc.mcp.adapter": ["McpAdapter"],
    "pfc.people.ssh": ["SshPerson"],
    "pfc.policy.client": ["AuthorizationCode", "check_own_call"],
    "pfc.policy.rules": ["load_policy"],
    "pfc.signing.governance": ["create_ledger", "register_key", "revoke", "revoke_key"],
    "pfc.signing.keyring": ["Revocation"],
    "pfc.signing.keys": ["SigningKey"],
    "pfc.verify.bundle": ["BundleVerdict", "verify_bundle"],
    "pfc.verify.report": ["AuditReport", "Violation"],
    "pfc.verify.openings": ["OpeningError"],
    "pfc.verify.verdicts": ["ChainVerificationResult"],
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULE_OF)

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module 'pfc' has no attribute {name!r}")
        return getattr(import_module(_MODULE_OF[name]), name)

    def __dir__() -> list[str]:
        return __all__
