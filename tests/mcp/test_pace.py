"""How fast a server that never stops talking is read."""

import asyncio

import httpx2
import pytest

from pfc.mcp.http.events import EventStream
from pfc.mcp.http.link import EVENT_STREAM
from pfc.mcp.pace import BURST, SHARED_PER_SECOND, Pace


@pytest.fixture(autouse=True)
def nobody_rests(monkeypatch):
    monkeypatch.setattr(Pace, "_shared_until", 0.0)


def test_a_server_that_answers_what_it_is_asked_never_rests():
    pace = Pace(lambda: 0)
    for _ in range(3 * BURST):
        pace.sent()
        assert pace.rest_after(10, 100_000) == 0


def test_those_that_flood_share_one_rate_and_others_do_not_wait():
    flooding, quiet = [Pace(lambda: 0) for _ in range(3)], Pace(lambda: 0)
    assert [each.rest_after(BURST + SHARED_PER_SECOND, 0) for each in flooding] == [1, 2, 3]
    assert quiet.rest_after(BURST, 0) == 0


def test_an_endless_line_is_a_flood_too_and_silence_restores_the_allowance():
    now = 0
    pace = Pace(lambda: now)
    assert pace.rest_after(0, 100 << 20) > 0
    now = 60
    assert pace.rest_after(BURST, 0) == 0


def test_an_event_stream_is_paced_and_loses_nothing(monkeypatch):
    sent, heard, rests = [str(number).encode() for number in range(BURST + 10)], [], []

    async def sleep(seconds):
        rests.append(seconds)

    monkeypatch.setattr(asyncio, "sleep", sleep)
    body = b"".join(b"data: %b\n\n" % each for each in sent)
    request = httpx2.Request("GET", "http://127.0.0.1/mcp")
    response = httpx2.Response(200, headers={"content-type": EVENT_STREAM}, content=body, request=request)
    asyncio.run(EventStream(None, {}, 1000, heard.append, pace=Pace(lambda: 0)).read(response))
    assert heard == sent
    assert rests[-1] == pytest.approx(10 / SHARED_PER_SECOND, rel=0.1)
