"""Three STUB connectors for the demo. They wait about as long as the real services and reach no network."""

import random
from time import sleep
from typing import Any, ClassVar
from uuid import uuid4

from pfc.gateway.calls import Call


class _Stub:
    """Keeps the calls that reached it, so that a scenario can show which did not."""

    name: str
    latency_ms: ClassVar[tuple[int, int]]

    def __init__(self, *, delay: bool = True) -> None:
        self.calls: list[Call] = []
        self._delay = delay

    def execute(self, call: Call) -> Any:
        self.calls.append(call)
        if self._delay:
            sleep(random.uniform(*self.latency_ms) / 1000)
        return {"stub": True, **self.answer(call.arguments)}

    def answer(self, arguments: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError


class StubFirecrawl(_Stub):
    """Stands in for `firecrawl:firecrawl_scrape`."""

    name = "firecrawl"
    latency_ms = (250, 450)

    def answer(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"url": arguments["url"], "markdown": "# Example page\n\nNothing was fetched."}


class StubHubSpot(_Stub):
    """Stands in for `hubspot:manage_crm_objects`."""

    name = "hubspot"
    latency_ms = (90, 180)

    def answer(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"objectType": arguments["objectType"], "id": str(uuid4())}


class StubGmail(_Stub):
    """Stands in for `gmail:create_draft`."""

    name = "gmail"
    latency_ms = (120, 240)

    def answer(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {"draftId": str(uuid4()), "to": arguments["to"]}
