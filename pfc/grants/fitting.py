"""Whether a grant's terms fit the schemas of its tools. It advises whoever signs, and no verdict rests on it.

A misspelt argument is an error, since the real one would be left with no limit. All else is a warning, because a
schema may say less than its server accepts.
"""

import difflib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pfc.errors import InputError
from pfc.format.canonical import JsonObject
from pfc.format.terms.fields import EACH_ITEM, field_text, folded
from pfc.format.terms.models import Constraint, Term, Terms
from pfc.format.text import quoted

_NUMBERS, _TEXT = frozenset({"number", "integer"}), frozenset({"string"})
_ON_PATHS = ("under", "glob", "notUnder", "notGlob")
_PATH_NAME = re.compile(r"(PATH|FILE|FILENAME|DIR|DIRECTORY|FOLDER)S?$|^(SOURCE|DESTINATION|SRC|DST|DEST)$")
_MAX_ALTERNATIVES = 64

Field = tuple[str, ...]


def on_arguments(terms: Terms) -> list[Term]:
    """The terms that name an argument, with each exemption as the constraint that it is."""
    exemptions = (
        rule.unless.model_copy(update={"target": rule.target}) for rule in terms.approvals if rule.unless
    )
    return [term for term in (*terms.listed(), *exemptions) if term.field]


def misfits(terms: Terms, targets: frozenset[str], definitions: Mapping[str, JsonObject]) -> list[str]:
    """Warnings about the tools whose schemas list their arguments. Raises InputError for a misspelt one."""
    schemas = {target: _Schema(each.get("inputSchema")) for target, each in sorted(definitions.items())}
    schemas = {target: schema for target, schema in schemas.items() if schema.lists_arguments}
    found = []
    for term in on_arguments(terms):
        reach = {target: schema for target, schema in schemas.items() if term.applies_to(target)}
        is_all = len(reach) == sum(map(term.applies_to, targets))
        if reach and is_all and not any(schema.at(term.field) for schema in reach.values()):
            found.append(_unknown(term, list(reach.values())))
        else:
            found += [text for target, each in reach.items() if (text := _misfit(term, target, each))]
    for target, schema in schemas.items():
        found += _ways_around([term for term in terms.constraints if term.applies_to(target)], target, schema)
    return list(dict.fromkeys(found))


class _Schema:
    """As much of JSON Schema as says which arguments there are, and of what types."""

    def __init__(self, document: Any) -> None:
        self._document = document
        self.lists_arguments = any("properties" in each for each in self.at(()))

    def at(self, field: Sequence[str]) -> list[JsonObject]:
        """The alternatives for a field, and none if the schema rules it out. An empty one says nothing."""
        found = self._alternatives([self._document])
        for name in field:
            found = self._alternatives([inner for each in found for inner in _step(each, name)])
        return found

    def names(self, field: Sequence[str] = ()) -> list[str]:
        return list(dict.fromkeys(name for each in self.at(field) for name in _properties(each)))

    def types(self, field: Sequence[str]) -> set[str]:
        """Empty if any may do."""
        stated = [_types(each) for each in self.at(field)]
        return set().union(*stated) - {"null"} if all(stated) else set()

    def _alternatives(self, pending: list[Any]) -> list[JsonObject]:
        found: list[JsonObject] = []
        for _ in range(_MAX_ALTERNATIVES):  # References may form a loop.
            if not pending:
                return found
            schema = each if isinstance(each := pending.pop(), dict) else {}
            lists = [schema[key] for key in ("anyOf", "oneOf", "allOf") if isinstance(schema.get(key), list)]
            inner = [each for listed in lists for each in listed]
            inner += [self._referred(schema["$ref"])] if isinstance(schema.get("$ref"), str) else []
            pending += inner
            if not inner or "properties" in schema:
                found.append(schema)
        return [*found, {}]

    def _referred(self, reference: str) -> Any:
        found = self._document if reference.startswith("#") else None
        for name in reference.split("/")[1:]:
            found = found.get(name) if isinstance(found, dict) else None
        return found


def _properties(schema: JsonObject) -> JsonObject:
    return found if isinstance(found := schema.get("properties"), dict) else {}


def _types(schema: JsonObject) -> set[str]:
    stated = schema.get("type")
    return {each for each in (stated if isinstance(stated, list) else [stated]) if isinstance(each, str)}


def _step(schema: JsonObject, name: str) -> list[Any]:
    if (types := _types(schema)) and ("array" if name == EACH_ITEM else "object") not in types:
        return []
    if name == EACH_ITEM:
        return [schema.get("items")]
    if name in _properties(schema):
        return [_properties(schema)[name]]
    is_open = (
        "properties" not in schema or schema.get("additionalProperties") or "patternProperties" in schema
    )
    return [{}] if is_open else []


def _unknown(term: Term, schemas: Sequence[_Schema]) -> str:
    known = max(
        size for size in range(len(term.field)) if any(each.at(term.field[:size]) for each in schemas)
    )
    names = {folded(name): name for each in schemas for name in each.names(term.field[:known])}
    text = f"No tool that {quoted(str(term))} is about has the argument {quoted(field_text(term.field))}."
    if close := difflib.get_close_matches(folded(term.field[known]), names, n=1, cutoff=0.75):
        raise InputError(f"{text} Did you mean {quoted(names[close[0]])}?")
    return text


def _misfit(term: Term, target: str, schema: _Schema) -> str | None:
    name, rule = quoted(field_text(term.field)), quoted(str(term))
    if not schema.at(term.field):
        if isinstance(term, Constraint) and term.optional:
            return None
        return f"{quoted(target)} has no argument {name}, so none of its calls can keep to {rule}."
    types, wanted = schema.types(term.field), _types_for(term)
    if not types or not wanted or types & wanted:
        return None
    advice = f" For each item, write {quoted(field_text((*term.field, EACH_ITEM)))}." * ("array" in types)
    stated = quoted(" or ".join(sorted(types)))
    return f"In {quoted(target)}, {name} has the type {stated}, so it cannot keep to {rule}.{advice}"


def _types_for(term: Term) -> frozenset[str]:
    if not isinstance(term, Constraint) or term.is_bound:
        return _NUMBERS
    if term.test in ("oneOf", "notOneOf"):
        kinds = {str: _TEXT, bool: {"boolean"}, list: {"array"}, dict: {"object"}, type(None): {"null"}}
        return frozenset(name for value in term.values for name in kinds.get(type(value), _NUMBERS))
    return frozenset({"object"}) if term.test == "only" else _TEXT


def _ways_around(constraints: Sequence[Constraint], target: str, schema: _Schema) -> Iterator[str]:
    """Arguments with no limit that seem to hold what a limited one does, such as `paths` beside `path`."""
    limited = {term.field[0] for term in constraints if term.field}
    allowed = [term.values for term in constraints if term.test == "only" and not term.field]
    for name in schema.names():
        if name in limited or not all(name in names for names in allowed):
            continue
        field: Field = (name, EACH_ITEM) if "array" in schema.types([name]) else (name,)
        for term in constraints:
            if term.field and _is_akin(name, term, schema.types(field)):
                rule = term.model_copy(update={"target": target, "field": field, "optional": True})
                yield (
                    f"{quoted(str(term))} does not limit the argument {quoted(name)} of {quoted(target)}. "
                    f"To limit it, add --arg {quoted(str(rule))}."
                )
                break


def _is_akin(name: str, term: Constraint, types: set[str]) -> bool:
    if types and not types & _types_for(term):
        return False
    is_plural = folded(name).removesuffix("S") == folded(term.field[0]).removesuffix("S")
    return is_plural or (term.test in _ON_PATHS and bool(_PATH_NAME.search(folded(name))))
