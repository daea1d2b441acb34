"""A rebuild that reads on threads and writes in bulk finds what a plain replay does."""

from contextlib import closing

import pytest

from pfc.ledger import reading_ahead, threaded_lines
from pfc.ledger.file_store import FileStore
from pfc.ledger.index import Index, index_path
from tests.conformance.builder import Story
from tests.verify.improvising import Improviser
from tests.verify.replayed import Replayed


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(threaded_lines, "_BATCH_BYTES", 2000)
    monkeypatch.setattr(reading_ahead, "SAVE_EVERY", 7)


def rebuilt_failures(path):
    """Whether it reached the end, and the failures of each entry that is an artifact."""
    reached_the_end = reading_ahead.rebuild(path, index_path(path))
    with closing(FileStore(path)) as store, closing(Index(index_path(path), store.line_at)) as index:
        return reached_the_end, failures_in(index.state)


def failures_in(state):
    stored = (state.artifacts.get(state.entries.load(position).ref_id) for position in range(state.tip.size))
    return [each and [failure.rule for failure in each.failures] for each in stored]


def test_it_finds_a_forged_signature_and_a_nonce_from_before_a_save(tmp_path):
    story = Story()
    token = story.token()
    first = story.call(token)
    for _ in range(12):
        story.result(story.call(token))
    story.call(token, tamper={"nonce": "another"})
    story.call(token, edits={"nonce": first["nonce"]})
    reached_the_end, failures = rebuilt_failures(story.write(tmp_path))
    assert reached_the_end
    assert failures[-3:] == [[], ["B5"], ["B12"]]


@pytest.mark.slow
def test_it_agrees_with_a_replay_of_a_random_history(tmp_path):
    stories = (Improviser(seed).perform().story for seed in range(50))
    story = next(each for each in stories if not Replayed(each).conclusion.ledger_failures)
    story.payloads.clear()
    assert rebuilt_failures(story.write(tmp_path)) == (True, failures_in(Replayed(story).state))


def test_it_stops_before_a_line_that_is_still_being_written(tmp_path):
    story = Story()
    story.result()
    path = story.write(tmp_path)
    path.write_bytes(path.read_bytes().rstrip())
    reached_the_end, failures = rebuilt_failures(path)
    assert (reached_the_end, len(failures)) == (False, len(story.entries) - 1)
