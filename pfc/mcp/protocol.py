"""MCP's vocabulary: its `_meta` keys and headers, and every method a client may send.

The methods are grouped by what the gateway does with them. A method in no group is refused, unless
pfc.toml passes it. This module imports nothing heavy, because the settings are checked against it.
"""

import re

HANDSHAKE_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
VERSION_WITH_BATCHES = "2025-03-26"
STATELESS_VERSION = "2026-07-28"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES_KEY = "io.modelcontextprotocol/clientCapabilities"
# What a stateless request says of its client, in place of a handshake.
ENVELOPE_KEYS = (VERSION_KEY, CAPABILITIES_KEY, "io.modelcontextprotocol/clientInfo")
SUBSCRIPTION_KEY = "io.modelcontextprotocol/subscriptionId"

VERSION_HEADER = "mcp-protocol-version"
SESSION_HEADER = "mcp-session-id"
HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")

# How many pages of a list pfc reads before it gives up on the server.
MAX_PAGES = 1000

CANCELLED = "notifications/cancelled"
ACKNOWLEDGED = "notifications/subscriptions/acknowledged"

CALL_TOOL = "tools/call"
READ_RESOURCE = "resources/read"
SUBSCRIBE = "resources/subscribe"
GET_PROMPT = "prompts/get"
LIST_SKILLS = "skills/list"
GET_SKILL = "skills/get"
READ_DIRECTORY = "resources/directory/read"
LISTEN = "subscriptions/listen"
COMPLETE = "completion/complete"
UPDATE_TASK = "tasks/update"
RESOURCE_UPDATED = "notifications/resources/updated"
TOOLS_CHANGED = "notifications/tools/list_changed"
TASK_CHANGED = "notifications/tasks"

# A token grants these as if they were tools, so no real tool may be called by one of these names.
PSEUDO_TOOLS = (READ_RESOURCE, SUBSCRIBE, GET_PROMPT, GET_SKILL, READ_DIRECTORY)

# These are of an extension, so pfc.toml may pass them unchecked, as it may a method that pfc does not know.
PASSABLE = frozenset({LIST_SKILLS, GET_SKILL, READ_DIRECTORY})

# Checked and receipted. A listen request subscribes to each resource that it names.
GATED = frozenset({CALL_TOOL, LISTEN, *PSEUDO_TOOLS})

# The result's key that holds the list, and the pseudo-tool that makes its entries visible.
LISTS = {
    "tools/list": ("tools", None),
    "resources/list": ("resources", READ_RESOURCE),
    "resources/templates/list": ("resourceTemplates", READ_RESOURCE),
    LIST_SKILLS: ("skills", READ_RESOURCE),
    "prompts/list": ("prompts", GET_PROMPT),
}

# Relayed only for a task that an admitted call started.
TASK_METHODS = frozenset({"tasks/get", "tasks/result", UPDATE_TASK, "tasks/cancel"})

RELAYED = frozenset(
    {
        "initialize",
        "server/discover",
        "ping",
        "logging/setLevel",
        "resources/unsubscribe",
        "tasks/list",
        COMPLETE,
    }
)

NOTIFICATIONS = frozenset(
    f"notifications/{name}"
    for name in ("initialized", "cancelled", "progress", "roots/list_changed", "tasks/status")
)


def is_known(method: str) -> bool:
    return method in GATED or method in LISTS or method in TASK_METHODS or method in RELAYED
