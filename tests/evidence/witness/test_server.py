import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from pfc import limits
from pfc.errors import PfcError
from pfc.evidence.witness.protocol import AddCheckpoint, monitor_path
from pfc.evidence.witness.server import WitnessServer
from pfc.evidence.witness.state import Refusal, Witness
from pfc.tlog.checkpoint import Checkpoint
from pfc.tlog.note import Note, parse_signatures
from tests.evidence.witness.support import FORK, LOG, TREE, exchange
from tests.tlog.support import Key, Tree


def request(old, size, tree=TREE, key=LOG):
    return AddCheckpoint(old, tree.prover(size)(old) if 0 < old <= size else [], tree.checkpoint(size, key))


def post(server, body):
    return exchange(server, "POST", "/add-checkpoint", str(body).encode())


def published(server):
    return Checkpoint.parse(exchange(server, "GET", monitor_path(LOG.name))[1])


def test_a_growing_log_is_cosigned(server, witness):
    for time, (old, size) in enumerate([(0, 0), (0, 5), (5, 5), (5, 8), (8, 40)], 1000):
        status, body, _ = post(server, request(old, size))
        assert status == 200
        note = Note(TREE.checkpoint(size, LOG).note.text, parse_signatures(body))
        assert note.cosigned_at(witness.key) == time
    assert published(server).size == 40


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (request(0, 8, key=Key("example.org/unknown")), 404),
        (request(5, 8, key=Key(LOG.name, seed="another")), 403),
        (str(request(5, 8)).replace("\n8\n", "\n9\n"), 403),
        (request(5, 4), 400),
        (request(0, 8), 409),
        (request(6, 8), 409),
        (request(5, 5, FORK), 422),
        (request(5, 8, FORK), 422),
        (AddCheckpoint(5, [], TREE.checkpoint(8, LOG)), 422),
        (AddCheckpoint(5, [TREE.root(1)], TREE.checkpoint(5, LOG)), 422),
        (AddCheckpoint(5, [TREE.root(1)] * 64, TREE.checkpoint(8, LOG)), 400),
        (str(request(5, 8)).replace("old 5", "old 05"), 400),
        (str(request(5, 8)).replace("\n", "\r\n"), 400),
        ("", 400),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_refusal_has_its_status_and_changes_nothing(server, body, status):
    post(server, request(0, 5))
    assert post(server, body)[0] == status
    assert published(server).root == TREE.root(5)


def test_a_first_checkpoint_has_no_proof_and_an_empty_tree_has_the_empty_root(server):
    assert post(server, AddCheckpoint(0, [TREE.root(1)], TREE.checkpoint(5, LOG)))[0] == 422
    assert post(server, AddCheckpoint(0, [], Checkpoint.sign(LOG.name, 0, TREE.root(1), LOG)))[0] == 422
    assert exchange(server, "GET", monitor_path(LOG.name))[0] == 404


def test_a_conflict_tells_the_size(server):
    post(server, request(0, 5))
    assert post(server, request(0, 8)) == (409, "5\n", "text/x.tlog.size")


def test_a_checkpoint_sent_again_keeps_its_first_published_time(server, witness):
    post(server, request(0, 5))
    post(server, request(5, 5))
    note = published(server).note
    assert (note.signed_by(LOG.as_log), note.cosigned_at(witness.key)) == (True, 1000)


def test_a_restarted_witness_remembers(witness, state_file):
    witness.add_checkpoint(request(0, 5))
    restarted = Witness(state_file)
    assert restarted.key == witness.key
    with pytest.raises(Refusal, match="not shown to extend"):
        restarted.add_checkpoint(request(5, 8, FORK))


def test_of_racing_histories_one_is_cosigned(witness, state_file):
    def offer(number):
        try:
            return Witness(state_file).add_checkpoint(request(0, 1, Tree([b"%d" % number])))
        except Refusal:
            return None

    with ThreadPoolExecutor(8) as pool:
        assert sum(answer is not None for answer in pool.map(offer, range(16))) == 1


def test_a_new_log_key_must_extend_what_the_old_one_signed(server, witness):
    successor = Key(LOG.name, seed="next")
    post(server, request(0, 5))
    witness.add_log(successor.as_log)
    witness.remove_log(LOG.as_log)
    assert post(server, request(5, 8))[0] == 403
    assert post(server, request(5, 8, FORK, successor))[0] == 422
    assert post(server, request(5, 8, TREE, successor))[0] == 200


def test_a_witness_that_lost_its_state_signs_nothing(server, state_file):
    post(server, request(0, 5))
    state_file.unlink()
    assert post(server, request(0, 8, FORK))[0] == 503
    assert not state_file.exists()


def test_the_state_is_private_and_never_overwritten(witness, state_file):
    assert stat.S_IMODE(state_file.stat().st_mode) == 0o600
    with pytest.raises(PfcError, match="File exists"):
        Witness.create(state_file, "another")
    assert Witness(state_file).key == witness.key


@pytest.mark.parametrize("content", [b"", b"not a database" * 20])
def test_a_file_that_is_no_witness_is_named(state_file, content):
    state_file.write_bytes(content)
    with pytest.raises(PfcError, match="Cannot use the witness state"):
        Witness(state_file)


def test_bad_http_is_refused_without_reading_it(server):
    too_long = {"Content-Length": str(limits.CHECKPOINT_BYTES + 1)}
    assert exchange(server, "POST", "/add-checkpoint", headers=too_long)[0] == 413
    assert exchange(server, "POST", "/add-checkpoint", headers={"Content-Length": "-1"})[0] == 400
    assert exchange(server, "POST", "/add-checkpoint", b"\xff")[0] == 400
    assert exchange(server, "POST", "/elsewhere", b"")[0] == 404


def test_a_stalled_sender_is_cut_off(server, monkeypatch):
    monkeypatch.setattr(limits, "WITNESS_REQUEST_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", server.server_port), timeout=10) as stalled:
        stalled.sendall(b"POST /add-checkpoint HTTP/1.1\r\nContent-Length: 100\r\n\r\nold")
        assert stalled.recv(100) == b""


def test_connections_past_the_limit_are_dropped(witness, monkeypatch):
    monkeypatch.setattr(limits, "WITNESS_CONNECTIONS", 1)
    with (
        WitnessServer(witness).running() as server,
        socket.create_connection(("127.0.0.1", server.server_port)),
        pytest.raises(ConnectionError),
    ):
        post(server, request(0, 5))


def test_a_port_in_use_is_a_clear_error(server, witness):
    with pytest.raises(PfcError, match="Cannot listen"):
        WitnessServer(witness, port=server.server_port)


def test_a_request_whose_sender_gave_up_is_not_dated_late(witness):
    body = str(request(0, 5)).encode()
    with WitnessServer(witness) as paused:
        with socket.create_connection(("127.0.0.1", paused.server_port), timeout=10) as sender:
            sender.sendall(
                b"POST /add-checkpoint HTTP/1.1\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)
            )
            sender.shutdown(socket.SHUT_WR)  # As closing does, but the answer can still be read.
            paused.handle_request()
            assert sender.makefile("rb").read().split()[1] == b"408"
        assert witness.latest(monitor_path(LOG.name)) is None
