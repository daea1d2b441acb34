"""The pages of the manual that come from the rule tables and the command line."""

import inspect

import typer.main

from pfc.cli import app
from pfc.demo.results import page, table
from pfc.format.codes import EXTENSION_CODES, INTEGRITY_CODES, PROTOCOL_CODES
from pfc.report.advice import REMEDIES
from pfc.verify.gaps import GAPS
from pfc.verify.rules.catalogue import TABLES

GENERATED = "<!-- Made from the code by `make generate`. Do not edit. -->"

RULES_INTRODUCTION = """\
Issuance, the gateway and the audit run the same rules, in the order below, against the ledger's state at the
entry's position. An artifact also inherits its parent's failures. [The format](format.md) defines *signed by*,
*owned by*, *active* and *skew*, and [the conformance suite](../fixtures/conformance/README.md) has a failing
case for each rule.

Every failure is reported, except that a rule marked *ends* stops the artifact's other checks when it fails.
A rule marked *always* runs even then. A refused call's failures are the reasons for its refusal and are no
violations, except under a rule marked *refusals*. A signed entry that breaks a rule marked *voids* has no effect.
A refusal that fails a rule marked *own word* by what the gateway itself stated gets a note.
The last column lists the [gaps](#gaps) that a rule reports when it lacks the evidence to decide."""

OTHER_LABELS = """\
Two labels appear in a verdict where a rule's number would:

| Label | Meaning |
| --- | --- |
| gateway | The gateway refused for a cause that a receipt cannot hold, such as a name that is too long. |
| recorded | A refusal lists this code, and the replay did not find it. |"""


def rules_page():
    blocks = [GENERATED, "# Rules and failure codes", RULES_INTRODUCTION]
    for kind, rules in TABLES.items():
        rows = [
            (_marked(rule), rule.statement, _listed(rule.codes), _listed(gap.id for gap in rule.gaps))
            for rule in rules
        ]
        blocks += [f"## Each {kind}", table(["Rule", "Holds when", "Codes", "Gaps"], rows)]
    return page(
        *blocks,
        "## Other labels",
        OTHER_LABELS,
        "## Gaps",
        GAPS_INTRODUCTION,
        table(["Id", "What is not established"], ((f"`{gap.id}`", gap.text) for gap in GAPS.values())),
        f"## The {len(PROTOCOL_CODES)} codes of PFC v0.13",
        "An *integrity* code means that the evidence itself is unsound, and makes `chainIntact` false.",
        table(
            ["Code", "Integrity", "What to do"],
            ((f"`{code}`", code in INTEGRITY_CODES, REMEDIES[code]) for code in PROTOCOL_CODES),
        ),
        "## Codes of pfc's extensions",
        table(["Code", "What to do"], ((f"`{code}`", REMEDIES[code]) for code in EXTENSION_CODES)),
    )


def _listed(names):
    return ", ".join(f"`{name}`" for name in names)


def _marked(rule):
    marks = {
        "ends": rule.ends,
        "always": rule.always,
        "refusals": rule.binds_refusals,
        "own word": rule.self_inflicted,
        "voids": rule.voids_act,
    }
    return rule.id + "".join(f" *{mark}*" for mark, applies in marks.items() if applies)


GAPS_INTRODUCTION = """\
A gap is something that the evidence cannot show either way. A verdict lists its gaps by these ids, which never
change. The sentences are for people and may be reworded, and a verdict fills in the words in braces."""

COMMANDS_INTRODUCTION = """\
`--home DIR` may come before or after the command. With `--json`, standard output is one JSON document, which for
an error is `{"ok": false, "error", "codes"}`. Durations are written like `90s`, `15m`, `8h`, `30d` or `1h30m`.

A command exits 0 if it did what was asked, 1 if the rules refused it, and 2 if it could not proceed.
[Auditing](auditing.md#exit-codes) has the exit codes of `pfc verify`."""


def commands(group=None, words=("pfc",)):
    """Each command by its full name."""
    for name, command in (group or typer.main.get_command(app)).commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        elif not command.hidden:
            yield " ".join((*words, name)), command


def commands_page():
    found = dict(commands())
    overview = (
        (f"[`{name}`](#{name.replace(' ', '-')})", command.help.partition("\n\n")[0])
        for name, command in found.items()
    )
    blocks = [GENERATED, "# Commands", COMMANDS_INTRODUCTION, table(["Command", "What it does"], overview)]
    for name, command in found.items():
        rows = [_parameter(parameter) for parameter in command.params if not parameter.hidden]
        blocks += [f"## {name}", inspect.cleandoc(command.help)]
        blocks += [table(["Parameter", "Meaning"], rows)] if rows else []
    return page(*blocks)


def _parameter(parameter):
    value = parameter.metavar or parameter.name.upper()
    if parameter.param_type_name == "argument":
        spelling = value
    else:
        spelling = ", ".join(parameter.opts + parameter.secondary_opts) + (
            "" if parameter.is_flag else f" {value}"
        )
    meaning = parameter.help or ""
    if parameter.required:
        meaning += " Required."
    elif parameter.default and parameter.default is not True:
        meaning += f" Default: `{parameter.default}`."
    return f"`{spelling}`", meaning
