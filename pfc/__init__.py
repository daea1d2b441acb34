"""Give AI agents limited authority, and prove afterwards what was done with it.

The names in `__all__` are the public API. Each is imported on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pfc.api import BundleVerdict as BundleVerdict
    from pfc.api import load_trust as load_trust
    from pfc.api import verify_bundle as verify_bundle
    from pfc.api import verify_ledger as verify_ledger
    from pfc.api import verify_receipt as verify_receipt
    from pfc.audit.report import AuditReport as AuditReport
    from pfc.audit.report import Violation as Violation
    from pfc.authority.approving import PendingRequest as PendingRequest
    from pfc.authority.governance import create_ledger as create_ledger
    from pfc.authority.governance import register_key as register_key
    from pfc.authority.governance import revoke as revoke
    from pfc.authority.governance import revoke_key as revoke_key
    from pfc.authority.issuing import issue_root as issue_root
    from pfc.authority.issuing import issue_token as issue_token
    from pfc.authority.keys import SigningKey as SigningKey
    from pfc.authority.terms_text import parse_terms as parse_terms
    from pfc.core.codes import Code as Code
    from pfc.core.facts import Failure as Failure
    from pfc.core.models.artifacts import BoundaryReceipt as BoundaryReceipt
    from pfc.core.models.artifacts import DelegationToken as DelegationToken
    from pfc.core.models.artifacts import ExecutionResultReceipt as ExecutionResultReceipt
    from pfc.core.models.artifacts import HumanAuthReceipt as HumanAuthReceipt
    from pfc.core.models.artifacts import PolicySnapshot as PolicySnapshot
    from pfc.core.private.openings import OpeningError as OpeningError
    from pfc.core.refusals import RefusedError as RefusedError
    from pfc.core.terms.models import Terms as Terms
    from pfc.core.verdict import ChainVerificationResult as ChainVerificationResult
    from pfc.desk import ApprovalDesk as ApprovalDesk
    from pfc.errors import GatewayClosedError as GatewayClosedError
    from pfc.errors import InputError as InputError
    from pfc.errors import KeyFileError as KeyFileError
    from pfc.errors import LedgerError as LedgerError
    from pfc.errors import PfcError as PfcError
    from pfc.gateway.adapters import ConnectorAdapter as ConnectorAdapter
    from pfc.gateway.calls import Call as Call
    from pfc.gateway.calls import CallRefusedError as CallRefusedError
    from pfc.gateway.calls import CallResult as CallResult
    from pfc.gateway.calls import ResultNotRecordedError as ResultNotRecordedError
    from pfc.gateway.calls import RetryError as RetryError
    from pfc.gateway.gateway import ConnectorGateway as ConnectorGateway
    from pfc.gateway.holder import Holder as Holder
    from pfc.gateway.preview import Preview as Preview
    from pfc.home import Home as Home
    from pfc.ledger.ledger import Ledger as Ledger
    from pfc.ledger.payloads import PayloadFile as PayloadFile
    from pfc.mcp.adapter import McpAdapter as McpAdapter
    from pfc.private.client import check_own_call as check_own_call
    from pfc.private.errors import AuthorizationCode as AuthorizationCode
    from pfc.private.issuing import issue_private_root as issue_private_root
    from pfc.private.policy import load_policy as load_policy

_EXPORTS = {
    "pfc.api": ["BundleVerdict", "load_trust", "verify_bundle", "verify_ledger", "verify_receipt"],
    "pfc.audit.report": ["AuditReport", "Violation"],
    "pfc.authority.approving": ["PendingRequest"],
    "pfc.authority.governance": ["create_ledger", "register_key", "revoke", "revoke_key"],
    "pfc.authority.issuing": ["issue_root", "issue_token"],
    "pfc.authority.keys": ["SigningKey"],
    "pfc.authority.terms_text": ["parse_terms"],
    "pfc.core.codes": ["Code"],
    "pfc.core.facts": ["Failure"],
    "pfc.core.models.artifacts": [
        "BoundaryReceipt",
        "DelegationToken",
        "ExecutionResultReceipt",
        "HumanAuthReceipt",
        "PolicySnapshot",
    ],
    "pfc.core.private.openings": ["OpeningError"],
    "pfc.core.refusals": ["RefusedError"],
    "pfc.core.terms.models": ["Terms"],
    "pfc.core.verdict": ["ChainVerificationResult"],
    "pfc.desk": ["ApprovalDesk"],
    "pfc.errors": ["GatewayClosedError", "InputError", "KeyFileError", "LedgerError", "PfcError"],
    "pfc.gateway.adapters": ["ConnectorAdapter"],
    "pfc.gateway.calls": ["Call", "CallRefusedError", "CallResult", "ResultNotRecordedError", "RetryError"],
    "pfc.gateway.gateway": ["ConnectorGateway"],
    "pfc.gateway.holder": ["Holder"],
    "pfc.gateway.preview": ["Preview"],
    "pfc.home": ["Home"],
    "pfc.ledger.ledger": ["Ledger"],
    "pfc.ledger.payloads": ["PayloadFile"],
    "pfc.mcp.adapter": ["McpAdapter"],
    "pfc.private.client": ["check_own_call"],
    "pfc.private.errors": ["AuthorizationCode"],
    "pfc.private.issuing": ["issue_private_root"],
    "pfc.private.policy": ["load_policy"],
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
