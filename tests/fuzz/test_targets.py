"""The fuzz targets keep working between runs of `make fuzz`. This needs no atheris."""

import random

import pytest

from tests.fuzz.mutations import mutate
from tests.fuzz.targets import TARGETS


@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
def test_a_target_accepts_a_seed_and_refuses_a_changed_one(target):
    chance, seeds = random.Random(0), target.seeds()
    seeds = chance.sample(seeds, min(len(seeds), 20))

    def spoil(data):
        place = chance.randrange(len(data) + 1)
        return data[:place] + b"\xff" + data[place + 1 :]

    assert {target.check(seed) for seed in seeds} >= {True}
    assert {target.check(mutate(chance.choice(seeds), number, spoil)) for number in range(15)} >= {False}
