"""Delivers one notice through Apprise. Run as a program, it reads the notice from standard input.

A service is named by its place in the list and by its kind, since its URL often holds a secret.
"""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from pfc.errors import InputError, PfcError
from pfc.format.times import format_time
from pfc.notices.settings import FILE_NAME, load_settings

_GIVE_UP_SECONDS = 60


class Delivery(NamedTuple):
    """`fault` is None if the service took the notice."""

    service: str
    fault: str | None

    def __str__(self) -> str:
        return f"{self.service}: {self.fault or 'sent'}"


def deliver(urls: list[str], title: str, body: str) -> list[Delivery]:
    try:
        import apprise
    except ModuleNotFoundError:
        raise PfcError("Notices need Apprise, which comes with an extra: pip install 'pfc[notify]'") from None

    def send(number: int, service: apprise.NotifyBase | None) -> Delivery:
        if service is None:
            return Delivery(
                f"URL {number}", "Apprise cannot read this URL, or lacks a package for its service"
            )
        sent = apprise.Apprise(service).notify(body, title, body_format=apprise.NotifyFormat.TEXT)
        fault = None if sent else "the service could not be reached, or refused the notice"
        return Delivery(f"URL {number} ({service.service_name})", fault)

    services = [apprise.Apprise.instantiate(url) for url in urls]
    with ThreadPoolExecutor(8) as threads:  # One service that hangs must not hold up the others.
        return list(threads.map(send, range(1, len(urls) + 1), services))


def send_test(home: Path) -> list[Delivery]:
    """Outside the limit on notices, and waits for each service's answer."""
    settings = load_settings(home)
    if not settings.notices.urls:
        raise InputError(f'No notices are set up. Put urls = ["..."] under [notices] in {home / FILE_NAME}.')
    where = f"Answer them at {settings.page}" if settings.page else "Answer them with: pfc approve"
    return deliver(
        settings.notices.urls, "pfc: a test", f"Calls that wait for approval are announced here. {where}"
    )


def _main() -> None:
    def report(fault: object) -> None:
        print(format_time(time.time_ns()), fault, flush=True)

    def give_up() -> None:
        report(f"A service gave no answer in {_GIVE_UP_SECONDS} s.")
        os._exit(1)

    watchdog = threading.Timer(_GIVE_UP_SECONDS, give_up)
    watchdog.daemon = True
    watchdog.start()
    try:
        for delivery in deliver(**json.load(sys.stdin)):
            if delivery.fault:
                report(delivery)
    except PfcError as error:
        report(error)


if __name__ == "__main__":
    _main()
