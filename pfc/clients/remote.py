"""Turns an entry that has a URL into one that starts the gateway, and back.

The URL and the headers move into `env` with their texts unchanged, so no secret reaches a command line and the client
still fills in its variables. One more variable notes what else the entry had, so that undoing needs no backup.
"""

import json
import os
from collections.abc import Sequence
from typing import Any

from pfc.clients.entries import ADDRESSES, WRAPPED_FROM, ServerEntry
from pfc.clients.known import Client
from pfc.clients.members import Draft
from pfc.mcp import handover
from pfc.mcp.jsonrpc import member

_HEADERS = ("headers", "http_headers")
_OAUTH = ("oauth", "auth", "scopes", "oauth_resource")
_CODEX_VARIABLES = ("bearer_token_env_var", "env_http_headers")
_EMPTY_AT_MOST = ("command", "args", "env", "env_vars", "envFile")
_ONLY_THE_CLIENT = ("headersHelper", "http_headers_helper", "authProviderType", "bearer_token", "tcp")
_NETWORK = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CERT_FILE", "SSL_CERT_DIR")
_CLIENTS_AUTHORITIES = ("NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE")


def obstacle(entry: ServerEntry) -> str | None:
    """Why the gateway could not reach this server as the client does. The text follows the server's name."""
    definition = entry.definition
    if own := next((key for key in _ONLY_THE_CLIENT if definition.get(key)), None):
        return f'uses "{own}", which only the client can'
    if len(_keys(entry, ADDRESSES)) > 1 or any(definition.get(key) for key in _EMPTY_AT_MOST):
        return "has a second address, a command or variables beside its URL"
    address = definition[_keys(entry, ADDRESSES)[0]]
    if not (isinstance(address, str) and address.startswith(("http://", "https://", "$"))):
        return "needs an http:// or https:// address"
    if definition.get("type") == "ws":
        return "uses a WebSocket"
    tables = [definition[key] for key in _keys(entry, (*_HEADERS, "env_http_headers"))]
    if len(_keys(entry, _HEADERS)) > 1 or not all(map(_is_headers, tables)):
        return "needs one table of plain ASCII texts for its headers, with letters, digits and hyphens in their names"
    return None


def has_oauth_settings(entry: ServerEntry) -> bool:
    """Gemini CLI's `enabled` says only what the server will say itself."""
    return any(entry.definition[key] not in ("oauth", {"enabled": True}) for key in _keys(entry, _OAUTH))


def may_need_sign_in(entry: ServerEntry) -> bool:
    tables = (member(entry.definition, key) for key in (*_HEADERS, "env_http_headers"))
    has_header = any(name.lower() == "authorization" for table in tables for name in table)
    return entry.is_remote and not (has_header or entry.definition.get("bearer_token_env_var"))


def network_warnings(client: Client) -> list[str]:
    """About this environment's settings by which the client reaches a URL, and its gateway would not."""
    warnings = []
    if lost := [name for name in os.environ if name.upper() in _NETWORK and not client.passes_on(name)]:
        warnings.append(
            f"The client does not pass {', '.join(sorted(lost))} on to the gateway. "
            "If a server with a URL needs that, add it to the env of its wrapped entry."
        )
    if unread := [name for name in _CLIENTS_AUTHORITIES if os.environ.get(name)]:
        warnings.append(
            f"The gateway does not read {', '.join(unread)}. If a server with a URL needs "
            "those certificates, name their file as upstreams.NAME.tls.ca_file in pfc.toml."
        )
    return warnings


def as_gateway(entry: ServerEntry) -> ServerEntry:
    """The entry once it is wrapped, without its command line. Any other entry is returned as it is."""
    if not entry.is_remote or obstacle(entry):
        return entry
    note = _note(entry)
    gone = {note["address"], note["headers"], *note["had"]}
    kept = {key: value for key, value in entry.definition.items() if key not in gone}
    headers = member(entry.definition, note["headers"] or "")
    env = {
        handover.variable_for(handover.HEADER, name): value for name, value in headers.items()
    } | _added_env(entry)
    return ServerEntry(entry.place, kept | _added_members(entry) | {"env": env})


def wrap(draft: Draft, entry: ServerEntry, line: Sequence[str]) -> None:
    note, added = _note(entry), _added_members(entry)
    for key in [key for key in note["had"] if key not in added]:
        draft.remove([key])
    draft.rename([note["address"]], "command")
    for key, value in {"command": line[0], "args": [*line[1:]], **added}.items():
        draft.put([key], value)
    if note["headers"] is None:
        draft.put(["env"], _added_env(entry))
    else:
        draft.rename([note["headers"]], "env")
        for name in entry.definition[note["headers"]]:
            draft.rename(["env", name], handover.variable_for(handover.HEADER, name))
        for name, value in _added_env(entry).items():
            draft.put(["env", name], value)
    if draft.definition != as_gateway(entry).definition | {"command": line[0], "args": [*line[1:]]}:
        raise ValueError("write it as one plain table")


def unwrap(draft: Draft, entry: ServerEntry) -> None:
    """Later edits to the URL and the headers are kept. Other variables have no meaning beside a URL."""
    env = entry.definition["env"]
    match json.loads(env[WRAPPED_FROM]):
        case {"address": str(address), "headers": str() | None as table, "had": dict(had)}:
            headers = {name: header for name in env if (header := handover.header_in(handover.HEADER, name))}
        case _:
            raise ValueError(f"{WRAPPED_FROM} was changed")
    if headers:
        for name in reversed(env):
            if name in headers:
                draft.rename(["env", name], headers[name])
            else:
                draft.remove(["env", name])
        draft.rename(["env"], table or _HEADERS[draft.is_toml])
    else:
        draft.remove(["env"])
    for key in ("env_vars", "args"):
        if key in entry.definition:
            draft.remove([key])
    draft.put(["command"], env[handover.URL])
    draft.rename(["command"], address)
    for key, value in _with_variables_of(env, had).items():
        draft.put([key], value)


def _with_variables_of(env: dict[str, Any], had: dict[str, Any]) -> dict[str, Any]:
    """`had`, with the variables that Codex's entry names now, which may have been edited."""
    named = {
        header: env[name] for name in env if (header := handover.header_in(handover.HEADER_VARIABLE, name))
    }
    members = dict(had)
    for key, now in zip(_CODEX_VARIABLES, (env.get(handover.BEARER_VARIABLE), named), strict=True):
        if now:
            members[key] = now
        elif had.get(key):
            del members[key]
    return members


def _note(entry: ServerEntry) -> dict[str, Any]:
    """The keys of the address and the headers, and each member that a command's entry cannot keep."""
    address, headers = _keys(entry, ADDRESSES)[0], next(iter(_keys(entry, _HEADERS)), None)
    others = ("type", "transport", *ADDRESSES, *_HEADERS, *_OAUTH, *_CODEX_VARIABLES, *_EMPTY_AT_MOST)
    had = {
        key: value
        for key, value in entry.definition.items()
        if key in others and key not in (address, headers)
    }
    return {"address": address, "headers": headers, "had": had}


def _added_env(entry: ServerEntry) -> dict[str, str]:
    definition, note = entry.definition, _note(entry)
    env = {handover.URL: definition[note["address"]]}
    for name, variable in member(definition, "env_http_headers").items():
        env[handover.variable_for(handover.HEADER_VARIABLE, name)] = variable
    if variable := definition.get("bearer_token_env_var"):
        env[handover.BEARER_VARIABLE] = variable
    return env | {WRAPPED_FROM: json.dumps(note, default=str)}


def _added_members(entry: ServerEntry) -> dict[str, Any]:
    """Codex gives a server only the variables that its entry lists."""
    definition = entry.definition
    variables = [definition.get("bearer_token_env_var"), *member(definition, "env_http_headers").values()]
    passed_on = {"env_vars": [*filter(None, variables)]} if any(variables) else {}
    return ({"type": "stdio"} if "type" in definition else {}) | passed_on


def _keys(entry: ServerEntry, keys: Sequence[str]) -> list[str]:
    return [key for key in keys if entry.definition.get(key)]


def _is_headers(table: object) -> bool:
    return isinstance(table, dict) and all(
        isinstance(value, str)
        and value.strip().isascii()
        and value.strip().isprintable()
        and handover.variable_for(handover.HEADER, name)
        for name, value in table.items()
    )
