"""Keeping a client's request open while its call waits for an approval.

Nothing is sent to the server meanwhile. The client is told that the call is alive, so that it does not give up.
"""

import asyncio
from typing import NamedTuple

from pfc.gateway.calls import Admission
from pfc.gateway.waiting import Wait
from pfc.mcp.exchanges import Exchange
from pfc.mcp.jsonrpc import Message

_PROGRESS_SECONDS = 5
# Progress must only rise, and the server's own is yet to come.
_STEP = 2**-20


class Asking(NamedTuple):
    """A refusal that an approver could lift. `answer` is what the client gets if nobody does."""

    admission: Admission
    answer: Message


async def answered(exchange: Exchange, wait: Wait, admission: Admission) -> bool:
    """Whether to decide the request afresh. Never so once it is cancelled, or its client has gone."""
    if exchange.ending or not wait.holds(admission):
        return False
    if exchange.timer:  # The server's time limit is not the approver's.
        exchange.timer.cancel()
    exchange.channel.keep_open()
    answer = asyncio.create_task(wait.aanswered(admission))
    try:
        while not answer.done() and exchange.ending is None and exchange.channel.is_open:
            _report_progress(exchange, admission)
            await exchange.unless_ended(asyncio.wait([answer], timeout=_PROGRESS_SECONDS))
        return exchange.ending is None and exchange.channel.is_open and answer.result()
    finally:
        answer.cancel()


def past_the_wait(exchange: Exchange, progress: object) -> object:
    """The server's progress, raised if need be above what the client was told while the call waited."""
    if exchange.progress and isinstance(progress, int | float) and progress <= exchange.progress:
        exchange.progress += _STEP
        return exchange.progress
    return progress


def _report_progress(exchange: Exchange, admission: Admission) -> None:
    if exchange.progress_token is not None:
        exchange.progress += _STEP
        text = " of ".join(filter(None, ("Waiting for a person's approval", admission.request_id)))
        params = {"progressToken": exchange.progress_token, "progress": exchange.progress, "message": text}
        exchange.channel.send({"jsonrpc": "2.0", "method": "notifications/progress", "params": params})
