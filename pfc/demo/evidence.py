"""Scenarios in which the gateway's own operator rewrites history, and one in which a stranger checks a call."""

import shutil
from pathlib import Path

from pfc.audit.files import verify_ledger
from pfc.demo.chain import DRAFT, DRAFTING
from pfc.demo.forgery import jsonl, read_jsonl
from pfc.demo.stage import ALLOWED, Scenario, Stage, decision
from pfc.demo.stubs import StubGmail
from pfc.evidence.export import export_bundle
from pfc.evidence.keeper import CheckpointKeeper
from pfc.evidence.kept import KeptCheckpoints
from pfc.evidence.witness.protocol import AddCheckpoint, monitor_path
from pfc.evidence.witness.state import Refusal, Witness
from pfc.format.keys import GOVERNANCE
from pfc.home import GATEWAY, Home
from pfc.signing.governance import revoke
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.merkle import prove_consistency
from pfc.verify import verify_bundle
from pfc.verify.rules.checkpoints import log_key

_PASSES = "no violation"
_CAUGHT = "C2 CHAIN_INTEGRITY_VIOLATION"


def cut_tail(stage: Stage) -> None:
    """Tail cut to hide a revocation.

    On a copy, exhibits/cut.jsonl, the last entry is removed. The revoker has kept exhibits/cut.checkpoint.
    """
    token, home = stage.grant(DRAFTING).token_id, stage.copy_of_home()
    held = _saved(stage, "cut.checkpoint", _revoke(home, token))
    home.ledger_path.write_bytes(jsonl(read_jsonl(home.ledger_path)[:-1]))
    cut = _shown(stage, "cut.jsonl", home)
    stage.expect("The audit of the hash chain alone", _audit(stage, cut), _PASSES)
    stage.expect("The audit with the revoker's checkpoint", _audit(stage, cut, held), _CAUGHT)
    stage.expect("A call on the cut ledger", _draft(home, token), "FRESHNESS_VIOLATION")


def rewritten_tail(stage: Stage) -> None:
    """Revocation deleted and the rest signed again.

    On a copy, exhibits/rewritten.jsonl, the operator deletes a revocation and the gateway's checkpoint. The
    gateway then signs, with its real key, a call that it had refused. The revoker has kept
    exhibits/rewritten.checkpoint.
    """
    token, home = stage.grant(DRAFTING).token_id, stage.copy_of_home()
    before, kept = home.ledger_path.read_bytes(), KeptCheckpoints(home.ledger_path)
    held = _saved(stage, "rewritten.checkpoint", _revoke(home, token))
    stage.expect("The call in the true history", _draft(home, token), "TOKEN_REVOKED")
    home.ledger_path.write_bytes(before)
    kept.latest_path.unlink()
    stage.expect("The call in the rewritten history", _draft(home, token), ALLOWED)
    rewritten = _shown(stage, "rewritten.jsonl", home)
    stage.expect(
        "The audit with the gateway's new checkpoint", _audit(stage, rewritten, kept.latest_path), _PASSES
    )
    stage.expect("The audit with the revoker's checkpoint", _audit(stage, rewritten, held), _CAUGHT)


def split_view(stage: Stage) -> None:
    """Two histories shown to one witness.

    On copies, the gateway keeps one ledger in which a token is revoked and one, exhibits/fork.jsonl, in which it
    is used. It asks a witness to cosign both. The witness publishes exhibits/fork.checkpoint.
    """
    token, home = stage.grant(DRAFTING).token_id, stage.copy_of_home()
    fork = Home(shutil.copytree(home.path, stage.scratch / "fork"))
    origin = home.trust().origin
    witness = Witness.create(stage.scratch / "witness.db", "example.org/witness")
    witness.add_log(log_key(origin, home.key(GATEWAY).public_key))
    seen = _revoke(home, token)
    _draft(fork, token)
    stage.expect("The witness's answer to the first history", _answer(witness, home, 0), "cosigned")
    stage.expect("Its answer to the second", _answer(witness, fork, seen.size), "refused with 422")
    published = _saved(stage, "fork.checkpoint", witness.latest(monitor_path(origin)))
    second = _shown(stage, "fork.jsonl", fork)
    stage.expect(
        "The audit of the first, with what it published", _audit(stage, home.ledger_path, published), _PASSES
    )
    stage.expect("The audit of the second, with the same", _audit(stage, second, published), _CAUGHT)


def lone_receipt(stage: Stage) -> None:
    """One call shown to a stranger.

    The evidence for one call is exported as exhibits/bundle.json, and checked with the trust file alone.
    """
    home, token = stage.home, stage.grant(DRAFTING).token_id
    with home.gateway([StubGmail(delay=False)]) as gateway:
        other, shown = (gateway.call(token, DRAFT).receipt_id for _ in range(2))
        bundle = export_bundle(CheckpointKeeper(gateway.ledger, gateway.current_key, home.trust()), shown)
    stage.exhibit("bundle.json").write_bytes(bundle)
    stage.expect("The bundle is valid", verify_bundle(bundle, home.trust()).valid, True)
    stage.expect("It names the call before it", other.encode() in bundle, False)
    changed = bundle.replace(b'"SUCCESS"', b'"FAILURE"')
    stage.expect("It is valid with its outcome changed", verify_bundle(changed, home.trust()).valid, False)


def _revoke(home: Home, token: str) -> Checkpoint:
    with home.ledger() as ledger:
        revoke(ledger, home.key(GOVERNANCE), token, reason="the lead opted out")
        return home.checkpoint(ledger)


def _draft(home: Home, token: str) -> str:
    with home.gateway([StubGmail(delay=False)]) as gateway:
        return decision(gateway.call, token, DRAFT)


def _answer(witness: Witness, home: Home, old_size: int) -> str:
    with home.ledger() as ledger:
        checkpoint = home.checkpoint(ledger)
        with ledger.transaction() as view:
            proof = prove_consistency(old_size, checkpoint.size, view.subtree) if old_size else []
    try:
        witness.add_checkpoint(AddCheckpoint(old_size, proof, checkpoint))
    except Refusal as refusal:
        return f"refused with {refusal.status.value}"
    return "cosigned"


def _shown(stage: Stage, name: str, home: Home) -> Path:
    return Path(shutil.copy(home.ledger_path, stage.exhibit(name)))


def _saved(stage: Stage, name: str, checkpoint: Checkpoint | None) -> Path:
    path = stage.exhibit(name)
    path.write_bytes(str(checkpoint).encode())
    return path


def _audit(stage: Stage, ledger: Path, *checkpoints: Path) -> str:
    report = verify_ledger(ledger, trust=stage.home.trust(), checkpoints=checkpoints)
    return ", ".join(f"{found.rule} {found.code}" for found in report.violations) or _PASSES


SCENARIOS: tuple[Scenario, ...] = (cut_tail, rewritten_tail, split_view, lone_receipt)
