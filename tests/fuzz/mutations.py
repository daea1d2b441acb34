"""Changes that keep JSON well formed. Changed bytes alone would seldom get past the first parser."""

import copy
import json
import random
from contextlib import suppress

AWKWARD = [
    *(None, True, False, [], {}, [[]], [None], {"": {}}),
    *(0, 1, -1, 0.5, -0.0, 1e308, 5e-324, 2**53 - 1, 2**53, 2**64, 10**400),
    *("", " ", "*", "**", "..", "/", "0", "\x00", "\x1b[2J", "\ud800", "\uffff", "\U0001f600", "a" * 300),
    *("0" * 64, "f" * 64, "0" * 128),
    *(
        "0000-01-01T00:00:00.000Z",
        "0001-01-01T00:00:00+23:59",
        "9999-12-31T23:59:59.999Z",
        "2026-02-30T00:00:60Z",
    ),
]


def mutate(data, seed, mutate_bytes):
    chance = random.Random(seed)
    if chance.random() < 0.8:
        with suppress(ValueError, RecursionError):
            holder = [json.loads(data)]
            _change(holder, chance, mutate_bytes)
            return json.dumps(holder[0], separators=(",", ":")).encode()
    return mutate_bytes(data)


def _places(parent):
    for key, child in parent.items() if isinstance(parent, dict) else enumerate(parent):
        yield parent, key
        if isinstance(child, dict | list):
            yield from _places(child)


def _change(holder, chance, mutate_bytes):
    places = list(_places(holder))
    (parent, key), (other_parent, other_key) = chance.choice(places), chance.choice(places)
    value, other = parent[key], copy.deepcopy(other_parent[other_key])
    match chance.randrange(6), value:
        case 0, _ if parent is not holder:
            del parent[key]
        case 1, _:
            parent[key] = other
        case 2 | 3 | 4, str():
            parent[key] = mutate_bytes(value.encode(errors="replace")).decode(errors="ignore")
        case 2 | 3, int() | float():
            parent[key] = value + chance.choice([-1, 1, 1000])
        case 2 | 3, list():
            value.append(copy.deepcopy(chance.choice([*value, other])))
        case 2 | 3, dict():
            value[str(other_key)] = other
        case _:
            parent[key] = chance.choice(AWKWARD)
