"""Change any one field of a ledger, with and without repairing the hashes."""

import copy
import random

import pytest

import pfc
from pfc.demo.forgery import jsonl, rechained
from tests.conformance.builder import WRITE, Story


def history():
    """One entry of every sort."""
    story = Story()
    token = story.token(story.root(max_uses=2, extensions={"origin": story.settings.origin}))
    story.result(story.call(token, idempotency_key="k", extensions={"caller": "local"}))
    story.call(token, WRITE, refused=["ACTION_NOT_PERMITTED", "TARGET_NOT_PERMITTED"])
    story.revoke(token)
    story.revoke_key("approver")
    story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})
    return story.entries


ENTRIES = history()


def paths(value, above=()):
    for name in value if isinstance(value, dict) else range(len(value)):
        yield (*above, name)
        if isinstance(value[name], dict | list):
            yield from paths(value[name], (*above, name))


def near_miss(value, chance):
    """Another value that is most likely still well formed."""
    if isinstance(value, int):
        return value + 1
    if isinstance(value, dict):
        return {**value, "added": 1}
    if isinstance(value, list):
        return [*value, "added"]
    place = chance.choice([i for i, char in enumerate(value) if char.isdigit()] or [len(value)])
    return value[:place] + ("2" if value[place : place + 1] == "1" else "1") + value[place + 1 :]


def changed(entry, path, chance, *, gently):
    entry = holder = copy.deepcopy(entry)
    for name in path[:-1]:
        holder = holder[name]
    old = holder[path[-1]]
    if gently:
        holder[path[-1]] = near_miss(old, chance)
    elif chance.random() < 0.3:
        del holder[path[-1]]
    else:
        holder[path[-1]] = chance.choice([v for v in (None, "", -1, 0.5, [], {}, [[]], "\x1b") if v != old])
    return entry


def passes(path, entries):
    path.write_bytes(jsonl(entries))
    try:
        return pfc.verify_ledger(path).ok
    except pfc.InputError:  # An unknown kind or format: there is no verdict.
        return False


def signed_part(entries):
    return [(entry.get("kind"), entry.get("refId"), entry.get("payload")) for entry in entries]


@pytest.mark.parametrize("position", range(len(ENTRIES)))
def test_no_changed_signed_value_passes(position, tmp_path):
    path, chance = tmp_path / "ledger.jsonl", random.Random(position)
    # The ledger ends at the changed entry, so that no later entry can give the change away.
    earlier, entry = ENTRIES[:position], ENTRIES[position]
    assert passes(path, rechained([*earlier, entry]))
    for field in paths(entry):
        for gently in (True, False):
            tampered = [*earlier, changed(entry, field, chance, gently=gently)]
            assert not passes(path, tampered), field
            repaired = rechained(tampered)
            if signed_part(repaired) != signed_part([*earlier, entry]):
                assert not passes(path, repaired), field


@pytest.mark.parametrize("position", range(len(ENTRIES) - 1))
def test_no_entry_can_be_dropped_doubled_or_moved(position, tmp_path):
    before, (entry, following), after = ENTRIES[:position], ENTRIES[position:][:2], ENTRIES[position + 2 :]
    for middle in ([following], [entry, entry, following], [following, entry]):
        tampered = [*before, *middle, *after]
        assert not passes(tmp_path / "ledger.jsonl", tampered)
        assert not passes(tmp_path / "ledger.jsonl", rechained(tampered))
