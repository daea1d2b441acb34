"""Templates to text. Whatever comes from a ledger is escaped, made visible and cut to a bounded length."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pfc.format.scope import tool_of
from pfc.format.text import counted, printable, spelled_out
from pfc.format.times import MILLISECOND, duration_text, format_time
from pfc.report.events import event_of
from pfc.report.explanation import statements

_LONGEST_TEXT = 400


def stylesheet() -> str:
    """The look that the report and the console share."""
    return (files("pfc.report") / "style.css").read_text(encoding="utf-8")


def render(template: str, **values: object) -> str:
    environment = Environment(
        loader=PackageLoader("pfc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "duration": lambda nanoseconds: duration_text(nanoseconds // MILLISECOND),
        "event": event_of,
        "number": "{:,}".format,
        "spelled": spelled_out,
        "statements": statements,
        "time": lambda instant: format_time(instant).replace("T", " ").removesuffix("Z"),
        "tool": lambda names: tool_of(*names[:2]),
    }
    style = stylesheet()
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return environment.get_template(template).render(values, style=Markup(style), style_hash=style_hash)


def _shown(value: object) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    hidden = len(value) - _LONGEST_TEXT
    cut = f" [{counted(hidden, 'more character')} not shown]" if hidden > 0 else ""
    return printable(value[:_LONGEST_TEXT]) + cut
