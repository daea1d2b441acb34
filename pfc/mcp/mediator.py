"""Stands between a client's requests and the connector gateway: what may go to the server, and what came of it.

A gated request goes on only after each of its calls is admitted, and an unknown method is refused. An error while
deciding or recording becomes the client's answer, so a request that meets one is neither sent nor left waiting.
"""

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import replace
from typing import ParamSpec, TypeVar

from pfc.errors import PfcError
from pfc.format.receipts import CallerKind
from pfc.format.scope import target_of
from pfc.gateway.calls import Admission, Call, ResultNotRecordedError
from pfc.gateway.gateway import ConnectorGateway
from pfc.mcp import answers, jsonrpc, protocol
from pfc.mcp.calls import read_request
from pfc.mcp.config import Server
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.outcomes import Outcomes, log_call
from pfc.mcp.streams import log
from pfc.mcp.upstream import NoAnswer

_NO_SUCH_LEG = "it answers a question that no call here is waiting on, so start the call afresh"
_ADVICE = {None: " It may or may not have taken effect.", True: " The call itself succeeded.", False: ""}

# The admissions with which a request goes to the server, or the answer that it gets instead. A request that
# needs no receipt goes with an empty list.
Ruling = list[Admission] | Message

_P = ParamSpec("_P")
_T = TypeVar("_T")


def _never_raises(step: Callable[_P, _T]) -> Callable[_P, _T | Message]:
    """Whatever goes wrong, the client gets an answer."""

    def guarded(*given: _P.args, **named: _P.kwargs) -> _T | Message:
        try:
            return step(*given, **named)
        except Exception as cause:
            # Other errors' text could quote an argument.
            text = str(cause) if isinstance(cause, PfcError | OSError) else type(cause).__name__
            log("error", reason=text)
            if not isinstance(cause, ResultNotRecordedError):
                text = f"pfc cannot handle this request: {text}"
            return jsonrpc.error(None, jsonrpc.INTERNAL_ERROR, text)

    return guarded


class Mediator:
    """Acts for one client. `token` is asked on every request, so a renewed grant needs no restart."""

    def __init__(
        self,
        gateway: ConnectorGateway,
        connector: str,
        server: Server,
        token: Callable[[], str],
        caller: CallerKind,
    ) -> None:
        self._gateway = gateway
        self._connector = connector
        self._server = server
        self.token = token
        self._caller = caller
        self._outcomes = Outcomes(gateway)

    def is_in_force(self) -> bool:
        """Whether the token allows anything on this connector."""
        scope = self._gateway.scope(self.token())
        prefix = target_of(self._connector, "")
        return scope is None or any(target.startswith(prefix) for target in scope.targets)

    def may_hear_of_resources(self) -> bool:
        """A subscription does not outlive the grant that allowed it."""
        try:
            scope = self._gateway.scope(self.token())
        except (PfcError, OSError):
            return False
        return scope is None or scope.allows(self._connector, protocol.SUBSCRIBE)

    @_never_raises
    def decide(self, request: Message, obstacle: str | None) -> Ruling | Coroutine[None, None, Ruling]:
        """`obstacle` is a reason to send nothing now. A ruling too slow for the event loop must be awaited."""
        token_id = self.token()
        if request["method"] in protocol.GATED and self._gateway.is_private(token_id) and obstacle is None:
            return asyncio.to_thread(_never_raises(self._decide), token_id, request, obstacle)
        return self._decide(token_id, request, obstacle)

    @_never_raises
    def answered(self, request: Message, admissions: list[Admission], response: Message) -> Message:
        """Records the server's answer, and returns it as the client is to see it."""
        if request["method"] == protocol.LISTEN:
            for admission in admissions:
                self._outcomes.record(admission, jsonrpc.is_success(response), response.get("error"))
            return response
        if admissions:
            return self._outcomes.settle(request, admissions[0], response)
        return self._shown(request, response)

    @_never_raises
    def delivered(self) -> None:
        """The answer is on its way to the client. If its record cannot be synced, the ledger takes no more calls."""
        self._outcomes.sync()

    @_never_raises
    def acknowledged(self, admissions: list[Admission], notice: Message) -> None:
        """The server has said which of a listen request's resources it will report on. Empties `admissions`."""
        uris = member(notice, "params", "notifications").get("resourceSubscriptions")
        subscriptions = admissions.copy()
        admissions.clear()
        for admission in subscriptions:
            honoured = isinstance(uris, list) and admission.call.arguments["uri"] in uris
            self._outcomes.record(admission, honoured, {})

    @_never_raises
    def unanswered(self, admissions: list[Admission], why: NoAnswer) -> Message:
        """Records what is known of a request that has no answer to relay, and returns the client's error."""
        for admission in admissions:
            self._outcomes.record(admission, why.succeeded, why.text or why.reason)
        if not admissions:
            return answers.upstream_failed(why.reason, None)
        return answers.upstream_failed(why.reason + _ADVICE[why.succeeded], admissions[0])

    def relays_notification(self, message: Message) -> bool:
        return message["method"] in protocol.NOTIFICATIONS or message["method"] in self._server.pass_methods

    def refuse_notification(self, message: Message) -> Message | None:
        """Some servers would run a call that has no id. Other unknown notifications are dropped."""
        if message["method"] not in protocol.GATED:
            log("notification-dropped")
            return None
        return self.turn_away(message, "the request has no id", jsonrpc.INVALID_REQUEST)

    @_never_raises
    def turn_away(self, message: Message, reason: str, code: int) -> Message:
        """A signed refusal of a gated message, as a JSON-RPC error."""
        calls, _ = read_request(message, self._connector, self._server.operations)
        call = calls[0] if calls else Call(self._connector, message["method"])
        return self._refuse(self.token(), message, call, reason, code)

    def _decide(self, token_id: str, request: Message, obstacle: str | None) -> Ruling:
        method, params = request["method"], member(request, "params")
        if method in protocol.GATED:
            return self._admit(token_id, request, obstacle)
        if not protocol.is_known(method) and method not in self._server.pass_methods:
            call = Call(self._connector, method, arguments=params)
            return self._refuse(
                token_id, request, call, "pfc does not know this method", jsonrpc.METHOD_NOT_FOUND
            )
        if obstacle:
            return _unavailable(obstacle)
        if method in protocol.TASK_METHODS and (
            not self._outcomes.owns_task(params.get("taskId")) or jsonrpc.lookalike(params, ["taskId"])
        ):
            return jsonrpc.error(
                None, jsonrpc.INVALID_PARAMS, "No call on this connection started that task."
            )
        if method == protocol.UPDATE_TASK and not self.is_in_force():  # Its input moves the task on.
            call = Call(self._connector, method, arguments=params)
            return self._refuse(token_id, request, call, "the task's grant is no longer in force")
        if method == protocol.COMPLETE and not answers.may_complete(
            request, self._gateway.scope(token_id), self._connector
        ):
            return answers.no_completions(request)
        return []

    def _shown(self, request: Message, response: Message) -> Message:
        method, result = request["method"], member(response, "result")
        if method in protocol.TASK_METHODS:
            return self._outcomes.settle_task(request, response)
        if "error" in response:
            return response
        if method == "initialize" and self._caller == "local":
            return {**response, "result": answers.announcing_changes(result)}
        if method == "tasks/list":
            return {
                **response,
                "result": answers.keeping(result, "tasks", "taskId", self._outcomes.owns_task),
            }
        if method == protocol.COMPLETE:
            return {**response, "result": answers.unshared(result)}
        if method in protocol.LISTS:
            scope = self._gateway.scope(self.token())
            return {**response, "result": answers.filtered(request, result, scope, self._connector)}
        return response

    def _admit(self, token_id: str, request: Message, obstacle: str | None) -> Ruling:
        calls, fault = read_request(request, self._connector, self._server.operations)
        if reason := fault or obstacle:
            return self._refuse(token_id, request, calls[0], reason) if calls else _unavailable(reason)
        admitted: list[Admission] = []
        for call in calls:
            last_leg = self._outcomes.claim_last_leg(token_id, call)
            if call.leg_input is not None and last_leg is None:
                # Only a linked leg's input is hashed, so this one would reach the server off the record.
                return self._refuse(token_id, request, call, _NO_SUCH_LEG)
            admission = self._gateway.admit(token_id, call, caller=self._caller, continues=last_leg)
            if not admission.should_run:
                for earlier in admitted:
                    self._outcomes.record(earlier, False, "Another part of the request was refused.")
                return _not_run(request, admission)
            admitted.append(admission)
        return admitted

    def _refuse(
        self, token_id: str, request: Message, call: Call, reason: str, code: int | None = None
    ) -> Message:
        call = replace(call, leg_input=None)
        return _not_run(
            request, self._gateway.admit(token_id, call, caller=self._caller, refuse=reason), code
        )


def _not_run(request: Message, admission: Admission, code: int | None = None) -> Message:
    if admission.first_outcome is None:
        log_call(admission, "REFUSED")
        return answers.refusal(request, admission, code)
    log_call(admission, "REPEATED")
    return answers.repeated(request, admission, admission.first_outcome)


def _unavailable(obstacle: str) -> Message:
    return jsonrpc.error(None, jsonrpc.REFUSED, f"pfc did not relay this request: {obstacle}.")
