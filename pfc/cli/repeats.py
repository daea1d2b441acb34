"""No option is dropped in silence. Of an option that takes one value and is given twice, only the last counts.

That is a warning and no error, since scripts add an option to override one that they were given.
"""

from collections import Counter
from typing import Any

import typer
from typer.core import TyperCommand, TyperOption

from pfc.cli.common import warn
from pfc.errors import InputError
from pfc.format.text import quoted

_MARKED = "pfc.words_after_the_mark"


class _NoticingRepeats(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for option, count in Counter(given).items():
            if count > 1 and isinstance(option, TyperOption) and not (option.multiple or option.is_flag):
                warn(f"{option.opts[0]} takes one value, so only the last of the {count} counts.")
        ctx.meta[_MARKED] = args[args.index("--") + 1 :] if "--" in args else []
        return super().parse_args(ctx, args)


def refuse_strays(context: typer.Context, words: list[str]) -> None:
    """A word that slipped out of an option must not be run as a server's command. Only those after `--` may."""
    if len(words) > len(context.meta[_MARKED]):
        raise InputError(
            f"{quoted(words[0])} is not an option. Give each tool its own --tool, and put a server's command after --."
        )


def notice_repeats(app: typer.Typer) -> None:
    for command in app.registered_commands:
        command.cls = _NoticingRepeats
    for group in app.registered_groups:
        if group.typer_instance is not None:
            notice_repeats(group.typer_instance)
