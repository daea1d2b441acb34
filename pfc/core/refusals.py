"""The error for something that the rules do not allow."""

from collections.abc import Sequence

from pfc.core.facts import Failure
from pfc.errors import PfcError


class RefusedError(PfcError):
    """The rules refuse this. `failures` holds each code, rule and reason."""

    def __init__(self, message: str, failures: Sequence[Failure] = ()) -> None:
        super().__init__(message)
        self.failures = tuple(failures)

    @property
    def codes(self) -> tuple[str, ...]:
        return codes_of(self.failures)


def codes_of(failures: Sequence[Failure]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(str(failure.code) for failure in failures))


def reasons(failures: Sequence[Failure]) -> str:
    return "; ".join(dict.fromkeys(f"{failure.message} ({failure.code})" for failure in failures))
