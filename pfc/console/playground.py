"""Scenarios run for real on a scratch ledger, and audits of tampered copies of it."""

import json
import secrets
import tempfile
import threading
from pathlib import Path

from pfc.audit.files import verify_ledger
from pfc.console import models
from pfc.console.exhibits import exhibits
from pfc.demo import chain, private
from pfc.demo.forgery import jsonl, read_jsonl, rechained
from pfc.demo.stage import Scenario, Stage, play
from pfc.errors import InputError
from pfc.format.canonical import JsonObject, NotCanonicalError
from pfc.format.jsontext import JsonError, parse
from pfc.format.trust import Trust
from pfc.home import Home

SCENARIOS: dict[str, Scenario] = {"revocation": chain.revocation, "private": private.private_policy}
_RUNS_KEPT = 16


class Playground:
    """It never sees the real home. Of a run it keeps only the public part: the ledger and its trust file."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._runs: dict[str, tuple[list[JsonObject], Trust]] = {}

    def play(self, wanted: models.Play) -> models.Run:
        run_id = secrets.token_hex(8)
        with self._mutex, tempfile.TemporaryDirectory(prefix="pfc-playground-") as scratch:
            home = Home(Path(scratch, "playground")).initialize()
            outcome = play(SCENARIOS[wanted.scenario], Stage(home, Path(scratch)))
            self._runs[run_id] = read_jsonl(home.ledger_path), home.trust()
            if len(self._runs) > _RUNS_KEPT:
                del self._runs[next(iter(self._runs))]
            shown, audit = exhibits(home), _audited(home.ledger_path, home.trust())
        steps = [
            models.Step(what=step.what, observed=_in_words(step.observed), as_expected=step.as_expected)
            for step in outcome.steps
        ]
        return models.Run(
            run_id=run_id,
            title=outcome.title,
            description=outcome.description,
            steps=steps,
            audit=audit,
            exhibits=shown,
        )

    def tamper(self, tampering: models.Tampering) -> models.Audited:
        if (run := self._runs.get(tampering.run_id)) is None:
            raise InputError("That run is no longer kept. Run the scenario again.")
        entries, trust = list(run[0]), run[1]
        if not 0 <= (position := tampering.sequence_number) < len(entries):
            raise InputError(f"The scratch ledger has no entry {position}.")
        try:
            entries[position] = entries[position] | {"payload": parse(tampering.document.encode())}
            copy = jsonl(rechained(entries) if tampering.rehash else entries)
        except (JsonError, NotCanonicalError, UnicodeError, TypeError) as error:
            raise InputError(f"That is not JSON that a ledger can hold: {error}.") from error
        with tempfile.TemporaryDirectory(prefix="pfc-playground-") as scratch:
            (path := Path(scratch, "ledger.jsonl")).write_bytes(copy)
            return _audited(path, trust)


def _audited(ledger: Path, trust: Trust) -> models.Audited:
    return models.Audited.model_validate(verify_ledger(ledger, trust=trust, jobs=1).to_json())


def _in_words(observed: object) -> str:
    if isinstance(observed, bool):
        return "yes" if observed else "no"
    return observed if isinstance(observed, str) else json.dumps(observed, default=str)
