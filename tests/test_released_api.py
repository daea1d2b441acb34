"""What a program could rely on in the last release is still there: names, parameters, options and routes.

`python -m tests.test_released_api` records the surface again. Do that only at a release.
"""

import enum
import inspect
import json
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

import pfc
from pfc.console.access import Access
from pfc.console.api import Api
from tests.reference_pages import commands

ROOT = Path(__file__).parent.parent
RECORD = ROOT / "fixtures" / "released-api.json"
REQUIRED = "required"


def parameters(function):
    def default(value):
        if value is inspect.Parameter.empty:
            return REQUIRED
        return "a function" if callable(value) else repr(value)

    return [
        [each.name, each.kind.name, default(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def members(kind):
    """Each public attribute that pfc defines, with its parameters if it is a method."""
    if issubclass(kind, enum.Enum):
        yield from ((member.name, member.value) for member in kind)
    yield from ((name, "attribute") for name in getattr(kind, "model_fields", ()))
    for base in (base for base in kind.__mro__ if base.__module__.startswith("pfc")):
        for name in {*vars(base), *vars(base).get("__dataclass_fields__", ())}:
            value = inspect.getattr_static(kind, name, None)
            if name.startswith(("_", "model_")) or isinstance(value, enum.Enum | enum.property):
                continue
            yield name, parameters(getattr(kind, name)) if is_method(value) else "attribute"


def is_method(value):
    return inspect.isfunction(value) or isinstance(value, classmethod | staticmethod)


def library():
    found = {}
    for name in pfc.__all__:
        value = getattr(pfc, name)
        if not inspect.isclass(value):
            found[name] = parameters(value)
            continue
        found[name] = "class"
        if inspect.isfunction(value.__init__) and not hasattr(value, "model_fields"):
            found[f"{name}()"] = parameters(value.__init__)
        bases = (base.__name__ for base in value.__mro__[1:] if base.__name__ in pfc.__all__)
        found |= {f"{name} is a {base}": True for base in bases}
        found |= {f"{name}.{member}": shape for member, shape in members(value)}
    return found


def command_line():
    found = {}
    for name, command in commands():
        arguments = [each for each in command.params if each.param_type_name == "argument"]
        found[name] = [
            [f"argument {place}", "POSITIONAL_ONLY", REQUIRED if each.required else "None"]
            for place, each in enumerate(arguments)
        ] + [
            [spelling, "KEYWORD_ONLY", REQUIRED if each.required else repr(each.default)]
            for each in command.params
            if each not in arguments
            for spelling in each.opts + each.secondary_opts
        ]
    return found


def routes():
    found = {}
    with TemporaryDirectory() as folder, Api(pfc.Home(folder).initialize(), Access(1), user="human") as api:
        for operation in api.operations:
            route = f"{operation.method} {operation.path}"
            found[route] = [
                [field.alias or name, "KEYWORD_ONLY", REQUIRED if field.is_required() else "optional"]
                for name, field in operation.takes.model_fields.items()
            ]
            found |= {f"{route} gives {name}": True for name in operation.gives.model_fields}
    return found


SURFACES = {"library": library, "commands": command_line, "routes": routes}


def still_serves(released, now):
    """Whether every call that fitted the released parameters fits today's, and means the same."""
    if not (isinstance(released, list) and isinstance(now, list)):
        return released == now
    today = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    for place, (name, kind, default) in enumerate(released):
        new_place, new_kind, new_default = today.pop(name, (None, None, None))
        if kind != new_kind or default not in (REQUIRED, new_default):
            return False
        if kind.startswith("POSITIONAL") and place != new_place:
            return False
    return all(default != REQUIRED or kind.startswith("VAR") for _, kind, default in today.values())


@pytest.mark.parametrize("surface", SURFACES)
def test_nothing_that_was_released_is_gone_or_changed(surface):
    released, now = json.loads(RECORD.read_bytes())[surface], SURFACES[surface]()
    assert released
    assert [name for name in released if not still_serves(released[name], now.get(name))] == []


@pytest.mark.parametrize(
    ("later", "serves"),
    [
        (lambda a, b=1, c=2, *, d=3: None, True),
        (lambda a=0, b=1: None, True),
        (lambda a, b=2: None, False),
        (lambda a, c=2, b=1: None, False),
        (lambda a, *, b=1: None, False),
        (lambda a, b=1, *, c: None, False),
        (lambda a: None, False),
    ],
)
def test_a_break_is_noticed(later, serves):
    assert still_serves(parameters(lambda a, b=1: None), parameters(later)) is serves


def to_record(surface):
    """A class's member is promised once the manual's code names it, or if an earlier release had it on record."""
    released = json.loads(RECORD.read_bytes())[surface]
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").rglob("*.md"))
    named = set(re.findall(r"[`.](\w+)", manual))
    for name, shape in sorted(SURFACES[surface]().items()):
        if surface != "library" or "." not in name or name in released or name.partition(".")[2] in named:
            yield f"  {json.dumps(name)}: {json.dumps(shape)}"


if __name__ == "__main__":
    sections = [f' "{surface}": {{\n' + ",\n".join(to_record(surface)) + "\n }" for surface in SURFACES]
    RECORD.write_text("{\n" + ",\n".join(sections) + "\n}\n")
