"""Terms as people write them, in flags, grant files and code.

Text that cannot be read is an error that names it. No term is ever dropped, since that would widen the grant.
"""

import json
import re
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any, TypeVar

from pydantic import ValidationError

from pfc.errors import InputError
from pfc.format.canonical import JsonObject, canonical
from pfc.format.jsontext import loads_exact
from pfc.format.terms.checks import CHECKS, newest_version
from pfc.format.terms.fields import number_of, number_text
from pfc.format.terms.models import ApprovalRule, Budget, Constraint, Terms
from pfc.format.text import quoted
from pfc.format.times import MILLISECOND, nanoseconds, parse_duration
from pfc.format.wire import describe
from pfc.signing.keyring import APPROVER

T = TypeVar("T")

ALWAYS = "always"

_STRING = r'"(?:[^"\\]|\\.)*"'
_NAME = rf'{_STRING}|[^\s."<>=?:,]+'
_FIELD = rf"(?P<field>(?:{_NAME})(?:\.(?:{_NAME}))*)"
_WORDS = {check.word: name for name, check in CHECKS.items()} | {
    "equals": "oneOf",
    "=": "oneOf",
    "==": "oneOf",
}
_TESTS = "equals|in|between|under|host|domain|glob|only|runs"
_WORD = rf"(?P<negated>(?<!\S)not\s+)?(?P<word>(?<![!<>=])(?:[<>=]=?)(?![<>=])|(?<!\S)(?:{_TESTS})(?!\S))"
_TOOL = rf'(?:{_STRING}|[^\s":]+):(?:{_STRING}|[^\s"]+)'
# Quoted whole, "a:b" is a tool unless a test follows, which makes it an argument's name.
_QUOTED_TOOL = rf'(?="[^"]*:){_STRING}(?!\s*[<>=]|\s+(?:not|{_TESTS})\s)'
_TARGET = rf"(?:(?P<target>{_TOOL}|{_QUOTED_TOOL})(?:\s+|$))?"
_SPACES = 'Put a name that holds a space in double quotes, as in nas:"Create Share"'

# `only host` names an argument. It is not a test of one called `only`.
_CONSTRAINT = re.compile(rf"{_TARGET}(?:(?!only\s+\w+$){_FIELD}(?P<optional>\?)?\s*)?{_WORD}\s*(?P<rest>.*)")
_BUDGET = re.compile(rf"{_TARGET}(?:calls|sum\s+{_FIELD})\s*<=\s*(?P<limit>\S+)(?:\s+per\s+(?P<period>.+))?")
_AFTER = rf"after\s+(?P<after>{_TOOL}|{_STRING}|\S+)\s+within\s+(?P<within>.+)"
_APPROVAL = re.compile(rf"{_TARGET}(?:{ALWAYS}|{_FIELD}\s*>\s*(?P<above>\S+)|{_AFTER})?")
_PERIODS = {"second": "1s", "minute": "1m", "hour": "1h", "day": "1d", "week": "1w"}


def parse_terms(
    *,
    args: Iterable[str] = (),
    max_calls: int | None = None,
    budgets: Iterable[str] = (),
    approve_when: Iterable[str] = (),
    approve_unless: Iterable[str] = (),
    approvers: Iterable[str] | None = None,
    quorum: int | None = None,
    holder_key_id: str | None = None,
) -> Terms:
    """Terms for `issue_root` or `issue_token`, written as for the flags of `pfc grant`."""
    if any(isinstance(texts, str) for texts in (args, budgets, approve_when, approve_unless, approvers)):
        raise InputError("Give the terms as lists of text, not as one string.")
    approve_when, approve_unless = list(approve_when), list(approve_unless)
    if not (approve_when or approve_unless) and (approvers is not None or quorum is not None):
        raise InputError(
            "Say when the approvers are needed, with --require-approval, --approve-when or --approve-unless."
        )
    if holder_key_id == "":
        raise InputError("The holder's key id is empty. Leave it out for a grant with no holder.")
    signers = {
        "approvers": [APPROVER] if approvers is None else list(dict.fromkeys(approvers)),
        "quorum": 1 if quorum is None else quorum,
    }
    calls = [] if max_calls is None else [f"calls <= {max_calls}"]
    when = (_parsed(text, "approval rule", lambda rule: [_approval(rule, signers)]) for text in approve_when)
    unless = (
        _parsed(text, "approval rule", lambda rule: _exemptions(rule, signers)) for text in approve_unless
    )
    document: JsonObject = {
        "constraints": [term for text in args for term in _parsed(text, "constraint", _constraints)],
        "budgets": [_parsed(text, "budget", _budget) for text in (*calls, *budgets)],
        "approvals": [rule for rules in (*when, *unless) for rule in rules],
    }
    try:
        return Terms.model_validate(document | ({"holderKeyId": holder_key_id} if holder_key_id else {}))
    except ValidationError as error:
        raise InputError(f"These terms cannot be used: {describe(error)}.") from None


def _parsed(text: str, noun: str, read: Callable[[str], T]) -> T:
    try:
        return read(text.strip())
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Value error, ")
    except (ValueError, InputError) as error:
        cause = str(error).rstrip(".")
    raise InputError(f"Cannot use the {noun} {quoted(text)}: {cause}.")


def _constraints(text: str) -> list[Constraint]:
    match = _CONSTRAINT.fullmatch(text)
    if match is None or not (match["field"] or match["word"] == "only"):
        raise ValueError(
            "write it as [CONNECTOR:TOOL] FIELD TEST VALUE, such as 'path under /srv/docs'. The tests are "
            "equals, in, <, <=, >, >=, between, under, host, domain, glob, only and runs. Some may follow `not`. "
            + _SPACES
        )
    subject, word, rest = (
        _subject(match) | {"optional": bool(match["optional"])},
        match["word"],
        match["rest"],
    )
    if match["negated"]:
        tests = _exclusion(word, rest)
    elif word == "between":
        bounds = [_number(bound) for bound in re.split(r"\s+and\s+", rest)]
        if len(bounds) != 2 or Decimal(bounds[0]) > Decimal(bounds[1]):
            raise ValueError("write it as FIELD between LOW and HIGH")
        tests = {"atLeast": bounds[:1], "atMost": bounds[1:]}
    else:
        tests = {_WORDS[word]: _operands(word, rest)}
    return [
        Constraint.model_validate(
            {**subject, "test": name, "values": values, "version": newest_version(name)}
        )
        for name, values in tests.items()
    ]


def _exclusion(word: str, text: str) -> dict[str, list[Any]]:
    if (test := _WORDS.get(f"not {'in' if _WORDS.get(word) == 'oneOf' else word}")) is None:
        raise ValueError("`not` goes with equals, in, under, glob, host and domain")
    values = _operands(word, text)
    if len({float if number_of(value) is not None else type(value) for value in values}) > 1:
        raise ValueError('the values must be of one type, so put "double quotes" around those that are text')
    return {test: values}


def _operands(word: str, text: str) -> list[Any]:
    if word[0] in "<>":
        return [_number(text)]
    if _WORDS[word] == "oneOf":
        return [_json_or_text(item) for item in (_items(text) if word == "in" else [text])]
    items = [_text(item, word) for item in _items(text)]
    return [item.lower() for item in items] if word in ("host", "domain") else items


def _text(item: str, word: str) -> str:
    if item.startswith('"'):
        try:
            return str(json.loads(item))
        except ValueError:
            raise ValueError("inside double quotes, write a backslash as \\\\") from None
    if item[0] == "'":
        raise ValueError('put a value in "double quotes" if it needs any')
    if word == "glob" and re.search(r"[\[\]{}]", item):
        raise ValueError('the wildcards are ?, * and **. To match brackets as they are, use "double quotes"')
    return item


def _items(text: str) -> list[str]:
    item = rf'\s*({_STRING}|[^,"\s](?:[^,]*[^,\s])?)\s*'
    if text and not re.fullmatch(rf"{item}(?:,{item})*", text):
        raise ValueError('separate the values with commas, and put one that holds a comma in "double quotes"')
    return re.findall(rf"{item}(?:,|$)", text)


def _json_or_text(text: str) -> Any:
    """5 is a number and true a boolean. Quoted, they are text, as is whatever is not JSON."""
    if not text or text[0] == text[-1] == "'":
        raise ValueError('give a value, in "double quotes" if it needs any')
    try:
        value = loads_exact(text.encode(errors="surrogatepass"))
    except ValueError:
        if text[0] in '"[{':
            raise ValueError("the value starts like JSON and is not") from None
        value = text
    canonical(value)
    return value


def _budget(text: str) -> Budget:
    match = _BUDGET.fullmatch(text)
    if match is None:
        raise ValueError("write it like 'calls <= 60 per 1m' or 'bank:pay sum amount <= 5000'. " + _SPACES)
    document = _subject(match) | {"limit": _amount(match["limit"])}
    if not match["field"] and "." in document["limit"]:
        raise ValueError("a number of calls is a whole number")
    if period := match["period"]:
        document["periodMs"] = _milliseconds(period)
    return Budget.model_validate(document)


def _approval(text: str, signers: JsonObject) -> ApprovalRule:
    match = _APPROVAL.fullmatch(text)
    if match is None or not text:
        raise ValueError(
            f"write it like '{ALWAYS}', 'git:git_commit', 'bank:pay amount > 4000' or "
            "'mail:send after web:fetch within 8h'. " + _SPACES
        )
    condition: JsonObject = {"above": _amount(match["above"])} if match["above"] else {}
    if earlier := match["after"]:
        if ":" not in earlier or re.search(r'[*?#",]|^:|:$', re.sub(_STRING, "_", earlier)):
            raise ValueError("`after` takes one tool, as CONNECTOR:TOOL, with no pattern or operation")
        condition = {"after": {"target": _target(earlier), "withinMs": _milliseconds(match["within"])}}
    return ApprovalRule.model_validate(_subject(match) | condition | signers)


def _exemptions(text: str, signers: JsonObject) -> list[ApprovalRule]:
    return [
        ApprovalRule.model_validate(
            {"unless": term.model_copy(update={"target": None}), **signers}
            | ({"target": term.target} if term.target else {})
        )
        for term in _constraints(text)
    ]


def _milliseconds(period: str) -> int:
    return nanoseconds(parse_duration(_PERIODS.get(period, period))) // MILLISECOND


def _subject(match: re.Match[str]) -> JsonObject:
    names = re.findall(_NAME, match["field"] or "")
    if any(name[0] != '"' and name != "*" and re.search(r"[\[\]*]", name) for name in names):
        raise ValueError("write each item of a list as .*, such as files.*.path")
    field = [json.loads(name) if name.startswith('"') else name for name in names]
    return {"field": field} | ({"target": _target(match["target"])} if match["target"] else {})


def _target(text: str) -> str:
    return re.sub(_STRING, lambda name: _text(name[0], ""), text)


def _number(text: str) -> str:
    if not re.fullmatch(r"-?[0-9]{1,40}(\.[0-9]{1,18})?", text):
        raise ValueError(f"{quoted(text)} is not a plain number such as 5000 or 0.25, with no separators")
    return number_text(Decimal(text))


def _amount(text: str) -> str:
    if (number := _number(text)).startswith("-"):
        raise ValueError("the number cannot be negative")
    return number
