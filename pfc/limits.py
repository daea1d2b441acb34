"""Limits on input. Writers enforce the same limits as readers."""

MIB = 1024 * 1024

MAX_LEDGER_LINE_BYTES = 1 * MIB
MAX_PAYLOAD_LINE_BYTES = 64 * MIB
# Larger arguments of a refused call are not kept, unless an approver has to see them.
MAX_REFUSED_PAYLOAD_BYTES = 8 * 1024
# Key lists, trust files and settings are read whole.
MAX_DOCUMENT_BYTES = 64 * MIB
MAX_TOML_BYTES = 1 * MIB

MAX_NESTING = 100
# Deeper arguments and results are hashed as text, so that the files that hold them stay within MAX_NESTING.
MAX_STRUCTURED_NESTING = 64
MAX_MESSAGE_NESTING = 200
# Once it is read, a value takes many times the memory of its text.
MAX_MESSAGE_VALUES = 1_000_000
MAX_NUMBER_CHARACTERS = 1000

# Connector, tool and operation names, token ids, nonces and idempotency keys that a caller supplies.
MAX_NAME_LENGTH = 256
MAX_CALL_LEGS = 16
MAX_DELEGATION_DEPTH = 16

# Constraints, budgets or approval rules in one grant, and values in one of those.
MAX_TERMS = 256
# What a constraint will look at: the items of a list, and the characters of a path, URL or address.
MAX_CHECKED_ITEMS = 1000
MAX_CHECKED_TEXT = 4096

# A report counts every finding, and lists this many of each sort.
MAX_LISTED_FINDINGS = 1000

LOCK_TIMEOUT_SECONDS = 30

# One signed checkpoint, or one message of the witness protocol.
CHECKPOINT_BYTES = 128 * 1024
# Room for a disclosed payload and result.
BUNDLE_BYTES = 128 * MIB
WITNESS_CONNECTIONS = 64
# How long a witness gives one connection, and how long a checkpoint waits for cosignatures.
WITNESS_REQUEST_SECONDS = 10.0
WITNESS_WAIT_SECONDS = 4.0
