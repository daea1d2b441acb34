"""litewitness, which public witnesses run, cosigns our checkpoints."""

import re
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

import pfc
from pfc import limits
from pfc.evidence.witness.client import clients_of
from pfc.format.times import SECOND
from pfc.tlog.checkpoint import Checkpoint
from pfc.verify.rules.checkpoints import Witnesses

PROGRAMS = Path(__file__).parents[2] / ".interop/litewitness"


def until(ready, process=None):
    while not (found := ready()):
        assert process is None or process.poll() is None
        time.sleep(0.05)
    return found


def is_listening(family, address):
    with socket.socket(family) as probe:
        return probe.connect_ex(address) == 0


@pytest.fixture
def witness(home, cli, monkeypatch):
    """A running litewitness that the home's trust file demands, and that knows the ledger but no key of it."""
    monkeypatch.setattr(limits, "WITNESS_WAIT_SECONDS", 60)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))  # Short enough for a socket's path.
        agent, log = str(folder / "agent"), folder / "log"
        where = {"cwd": folder, "env": {"PATH": "/usr/bin:/bin", "HOME": str(folder), "SSH_AUTH_SOCK": agent}}

        def run(*command):
            return subprocess.run(command, **where, check=True, capture_output=True, text=True).stdout

        def start(*command):
            output = stack.enter_context(log.open("a"))
            process = stack.enter_context(subprocess.Popen(command, **where, stdout=output, stderr=output))
            stack.callback(process.kill)
            return process

        def control(action, *more):
            run(PROGRAMS / "witnessctl", action, "-origin", home.trust().origin, *more)

        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", "key")
        until(lambda: is_listening(socket.AF_UNIX, agent), start("ssh-agent", "-D", "-a", agent))
        run("ssh-add", "key")
        control("add-log")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        options = ["-name", "example.org/lite", "-ssh-agent", agent, "-listen", f"127.0.0.1:{port}"]
        server = start(PROGRAMS / "litewitness", *options, "-key", run("ssh-keygen", "-lf", "key").split()[1])
        until(lambda: is_listening(socket.AF_INET, ("127.0.0.1", port)), server)
        key = re.search(r'vkey="?([^"\s]+)', log.read_text())[1]
        assert cli("witness", "trust", key, "--url", f"http://127.0.0.1:{port}").status == 0
        yield SimpleNamespace(follow=lambda: control("add-key", "-key", *home.log_keys()))


def call(home, token):
    """One call, through a gateway that makes no checkpoints of its own."""
    with home.ledger() as ledger, pfc.ConnectorGateway(ledger, home.key("gateway")) as gateway:
        admission = gateway.admit(token, pfc.Call("files", "read"))
        gateway.complete(admission, True, "contents")
    return admission.receipt_id


def cosigned_at(home, checkpoint):
    return next(iter(Witnesses.of(home.trust()).times(checkpoint).values()), None)


def audit(home, *more):
    witnessed = home.ledger_path.with_suffix(".witnessed")
    return pfc.verify_ledger(home.ledger_path, trust=home.trust(), checkpoints=[witnessed, *more])


def test_it_cosigns_a_growing_ledger_and_a_bundle(home, grant, witness, cli, tmp_path, caplog):
    token = grant("files:read")
    assert cosigned_at(home, home.checkpoint()) is None
    assert "does not know this checkpoint key" in caplog.text
    witness.follow()
    for _ in range(3):  # From the second on, it checks our consistency proofs.
        receipt_id = call(home, token)
        assert cosigned_at(home, home.checkpoint())
    report = audit(home)
    assert (report.ok, {"open-tail", "own-clock"} & {gap.id for gap in report.gaps}) == (True, set())
    assert pfc.verify_bundle(home.export(receipt_id), home.trust()).valid

    fetched = cli("witness", "fetch", "-o", tmp_path / "latest")
    assert (fetched.status, "Some witnesses publish none" in fetched.err) == (2, True)


def test_a_checkpoint_that_is_sent_again_raises_no_alarm(home, grant, witness, tmp_path):
    token = grant("files:read")
    witness.follow()
    first = home.checkpoint()
    call(home, token)
    past_the_skew = time.time() + 7
    until(lambda: time.time() > past_the_skew)
    (client,) = clients_of(home.trust())
    again = Checkpoint.parse(str(first).replace(str(first.note.lines_of(client.key)[0]), ""))
    again = again.with_signatures([client.cosign(again, lambda _: [])])
    assert cosigned_at(home, again) > cosigned_at(home, first) + 5 * SECOND
    (repeat := tmp_path / "repeat").write_text(str(again), "utf-8")
    assert audit(home, repeat).ok


def test_the_checkpoint_signer_outlasts_the_gateway_key(home, grant, witness, cli):
    witness.follow()
    assert cli("key", "rotate", "gateway").status == 0
    assert cosigned_at(home, home.checkpoint()) is None

    assert cli("key", "register", "checkpoint-signer").status == 0
    witness.follow()
    assert cli("key", "rotate", "gateway").status == 0
    call(home, grant("files:read"))
    assert cosigned_at(home, home.checkpoint())
    assert audit(home).ok
