"""The liar: it tells an honest story again, but signs another value in one field, with the real key.

Whatever follows the lie is built on it, so no hash or signature gives it away: only a rule about the field can.
The fields come from the models. Each is taken from the first entry that has it, in the first story that has one.
"""

import copy
import random
import re
import string
from functools import cache
from typing import NamedTuple

from pydantic import ValidationError

from pfc.format.acts import ACT_MODELS, GenesisPayload
from pfc.format.entries import ARTIFACT_MODELS, payload_facts, subject_of
from pfc.format.keys import Seal, signed
from pfc.format.times import SECOND, TIME_PATTERN, format_time, parse_time
from tests.conformance.builder import ABSENT, Story
from tests.schemas import schema_of
from tests.verify.replayed import Replayed
from tests.verify.stories import honest_scripts

MODELS = {"GENESIS": GenesisPayload, **ACT_MODELS, **ARTIFACT_MODELS}
# The signature itself, and a field that its model refuses whatever its value.
_NO_LIE = [("signature",), ("extensions", "approvals", "unless", "target")]


class Field(NamedTuple):
    """`sort` is an entry's `kind` or an `artifactType`. A `path` passes through a list to any of its items."""

    sort: str
    path: tuple[str, ...]
    choices: tuple
    is_optional: bool

    def __str__(self):
        return f"{self.sort} {'.'.join(self.path)}"


def signed_fields():
    """Each that can have more than one value."""
    for sort, model in MODELS.items():
        schema = schema_of(model)
        yield from (field for field in _fields(sort, (), schema, schema) if field.path not in _NO_LIE)


def _fields(sort, path, node, schema, is_optional=False):
    if "$ref" in node:
        node = schema["$defs"][node["$ref"].rpartition("/")[2]]
    items = node.get("items", {})
    if "properties" in node:
        for name, inner in node["properties"].items():
            yield from _fields(sort, (*path, name), inner, schema, name not in node.get("required", ()))
    elif "$ref" in items:
        yield from _fields(sort, path, items, schema)
    elif is_optional or "const" not in node:
        yield Field(sort, path, tuple(node.get("enum", ())), is_optional)


def _holders(value, path):
    """The objects that have the path's last name."""
    if isinstance(value, list):
        return [holder for item in value for holder in _holders(item, path)]
    if not isinstance(value, dict) or path[0] not in value:
        return []
    return _holders(value[path[0]], path[1:]) if path[1:] else [value]


def _sort_of(entry):
    return entry["payload"].get("artifactType", entry["kind"])


@cache
def _told(script):
    script(story := Story())
    return story


@cache
def honestly(script):
    return Replayed(_told(script))


@cache
def place_of(field):
    """The script of the first story that has the field, and the number of its entry."""
    for script in honest_scripts():
        for position, entry in enumerate(_told(script).entries):
            if _sort_of(entry) == field.sort and _holders(entry["payload"], field.path):
                return script, position
    raise AssertionError(f"No honest story has {field}. Add a conformance case that passes and has it.")


def lies_about(field):
    """Each well-formed lie, and the replay of the story that has it."""
    trust = _told(place_of(field)[0]).trust
    return [(lie, Replayed(story, trust)) for lie, story in _lying_stories(field)]


@cache
def _lying_stories(field):
    script, position = place_of(field)
    truth, name = _told(script), field.path[-1]
    payload = truth.entries[position]["payload"]
    value, dice = _holders(payload, field.path)[0][name], random.Random(str(field))

    def is_a_lie(other):
        try:
            MODELS[field.sort].model_validate(_with(payload, field, other))
        except ValidationError:
            return False
        return other != value

    ways = [[choice] for choice in field.choices] or ways_to_change(value, dice)
    if isinstance(value, str) and not field.choices and not re.fullmatch(TIME_PATTERN, value):
        # What the field says elsewhere, which a rule that only looks a name up would take.
        ways.append(
            [each[name] for entry in truth.entries for each in _holders(entry["payload"], field.path)]
        )
    stories = []
    for way in [*ways, *([[ABSENT]] if field.is_optional else [])]:
        for lie in filter(is_a_lie, way):
            script(story := _LyingStory(position, field, lie))
            stories.append(("nothing" if lie is ABSENT else lie, story))
            break
    return stories


def ways_to_change(value, dice):
    """Each way is a list of tries, of which the first that is well formed is used."""
    if isinstance(value, bool):
        return [[not value]]
    if isinstance(value, int | float):
        return [[0, 1, 2], [value * dice.randint(2, 9) + 1, value + 1]]
    if isinstance(value, list):
        others = [[*value[:-1], other] for item in value[-1:] for other in ways_to_change(item, dice)[0]]
        return [[value[:-1]], others or [["another"]]]
    if not isinstance(value, str):
        return [[{}, "another"]]
    if re.fullmatch(TIME_PATTERN, value):
        return [
            [format_time(parse_time(value) + sign * dice.randint(120, 1200) * SECOND)] for sign in (-1, 1)
        ]
    if value.isdecimal() and len(value) < 20:
        return [["0", "1"], [f"{value}{dice.randint(1, 9)}"]]
    places = [dice.randrange(len(value) // 2, len(value)) for _ in range(40)] if value else []
    return [
        [*(f"{value[:at]}{dice.choice(string.hexdigits[:16])}{value[at + 1 :]}" for at in places), "another"]
    ]


def _with(payload, field, lie):
    payload = copy.deepcopy(payload)
    holder = _holders(payload, field.path)[0]
    if lie is ABSENT:
        del holder[field.path[-1]]
    else:
        holder[field.path[-1]] = lie
    return payload


class _LyingStory(Story):
    def __init__(self, position, field, lie):
        self._position, self._field, self._lie = position, field, lie
        super().__init__()

    def append(self, kind, ref_id, payload):
        if len(self.entries) == self._position and _holders(payload, self._field.path):
            key = next(key for key in self.keys.values() if signed(payload, key) == payload)
            payload = signed(_with(payload, self._field, self._lie), key)
            if self._field.path != ("kind",):
                ref_id = subject_of(payload_facts(kind, payload, "", lambda key_id, _: Seal(key_id)), ref_id)
        return super().append(kind, ref_id, payload)
