from types import SimpleNamespace

import pytest

from pfc import limits
from pfc.errors import PfcError
from pfc.evidence.witness.client import WitnessClient, WitnessError, gather
from pfc.tlog.note import cosign
from tests.evidence.witness.support import FORK, LOG, TREE, stalled, stand_in
from tests.tlog.support import Key

OTHER = Key("example.org/other-witness")
TEXT = TREE.checkpoint(5, LOG).note.text


def ask(client, size, tree=TREE):
    checkpoint = tree.checkpoint(size, LOG)
    return checkpoint.with_signatures([client.cosign(checkpoint, tree.prover(size))])


def test_clients_that_share_a_witness_learn_its_size(server, witness):
    one, two = WitnessClient(witness.key, server.url), WitnessClient(witness.key, server.url + "/")
    for client, size in [(one, 5), (two, 9), (one, 20), (two, 20)]:
        assert ask(client, size).note.cosigned_at(witness.key)
    assert one.latest(LOG.name).root == TREE.root(20)


def test_a_witness_on_this_machine_is_not_asked_through_a_proxy(server, witness, monkeypatch):
    with stand_in(lambda _: (502, "", {})) as proxy:
        monkeypatch.setenv("http_proxy", proxy)
        assert ask(WitnessClient(witness.key, server.url), 5).note.cosigned_at(witness.key)


def test_a_witness_that_saw_more_or_other_entries_says_so(server, witness):
    client = WitnessClient(witness.key, server.url)
    ask(client, 9)
    with pytest.raises(WitnessError, match="has seen 9 entries, and this checkpoint has 5"):
        ask(client, 5)
    with pytest.raises(WitnessError, match="different history"):
        ask(client, 12, FORK)


@pytest.mark.parametrize(
    ("status", "body", "complaint"),
    [
        (200, str(cosign(TEXT, "stranger", Key("stranger"), 1)), "key other than"),
        (200, str(cosign("other text\n", OTHER.name, OTHER, 1)), "does not hold"),
        (200, "<html>", "bad answer"),
        (200, "x" * (limits.CHECKPOINT_BYTES + 1), "too long"),
        (409, "many\n", "bad answer"),
        (409, "3\n", "kept changing"),
        (307, "", "HTTP 307"),
        (404, "", "add-log"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_no_answer_is_taken_on_trust(status, body, complaint):
    with (
        stand_in(lambda _: (status, body, {"Location": "/elsewhere"})) as url,
        pytest.raises(WitnessError, match=complaint),
    ):
        ask(WitnessClient(OTHER.as_witness, url), 5)


def test_a_checkpoint_is_not_sent_again_once_the_wait_is_over(monkeypatch):
    requests = []

    def slow_conflict(path):
        requests.append(path)
        return 409, "3\n", {}

    clock = SimpleNamespace(monotonic=lambda: len(requests) * limits.WITNESS_WAIT_SECONDS)
    monkeypatch.setattr("pfc.evidence.witness.client.time", clock)
    with stand_in(slow_conflict) as url, pytest.raises(WitnessError, match="did not answer within"):
        ask(WitnessClient(OTHER.as_witness, url), 5)
    assert len(requests) == 1


def test_a_published_checkpoint_needs_the_witness_own_cosignature():
    with (
        stand_in(lambda _: (200, str(TREE.checkpoint(5, LOG)), {})) as url,
        pytest.raises(WitnessError, match="did not cosign"),
    ):
        WitnessClient(OTHER.as_witness, url).latest(LOG.name)


def test_a_stalled_witness_costs_one_wait_and_one_thread(server, witness, monkeypatch):
    monkeypatch.setattr(limits, "WITNESS_WAIT_SECONDS", 60)
    checkpoint = TREE.checkpoint(5, LOG)
    with stalled() as (url, asked):
        stuck, working = WitnessClient(OTHER.as_witness, url), WitnessClient(witness.key, server.url)
        assert gather([stuck], checkpoint, TREE.prover(5), wait=0.01) == (
            [],
            [f"Witness {OTHER.name} did not answer within 0.01 s."],
        )
        assert asked.wait(10)
        lines, problems = gather([stuck, working], checkpoint, TREE.prover(5), wait=60)
    assert [line.name for line in lines] == [witness.key.name]
    assert problems == [f"Witness {OTHER.name} has not answered the previous request."]


@pytest.mark.parametrize(
    "url", ["file:///tmp/x", "witness.example", "http://", "http://h:port", "http://h/?q", "http://u:p@h"]
)
def test_only_http_urls_are_taken(url):
    with pytest.raises(PfcError, match="URL"):
        WitnessClient(OTHER.as_witness, url)
