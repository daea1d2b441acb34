"""What a conformance case is. Its verdict is declared beside it, never copied from the verifier."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import orjson

from pfc.format.canonical import JsonObject
from pfc.format.codes import INTEGRITY_CODES, Code
from pfc.format.entries import artifact_id
from tests.conformance.builder import Story

CASE_FORMAT = "pfc-case/1"

# Writes a history, and returns the artifact to give a verdict on, if there is one.
Script = Callable[[Story], JsonObject | None]


@dataclass(frozen=True)
class Case:
    """`failures`, each "RULE CODE", are all the subject's errors, or with no subject all the violations."""

    script: Script
    failures: tuple[str, ...]
    audit_ok: bool
    authorized: bool
    # Further arguments of `pfc verify`. Files are named relative to the case's folder.
    args: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.script.__name__.replace("_", "-")

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.script) or "").split())

    def files(self) -> dict[str, bytes]:
        story = Story()
        subject = self.script(story)
        return {
            **{name: data for name, data in story.files().items() if name in ("ledger.jsonl", *self.args)},
            "expected.json": orjson.dumps(self._expected(subject), option=orjson.OPT_INDENT_2) + b"\n",
        }

    def _expected(self, subject: JsonObject | None) -> JsonObject:
        pairs = sorted(failure.split() for failure in self.failures)
        codes = {code for _, code in pairs}
        expected = {
            "format": CASE_FORMAT,
            "description": self.description,
            "args": self.args,
            "auditOk": self.audit_ok,
            "failures": [{"rule": rule, "code": code} for rule, code in pairs],
        }
        if subject is None:
            return expected
        verdict = {
            "valid": not codes,
            "chainIntact": codes.isdisjoint(INTEGRITY_CODES),
            "freshnessSatisfied": Code.FRESHNESS_VIOLATION not in codes,
            "authorizedAtExecution": self.authorized,
        }
        return {**expected, "subject": artifact_id(subject), "verdict": verdict}


class Cases(list[Case]):
    """A module's cases. Each method is a decorator that adds one."""

    def passes(self, *, args: Sequence[str] = ()) -> Callable[[Script], Script]:
        """Nothing is wrong."""
        return self._adder((), True, True, args)

    def violates(self, *failures: str, args: Sequence[str] = ()) -> Callable[[Script], Script]:
        """Someone broke the rules, so the audit fails."""
        return self._adder(failures, False, False, args)

    def invalid(
        self, *failures: str, authorized: bool = False, args: Sequence[str] = ()
    ) -> Callable[[Script], Script]:
        """The audit passes, but the subject is not valid: it was refused, or `authorized` and revoked since."""
        return self._adder(failures, True, authorized, args)

    def _adder(
        self, failures: tuple[str, ...], audit_ok: bool, authorized: bool, args: Sequence[str]
    ) -> Callable[[Script], Script]:
        def add(script: Script) -> Script:
            self.append(Case(script, failures, audit_ok, authorized, tuple(args)))
            return script

        return add
