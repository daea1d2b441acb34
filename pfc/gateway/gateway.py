"""ConnectorGateway: runs a call through an adapter or a plain function, between the two halves in `gate`.

Nothing runs unless its admission says so. Whatever runs is completed, whether it returns, raises or is cancelled.
A call that is cancelled, or loses its grant, between its admission and its start is recorded as not run.
"""

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import (
    AsyncContextDecorator,
    ContextDecorator,
    contextmanager,
    nullcontext,
    suppress,
)
from pathlib import Path
from types import AsyncGeneratorType, GeneratorType
from typing import Any, ParamSpec, TypeVar, cast

from pfc.errors import InputError
from pfc.format.codes import Code
from pfc.format.scope import parse_tool
from pfc.gateway.calls import (
    Admission,
    Call,
    CallRefusedError,
    CallResult,
    ConnectorAdapter,
    RetryError,
    ToolFailedError,
)
from pfc.gateway.gate import Gate, KeySource
from pfc.gateway.parameters import Parameters
from pfc.gateway.preview import preview
from pfc.gateway.runs import token_in_use
from pfc.ledger.ledger import Ledger
from pfc.ledger.payloads import PayloadFile

P = ParamSpec("P")
R = TypeVar("R")
Execute = Callable[[Call], Any]

# The last two are what `contextmanager` and `asynccontextmanager` wrap a generator in.
_GENERATORS = (GeneratorType, AsyncGeneratorType, ContextDecorator, AsyncContextDecorator)
_NO_ADAPTER = "no adapter serves this connector"
_NO_GENERATORS = "A generator cannot be guarded: it would act after its result was signed."


class ConnectorGateway(Gate):
    """Checks each call, makes the signed decision durable, and only then runs it.

    A `key` other than a SigningKey needs a `salt_secret`.
    """

    def __init__(
        self,
        ledger: Ledger,
        key: KeySource,
        adapters: Iterable[ConnectorAdapter] = (),
        *,
        payloads: PayloadFile | None = None,
        salt_secret: bytes | None = None,
        policies: Path | None = None,
    ) -> None:
        super().__init__(ledger, key, payloads, salt_secret, policies)
        # Gives the id of the token that a name points to, and anything else as it is.
        self.resolve_token: Callable[[str], str] = lambda token: token
        self._policies = policies
        self._adapters: dict[str, Execute] = {}
        for adapter in adapters:
            if adapter.name in self._adapters:
                raise InputError(f"Two adapters are named {adapter.name!r}.")
            _refuse_generator(adapter.execute)
            self._adapters[adapter.name] = adapter.execute
        self._async_names = {name for name, run in self._adapters.items() if inspect.iscoroutinefunction(run)}

    def call(self, token_id: str, call: Call, *, execute: Execute | None = None) -> CallResult:
        """Raises CallRefusedError for a refusal, and whatever the adapter raises. `execute` stands in for that."""
        if execute is None and (execute := self._adapter_for(call)) and call.connector in self._async_names:
            raise InputError(f"The adapter {call.connector!r} is async, so use `acall`.")
        return self._run(self._id_of(token_id), call, execute)

    async def acall(self, token_id: str, call: Call, *, execute: Execute | None = None) -> CallResult:
        """As `call`. A blocking adapter runs in a thread, and is recorded as it ends even if this is cancelled."""
        return await self._arun(self._id_of(token_id), call, execute or self._adapter_for(call))

    def request_approval(self, token_id: str, call: Call) -> str | None:
        """If an approval is all that the call lacks, record its refusal and give the request's id. Nothing runs."""
        token_id = self._id_of(token_id)
        foreseen = preview(self.ledger, token_id, call, self._salt_secret, self._policies)
        if foreseen.codes != (Code.APPROVAL_REQUIRED,):
            return None
        admission = self.admit(token_id, call)
        if admission.should_run:  # The approval came just now, and is spent. The call will ask again.
            self.withdraw(admission)
        return admission.request_id

    def guard(
        self, token_id: str | None, tool: str, *, context: Collection[str] = ()
    ) -> Callable[[Callable[P, R]], Callable[P, R]]:
        """Decorate a plain or async function, so that each call of it is a checked call of `CONNECTOR:TOOL`.

        Its parameters, defaults included, are the call's arguments, except a framework's context and those named in
        `context`. It receives the copy that was checked. With no `token_id`, it takes the one that is in use.
        """
        connector, name, operation = parse_tool(tool)

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            parameters = Parameters(function, context)

            def prepared(*args: Any, **kwargs: Any) -> tuple[str, Call, Execute]:
                arguments, objects = parameters.split(*args, **kwargs)

                def execute(call: Call) -> Any:
                    checked = parameters.joined(call.arguments, objects)
                    return function(*checked.args, **checked.kwargs)

                token = token_in_use() if token_id is None else token_id
                return token, Call(connector, name, operation, arguments), execute

            def guarded(*args: Any, **kwargs: Any) -> Any:
                token, call, execute = prepared(*args, **kwargs)
                return self.call(token, call, execute=execute).value

            async def aguarded(*args: Any, **kwargs: Any) -> Any:
                token, call, execute = prepared(*args, **kwargs)

                async def aexecute(checked: Call) -> Any:
                    return await execute(checked)

                return (await self.acall(token, call, execute=aexecute)).value

            _refuse_generator(function)
            wrapper = aguarded if inspect.iscoroutinefunction(function) else guarded
            return cast(Callable[P, R], functools.wraps(function)(wrapper))

        return decorate

    def _id_of(self, token: str) -> str:
        return self.resolve_token(token) if isinstance(token, str) else token

    def _adapter_for(self, call: Call) -> Execute | None:
        return self._adapters.get(call.connector) if isinstance(call.connector, str) else None

    async def _aadmit(self, token_id: str, call: Call) -> tuple[Admission, asyncio.CancelledError | None]:
        with nullcontext() if self.is_known_to_be_plain(token_id) else _own_thread() as thread:
            return await _to_its_end(self._admit, token_id, call, "local", None, None, on=thread)

    def _run(
        self, token_id: str, call: Call, execute: Execute | None, gone: threading.Event | None = None
    ) -> CallResult:
        with self._counted():
            refuse, wait = None if execute else _NO_ADAPTER, self.waiting.begin(gone=gone)
            admission = self._admit_waiting(token_id, call, "local", refuse, wait)
            if execute is None or not admission.should_run:
                return _without_running(admission)
            if gone and gone.is_set():
                self.withdraw(admission)
                raise asyncio.CancelledError
            try:
                value = _finished(execute(admission.call))
            except BaseException as error:
                self.complete(admission, False, _failure_of(error))
                raise
            self.complete(admission, True, value)
            return CallResult(value, admission.receipt_id, meta=admission.meta)

    async def _arun(self, token_id: str, call: Call, execute: Execute | None) -> CallResult:
        if not inspect.iscoroutinefunction(execute):
            return await self._run_in_thread(token_id, call, execute)
        with self._counted():
            wait = self.waiting.begin()
            admission, cancelled = await self._aadmit(token_id, call)
            while not cancelled and await wait.aanswered(admission):
                admission, cancelled = await self._aadmit(token_id, admission.call_again)
            if not admission.should_run:
                if cancelled:
                    raise cancelled
                return _without_running(admission)
            if cancelled:
                await _to_its_end(self.withdraw, admission)
                raise cancelled
            try:
                value = _finished(await execute(admission.call))
            except BaseException as error:
                _, cancelled = await _to_its_end(self.complete, admission, False, _failure_of(error))
                if cancelled:
                    raise cancelled from error
                raise
            _, cancelled = await _to_its_end(self.complete, admission, True, value)
            if cancelled:
                raise cancelled
            return CallResult(value, admission.receipt_id, meta=admission.meta)

    async def _run_in_thread(self, token_id: str, call: Call, execute: Execute | None) -> CallResult:
        cancelled = threading.Event()

        def in_thread(checked: Call) -> Any:
            assert execute is not None
            try:
                return execute(checked)
            except StopIteration as error:  # A future cannot hold one, and would never end.
                raise RuntimeError("the adapter raised StopIteration") from error

        run = functools.partial(self._run, token_id, call, in_thread if execute else None, cancelled)
        with _own_thread() as thread:
            try:
                return await asyncio.wrap_future(thread.submit(contextvars.copy_context().run, run))
            finally:
                cancelled.set()


def _without_running(admission: Admission) -> CallResult:
    first = admission.first_outcome
    if first is None:
        raise CallRefusedError(admission)
    if first.outcome != "SUCCESS" or not first.kept:
        raise RetryError(first)
    return CallResult(first.value, admission.receipt_id, replayed=True, meta=admission.meta)


def _failure_of(error: BaseException) -> Any:
    if isinstance(error, ToolFailedError):
        return error.result
    failure = {"error": type(error).__name__}
    with suppress(Exception):  # A broken __str__ must not cost the call its result.
        failure["message"] = str(error)
    return failure


def _refuse_generator(function: object) -> None:
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InputError(_NO_GENERATORS)


def _finished(value: R) -> R:
    """Refuse work that is yet to be done, as a decorator can return. It could run after a revocation."""
    if inspect.iscoroutine(value):
        value.close()
        raise InputError("The adapter returned a coroutine. Declare it with `async def`, and await that.")
    if isinstance(value, _GENERATORS):
        raise InputError(_NO_GENERATORS)
    return value


@contextmanager
def _own_thread() -> Iterator[ThreadPoolExecutor]:
    """In the loop's small pool, a few slow tools or proofs would hold up every other call."""
    thread = ThreadPoolExecutor(1, "pfc-call")
    try:
        yield thread
    finally:
        thread.shutdown(wait=False)


async def _to_its_end(
    function: Callable[..., R], *args: Any, on: ThreadPoolExecutor | None = None
) -> tuple[R, asyncio.CancelledError | None]:
    """Run ledger work in a thread and wait for it even if cancelled, handing the cancellation back."""
    work = asyncio.get_running_loop().run_in_executor(on, function, *args)
    cancelled = None
    while not work.done():
        try:
            await asyncio.wait([work])
        except asyncio.CancelledError as error:
            cancelled = error
    return work.result(), cancelled
