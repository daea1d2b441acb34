"""The audit's shards on a Dask cluster. The replay, and so the verdict, stays here."""

import logging
import pickle
import time
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from pfc.audit.workers import Arguments, build_id, in_order
from pfc.errors import InputError, PfcError
from pfc.format.text import quoted

T = TypeVar("T")

CONNECT_SECONDS = 10
# How long the cluster may have no worker at all.
NO_WORKER_SECONDS = 60
_LOOK_SECONDS = 1
# Each task under way holds a shard and its entries in this process.
_MOST_AHEAD = 64


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("--cluster needs Dask. Install it with `pip install 'pfc[cluster]'`.") from error
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("--cluster needs a scheduler's address, such as tcp://scheduler:8786.")
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # It logs a traceback for each fault below.
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"Cannot reach a Dask scheduler at {quoted(address)}: {error}.") from error
    with client:
        yield Cluster(client)


class Cluster:
    """Dask itself runs a task again when its worker dies."""

    def __init__(self, client: Any) -> None:
        self._client = client

    def map(self, work: Callable[..., T], arguments: Arguments, size: int) -> Generator[T, None, None]:
        def start(*each: object) -> _Task:
            # As bytes, since Dask would take tuples and strings among the arguments for tasks and their names.
            with _faults():
                future = self._client.submit(_run, build_id(), pickle.dumps((work, each)), pure=False)
            return _Task(self._client, future)

        with _faults():
            threads = sum(self._client.nthreads().values())
        yield from in_order(start, arguments, min(2 * threads + 8, _MOST_AHEAD))


class _Task:
    def __init__(self, client: Any, future: Any) -> None:
        self._client, self._future = client, future

    def result(self) -> Any:
        last_worker = time.monotonic()
        with _faults():
            while True:
                try:
                    return pickle.loads(self._future.result(_LOOK_SECONDS))
                except TimeoutError:
                    if self._client.nthreads():
                        last_worker = time.monotonic()
                    elif time.monotonic() - last_worker > NO_WORKER_SECONDS:
                        raise PfcError(
                            f"The cluster has had no worker for {NO_WORKER_SECONDS} s, so there is no verdict."
                        ) from None

    def cancel(self) -> None:
        self._future.release()


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except PfcError:
        raise
    except (Exception, CancelledError) as error:  # Dask has no base class for what can go wrong out there.
        raise PfcError(
            f"The cluster failed, so there is no verdict ({type(error).__name__}: {str(error)[:200]}). "
            "Its scheduler must stay up, and each worker needs this version of pfc."
        ) from error


def _run(build: str, task: bytes) -> bytes:
    if build != build_id():
        raise PfcError(
            "A worker of the cluster has another version of pfc. Install this one on each, "
            "and use the accelerator on all or on none."
        )
    work, arguments = pickle.loads(task)
    return pickle.dumps(work(*arguments))
