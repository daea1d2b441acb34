"""Templates to text. Whatever comes from a ledger is escaped, made visible and cut to a bounded length."""

import base64
import hashlib
import re
from functools import cache
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from pfc import accelerator
from pfc.format.scope import tool_of
from pfc.format.text import counted, printable, spelled_out
from pfc.format.times import MILLISECOND, duration_text, plain_time
from pfc.report.blind_spots import PLAIN_GAPS
from pfc.report.calls import most_telling
from pfc.report.causes import causes
from pfc.report.explanation import statements
from pfc.report.shortlist import LISTED
from pfc.report.verdicts import KEYS_ARE_UNCONFIRMED, NOBODY_IS_SHOWN

_LONGEST_TEXT = 1000
_LONGEST_DISCLOSURE = 50_000
_RIGHT_TO_LEFT = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT_WORDS = re.compile(f"{_RIGHT_TO_LEFT}+(?:[ _-]{_RIGHT_TO_LEFT}+)*")


def stylesheet() -> str:
    """The look that the report and the console share."""
    return (files("pfc.report") / "style.css").read_text(encoding="utf-8")


def render(template: str, **values: object) -> str:
    style = stylesheet()
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return _environment().get_template(template).render(values, style=Markup(style), style_hash=style_hash)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pfc.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "causes": causes,
        "counted": counted,
        "duration": lambda nanoseconds: duration_text(nanoseconds // MILLISECOND),
        "in_full": lambda text: _shown(text, _LONGEST_DISCLOSURE),
        "most_telling": most_telling,
        "number": "{:,}".format,
        "spelled": spelled_out,
        "statements": statements,
        "time": plain_time,
        "tool": lambda names: tool_of(*names[:2]),
    }
    environment.globals |= {
        "is_accelerated": lambda: accelerator.native() is not None,
        "LISTED": LISTED,
        "PLAIN_GAPS": PLAIN_GAPS,
        "NOBODY_IS_SHOWN": NOBODY_IS_SHOWN,
        "KEYS_ARE_UNCONFIRMED": KEYS_ARE_UNCONFIRMED,
    }
    return environment


def _shown(value: object, longest: int = _LONGEST_TEXT) -> object:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    hidden = len(value) - longest
    cut = f" [{counted(hidden, 'more character')} not shown]" if hidden > 0 else ""
    text = escape(printable(value[:longest]) + cut)
    # Left to itself, an Arabic or Hebrew name would swap places with the names and numbers beside it.
    return text if text.isascii() else Markup(_RIGHT_TO_LEFT_WORDS.sub(r"<bdi>\g<0></bdi>", str(text)))
