"""Decides what becomes of each request from a client: an answer now, or passage to the upstream."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from pfc.errors import PfcError
from pfc.format.receipts import CallerKind
from pfc.format.scope import target_of
from pfc.gateway.calls import Admission, Call, ResultNotRecordedError
from pfc.gateway.gateway import ConnectorGateway
from pfc.mcp import answers, jsonrpc, lists, methods
from pfc.mcp.calls import outbound, read_request
from pfc.mcp.config import Server
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.log import log
from pfc.mcp.outcomes import Outcomes, log_call
from pfc.mcp.upstream import Failure, is_success

_NO_SUCH_LEG = "it answers a question that no call here is waiting on, so start the call afresh"


@dataclass
class Passage:
    """A request that may go upstream. Each method returns the message for the client, and never raises."""

    request: Message
    _outcomes: Outcomes
    _finish: Callable[[Message], Message] = lambda response: response
    _admissions: Sequence[Admission] = ()

    def answered(self, response: Message) -> Message:
        try:
            if self.request["method"] == methods.LISTEN:
                self._record_all(is_success(response), response.get("error"))
            return self._finish(response)
        except Exception as cause:
            return _broken(cause)

    def delivered(self) -> None:
        """The answer is on its way to the client."""
        try:
            self._outcomes.sync()
        except Exception as cause:  # The ledger now refuses every call.
            _broken(cause)

    def acknowledged(self, notice: Message) -> None:
        """The server has said which of a listen request's resources it will report on."""
        uris = member(notice, "params", "notifications").get("resourceSubscriptions")
        admissions, self._admissions = self._admissions, ()
        try:
            for admission in admissions:
                honoured = isinstance(uris, list) and admission.call.arguments["uri"] in uris
                self._outcomes.record(admission, honoured, {})
        except Exception as cause:
            _broken(cause)

    def failed(self, failure: Failure) -> Message:
        admission = next(iter(self._admissions), None)
        advice = "It may or may not have taken effect." if failure.succeeded is None else ""
        advice = "The call itself succeeded." if failure.succeeded else advice
        answer = answers.failure(f"{failure.reason} {advice if admission else ''}".strip(), admission)
        try:
            self._record_all(failure.succeeded, failure.text or failure.reason)
        except Exception as cause:
            return _broken(cause)
        return answer

    def _record_all(self, succeeded: bool | None, value: object) -> None:
        for admission in self._admissions:
            self._outcomes.record(admission, succeeded, value)


class Gate:
    """One client's gate. `token` is asked on every request, so a renewed grant needs no restart."""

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
        return scope is None or scope.allows(self._connector, methods.SUBSCRIBE)

    def prepare(self, request: Message, obstacle: str | None) -> tuple[Callable[[], Passage | Message], bool]:
        """The work of deciding, and whether it is too slow for the event loop. Neither ever raises."""
        try:
            token_id = self.token()
            slow = request["method"] in methods.GATED and self._gateway.is_private(token_id)
        except Exception as cause:
            answer = _broken(cause)
            return lambda: answer, False

        def decide() -> Passage | Message:
            try:
                return self._decide(token_id, request, obstacle)
            except Exception as cause:
                return _broken(cause)

        return decide, slow and obstacle is None

    def relays_notification(self, message: Message) -> bool:
        return message["method"] in methods.NOTIFICATIONS or message["method"] in self._server.pass_methods

    def refuse_notification(self, message: Message) -> Message | None:
        """Some servers would run a call that has no id. Other unknown notifications are dropped."""
        if message["method"] not in methods.GATED:
            log("notification-dropped")
            return None
        return self.turn_away(message, "the request has no id", jsonrpc.INVALID_REQUEST)

    def turn_away(self, message: Message, reason: str, code: int) -> Message:
        """A signed refusal of a gated message, as a JSON-RPC error."""
        try:
            calls = read_request(message, self._connector, self._server.operations).calls
            call = calls[0] if calls else Call(self._connector, message["method"])
            return self._refuse(self.token(), message, call, reason, code)
        except Exception as cause:
            return _broken(cause)

    def _decide(self, token_id: str, request: Message, obstacle: str | None) -> Passage | Message:
        method, params = request["method"], member(request, "params")
        if method in methods.GATED:
            return self._admit(token_id, request, obstacle)
        if not methods.is_known(method) and method not in self._server.pass_methods:
            call = Call(self._connector, method, arguments=params)
            return self._refuse(
                token_id, request, call, "pfc does not know this method", jsonrpc.METHOD_NOT_FOUND
            )
        if obstacle:
            return _unavailable(obstacle)
        if method in methods.TASK_METHODS and (
            not self._outcomes.owns_task(params.get("taskId")) or jsonrpc.lookalike(params, ["taskId"])
        ):
            return jsonrpc.error(
                None, jsonrpc.INVALID_PARAMS, "No call on this connection started that task."
            )
        if method == methods.UPDATE_TASK and not self.is_in_force():  # Its input moves the task on.
            call = Call(self._connector, method, arguments=params)
            return self._refuse(token_id, request, call, "the task's grant is no longer in force")
        if method == methods.COMPLETE and not lists.may_complete(
            request, self._gateway.scope(token_id), self._connector
        ):
            return lists.no_completions(request)
        return Passage(outbound(request), self._outcomes, lambda response: self._shown(request, response))

    def _shown(self, request: Message, response: Message) -> Message:
        method, result = request["method"], member(response, "result")
        if method in methods.TASK_METHODS:
            return self._outcomes.settle_task(request, response)
        if "error" in response:
            return response
        if method == "initialize" and self._caller == "local":
            return {**response, "result": lists.announcing_changes(result)}
        if method == "tasks/list":
            return {**response, "result": lists.keeping(result, "tasks", "taskId", self._outcomes.owns_task)}
        if method == methods.COMPLETE:
            return {**response, "result": answers.private(result)}
        if method in methods.LISTS:
            scope = self._gateway.scope(self.token())
            return {**response, "result": lists.filtered(request, result, scope, self._connector)}
        return response

    def _admit(self, token_id: str, request: Message, obstacle: str | None) -> Passage | Message:
        asked = read_request(request, self._connector, self._server.operations)
        if reason := asked.fault or obstacle:
            return (
                self._refuse(token_id, request, asked.calls[0], reason)
                if asked.calls
                else _unavailable(reason)
            )
        admitted: list[Admission] = []
        for call in asked.calls:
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
        if request["method"] == methods.LISTEN:
            return Passage(outbound(request), self._outcomes, _admissions=admitted)
        return Passage(
            outbound(request, admitted[0].call),
            self._outcomes,
            lambda response: self._outcomes.settle(request, admitted[0], response),
            admitted,
        )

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


def _broken(cause: Exception) -> Message:
    """Whatever went wrong, the client gets an answer. Other errors' text could quote an argument."""
    reason = str(cause) if isinstance(cause, PfcError | OSError) else type(cause).__name__
    log("error", reason=reason)
    text = (
        reason if isinstance(cause, ResultNotRecordedError) else f"pfc cannot handle this request: {reason}"
    )
    return jsonrpc.error(None, jsonrpc.INTERNAL_ERROR, text)
