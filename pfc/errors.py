"""The errors that pfc raises. Each message is written for the person who has to act on it."""


class PfcError(Exception):
    """Base of every error that pfc raises on purpose."""


class InputError(PfcError):
    """A file, option or value cannot be used as given."""


class LimitError(InputError):
    """Input is past one of the stated limits."""


class NewerFormatError(InputError):
    """A file was made by a newer pfc."""


class KeyFileError(PfcError):
    """A private key is missing, unreadable, or not the one that the ledger knows."""


class LedgerError(PfcError):
    """The ledger cannot be read or written, so nothing may run."""


class RollbackError(LedgerError):
    """The ledger is shorter than, or different from, what was seen before."""


class GatewayClosedError(PfcError):
    """The gateway takes no more calls."""
