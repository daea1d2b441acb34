"""What a conformance case is. Its verdict and its gaps are declared beside it, never copied from the verifier."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import orjson

from pfc.format.canonical import JsonObject
from pfc.format.codes import INTEGRITY_CODES, Code
from pfc.format.entries import artifact_id
from tests.conformance.builder import ReferenceStory, Story

CASE_FORMAT = "pfc-case/1"

# Writes a history. It returns a bundle case's bundle, or a ledger case's subject if there is one.
Script = Callable[[Story], JsonObject | None]


@dataclass(frozen=True)
class Case:
    """`failures`, each "RULE CODE", are all the subject's errors, or with no subject all the violations."""

    script: Script
    failures: tuple[str, ...]
    audit_ok: bool
    authorized: bool
    # Further arguments of `pfc verify`. Files are named relative to the case's folder.
    args: Sequence[str] = ()
    # The case has the usual gaps and `gaps`, but none of `without`.
    gaps: Sequence[str] = ()
    without: Sequence[str] = ()

    usual_gaps: ClassVar[tuple[str, ...]]

    @property
    def name(self) -> str:
        return self.script.__name__.replace("_", "-")

    @property
    def description(self) -> str:
        return " ".join((inspect.getdoc(self.script) or "").split())

    def _expected(self) -> JsonObject:
        assert set(self.without) <= set(self.usual_gaps), self.name
        return {
            "format": CASE_FORMAT,
            "description": self.description,
            "args": self.args,
            "auditOk": self.audit_ok,
            "failures": [
                {"rule": rule, "code": code} for rule, code in sorted(map(str.split, self.failures))
            ],
            "gaps": sorted({*self.usual_gaps, *self.gaps} - set(self.without)),
        }

    def _verdict(self) -> JsonObject:
        codes = {failure.split()[1] for failure in self.failures}
        return {
            "valid": not codes,
            "chainIntact": codes.isdisjoint(INTEGRITY_CODES),
            "freshnessSatisfied": Code.FRESHNESS_VIOLATION not in codes,
            "authorizedAtExecution": self.authorized,
        }

    def _named_files(self, story: Story, *names: str) -> dict[str, bytes]:
        return {name: data for name, data in story.files().items() if name in (*names, *self.args)}


@dataclass(frozen=True)
class LedgerCase(Case):
    # Gaps of the ledger that come from another call than the subject.
    gaps_elsewhere: Sequence[str] = ()
    # The subject is a call whose result has failures.
    has_faulty_result: bool = False

    new_story = Story

    @property
    def folder(self) -> str:
        return self.name

    @property
    def usual_gaps(self) -> tuple[str, ...]:
        return "open-tail", "own-clock", *(() if "--trust" in self.args else ("unpinned",))

    def files(self) -> dict[str, bytes]:
        story = self.new_story()
        subject, expected = self.script(story), self._expected()
        if subject is not None:
            outcome = (
                ["unknown-outcome"] if self.has_faulty_result or _awaits_its_result(story, subject) else []
            )
            gaps = sorted([*expected["gaps"], *outcome])
            expected |= {"subject": artifact_id(subject), "verdict": self._verdict(), "subjectGaps": gaps}
        expected["gaps"] = sorted([*expected["gaps"], *self.gaps_elsewhere])
        return {**self._named_files(story, "ledger.jsonl"), "expected.json": _indented(expected)}


@dataclass(frozen=True)
class ReferenceCase(LedgerCase):
    args: Sequence[str] = ("--artifacts", "artifacts.jsonl", "--keys", "keys.json")

    new_story = ReferenceStory
    usual_gaps = ("open-tail", "own-clock", "unpinned", "reference-keys", "reference-revokers")

    @property
    def folder(self) -> str:
        return f"reference/{self.name}"


@dataclass(frozen=True)
class BundleCase(Case):
    args: Sequence[str] = ("--trust", "trust.json")

    # Those of an allowed call and its result, with nothing disclosed and no witness.
    usual_gaps = (
        "unseen-revocations",
        "unseen-entries",
        "unwitnessed",
        "own-clock",
        "undisclosed-arguments",
        "undisclosed-result",
    )

    @property
    def folder(self) -> str:
        return f"bundles/{self.name}"

    def files(self) -> dict[str, bytes]:
        story = Story()
        story.leave_out(story.root())  # So that each bundle is an excerpt, and needs its inclusion proof.
        bundle = self.script(story)
        expected = {**self._expected(), "verdict": self._verdict()}
        return {
            **self._named_files(story),
            "bundle.json": _indented(bundle),
            "expected.json": _indented(expected),
        }


def _awaits_its_result(story: Story, subject: JsonObject) -> bool:
    """Whether it is an allowed call, and no result names it or the call that it repeats."""
    if subject.get("status") != "PRE_EFFECT":
        return False
    ran = subject.get("extensions", {}).get("retryOf", subject["receiptId"])
    return all(entry["payload"].get("boundaryReceiptId") != ran for entry in story.entries)


def _indented(document: JsonObject) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


class Cases(list[Case]):
    """A module's cases. Each method is a decorator that adds one, and `fields` are further fields of it."""

    def __init__(self, kind: type[Case] = LedgerCase) -> None:
        self._kind = kind

    def passes(self, **fields):
        """Nothing is wrong."""
        return self._adder((), True, True, **fields)

    def violates(self, *failures: str, **fields):
        """Someone broke the rules, so the audit fails."""
        return self._adder(failures, False, False, **fields)

    def invalid(self, *failures: str, authorized: bool = False, **fields):
        """The audit passes, but the subject is not valid: it was refused, or `authorized` and revoked since."""
        return self._adder(failures, True, authorized, **fields)

    def _adder(self, *verdict, **fields) -> Callable[[Script], Script]:
        def add(script: Script) -> Script:
            self.append(self._kind(script, *verdict, **fields))
            return script

        return add
