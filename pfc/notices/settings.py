"""A home's approvals.toml: the address of the approvers' page, and where notices go.

A notice's URL often holds a secret, so no message here quotes one.
"""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from pfc.errors import InputError
from pfc.format.wire import describe, refuse_newer
from pfc.inputs import read_toml

FILE_NAME = "approvals.toml"
_ADDRESS = re.compile(r"(?i)(https?)://([a-z0-9.-]+)(?::([0-9]{1,5}))?((?:/[\w~-]+)*)/?", re.ASCII)


def page_address(text: str) -> str:
    """As a browser writes it, and ending in a slash."""
    if (parts := _ADDRESS.fullmatch(text.strip())) is None or not 0 < int(parts[3] or 1) < 1 << 16:
        raise ValueError('it must be an address such as "https://pfc.example.com:8443"')
    scheme, host = parts[1].lower(), parts[2].lower()
    if scheme == "http" and host != "localhost":
        raise ValueError("it must start with https://, unless its host is localhost")
    try:
        ipaddress.ip_address(host)
    except ValueError:
        port = "" if parts[3] in (None, "443" if scheme == "https" else "80") else f":{int(parts[3])}"
        return f"{scheme}://{host}{port}{parts[4]}/"
    raise ValueError("a passkey needs a host's name, and an IP address will not do")


class _Table(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid")


class NoticeSettings(_Table):
    urls: list[str] = Field(default=[], repr=False)
    arguments: bool = False
    per_minute: Annotated[int, Field(ge=1, le=600)] = 6


class ApprovalSettings(_Table):
    format: Literal["pfc-approvals/1"] = "pfc-approvals/1"
    page: Annotated[str, AfterValidator(page_address)] | None = None
    # The same page on each host that shares the ledger, at that host's own address.
    peers: list[Annotated[str, AfterValidator(page_address)]] = []
    notices: NoticeSettings = NoticeSettings()


def load_settings(home: Path) -> ApprovalSettings:
    path = home / FILE_NAME
    document = read_toml(path) if path.exists() else {}
    refuse_newer(document, "pfc-approvals/1", path)
    try:
        return ApprovalSettings.model_validate(document)
    except ValidationError as error:
        raise InputError(f"Cannot use {path}: {describe(error)}.") from None
