"""The conformance suite. Each module here that has `CASES` is part of it."""

import pkgutil
from importlib import import_module

from tests.conformance.case import Case


def all_cases() -> list[Case]:
    modules = (import_module(found.name) for found in pkgutil.iter_modules(__path__, f"{__name__}."))
    return [case for module in modules for case in getattr(module, "CASES", ())]
