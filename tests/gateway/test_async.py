"""The gateway in an event loop."""

import asyncio
import threading
from dataclasses import replace

import pytest

import pfc
from tests.gateway.support import PATIENCE, READ, AsyncFiles, outcomes


def test_calls_overlap_and_refusals_raise(home, token):
    async def main():
        together = asyncio.Barrier(20)
        async with home.gateway([AsyncFiles(lambda call: together.wait())]) as gateway:
            results = await asyncio.gather(*(gateway.acall(token, READ) for _ in range(20)))
            with pytest.raises(pfc.CallRefusedError):
                await gateway.acall(token, replace(READ, tool="write"))
        return sorted(result.value for result in results)

    assert asyncio.run(main()) == list(range(20))
    assert outcomes(home) == ["success"] * 20 + ["refused"]


def test_slow_blocking_adapters_hold_up_no_other_call(home, gateway, token, files):
    """There are more of them than the loop's own pool has threads."""
    together = threading.Barrier(40)
    files.act = lambda call: together.wait(PATIENCE / 4)

    async def main():
        await asyncio.gather(*(gateway.acall(token, READ) for _ in range(40)))

    asyncio.run(main())
    assert outcomes(home) == ["success"] * 40


def test_a_guarded_coroutine_gets_its_result_when_it_raises(home, gateway, token):
    @gateway.guard(token, "files:read")
    async def divide(by):
        return 6 / by

    assert asyncio.run(divide(2)) == 3
    with pytest.raises(ZeroDivisionError):
        asyncio.run(divide(0))
    assert outcomes(home) == ["success", "failure"]


def test_a_cancelled_call_gets_a_failure(home, token):
    async def main():
        started = asyncio.Event()

        async def hang(call):
            started.set()
            await asyncio.Event().wait()

        async with home.gateway([AsyncFiles(hang)]) as gateway:
            task = asyncio.create_task(gateway.acall(token, READ))
            await started.wait()
            while task.cancel():  # Again and again, so also while the result is being written.
                await asyncio.sleep(0)
            assert task.cancelled()
            assert outcomes(home) == ["failure"]

    asyncio.run(main())


@pytest.mark.parametrize("blocking", [True, False])
def test_a_call_that_is_cancelled_during_its_check_does_not_run(home, token, files, blocking):
    adapter = files if blocking else AsyncFiles()

    async def main():
        async with home.gateway([adapter]) as gateway:
            with home.ledger() as other, other.transaction():  # The check has to wait for this lock.
                task = asyncio.create_task(gateway.acall(token, READ))
                await asyncio.sleep(0)
                task.cancel()
                await asyncio.sleep(0)
            with pytest.raises(asyncio.CancelledError):
                await task

    asyncio.run(main())
    assert adapter.calls == []
    # A thread that had not yet started decides nothing.
    assert outcomes(home) == ["not-run"] or (blocking and outcomes(home) == [])


def test_a_blocking_adapter_is_recorded_as_it_ends_even_if_cancelled(home, gateway, token, files):
    started, release = threading.Event(), threading.Event()
    files.act = lambda call: started.set() or release.wait(PATIENCE)

    async def main():
        task = asyncio.create_task(gateway.acall(token, READ))
        await asyncio.to_thread(started.wait, PATIENCE)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert outcomes(home) == ["unknown"]
        release.set()
        await gateway.aclose()

    asyncio.run(main())
    assert outcomes(home) == ["success"]


def test_aclose_waits_for_calls_in_flight(home, token):
    async def main():
        release = asyncio.Event()
        gateway = home.gateway([AsyncFiles(lambda call: release.wait())])
        running, closing = (
            asyncio.create_task(gateway.acall(token, READ)),
            asyncio.create_task(gateway.aclose()),
        )
        await asyncio.sleep(0)
        with pytest.raises(pfc.GatewayClosedError):
            await gateway.acall(token, READ)
        assert not closing.done()
        release.set()
        await closing
        assert outcomes(home) == ["success"]
        assert (await running).value is True

    asyncio.run(main())


def test_a_coroutine_that_was_not_awaited_is_never_handed_back(home, gateway, token):
    @gateway.guard(token, "files:read")
    async def read():
        return asyncio.sleep(0)

    with pytest.raises(pfc.InputError, match="await"):
        asyncio.run(read())
    assert outcomes(home) == ["failure"]


def test_a_blocking_adapter_that_raises_stop_iteration_ends_the_call(home, gateway, token, files):
    files.act = lambda call: next(iter(()))
    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(asyncio.wait_for(gateway.acall(token, READ), PATIENCE))
    assert outcomes(home) == ["failure"]
