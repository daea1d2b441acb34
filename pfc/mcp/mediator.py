"""Stands between a client's requests and the connector gateway: what may go to the server, and what came of it.

A gated request goes on only after each of its calls is admitted, and an unknown method is refused.

The public methods are for the event loop, and none blocks it. The private ones that decide run in the ledger's
batches, on another thread.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pfc.errors import PfcError
from pfc.format.receipts import Caller
from pfc.format.scope import target_of
from pfc.gateway import nonblocking
from pfc.gateway.calls import Admission, Call
from pfc.gateway.gateway import ConnectorGateway
from pfc.mcp import answers, apps, jsonrpc, protocol
from pfc.mcp.calls import read_request, without_own_meta
from pfc.mcp.config import Server
from pfc.mcp.faults import answer_to, never_raises
from pfc.mcp.holding import Asking
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.listing import Definition
from pfc.mcp.offer import Offer
from pfc.mcp.outcomes import Outcomes, log_call
from pfc.mcp.upstream import NoAnswer
from pfc.mcp.vouching import Vouching

_NO_SUCH_LEG = "it answers a question that no call here is waiting on, so start the call afresh"
_ADVICE = {None: " It may or may not have taken effect.", True: " The call itself succeeded.", False: ""}
_NOT_SENT = " It was not sent, so nothing ran."

# The admissions with which a request goes to the server, or the answer that it gets instead. A request that
# needs no receipt goes with an empty list.
Ruling = list[Admission] | Message | Asking


class Mediator:
    """Acts for one client. `token` is asked on every request, so a renewed grant needs no restart."""

    def __init__(
        self,
        gateway: ConnectorGateway,
        connector: str,
        server: Server,
        token: Callable[[], str],
        caller: Caller,
    ) -> None:
        self._gateway = gateway
        self.connector = connector
        self._server = server
        self.token = token
        self._caller = caller
        # A local client follows a grant's name, so its tools change with the grant. A bearer's never do.
        self.announces_changes = caller == "local"
        self._outcomes = Outcomes(gateway, connector)
        self._offer = Offer(gateway, connector, shows_expired=caller == "local")
        self.recorded = self._outcomes.recordings.wait
        self.once_recorded = self._outcomes.recordings.then
        self.begin_wait = gateway.waiting.begin
        self.vouching = Vouching(gateway)
        self.has_lapsed = False  # Whether the token was out of force when last seen.

    async def is_in_force(self) -> bool:
        """Whether the token allows anything on this connector."""
        return await nonblocking.read(self._gateway, partial(self._is_in_force, self.token()))

    def has_other_grants(self) -> bool:
        """True once for each change in what the caller holds, as `is_in_force` last saw it. One token is no change."""
        return False

    def is_guarded(self, notice: Message) -> bool:
        """Whether what the server says unasked tells of a resource, or of a task's result."""
        method = notice["method"]
        has_outcome = not member(notice, "params").keys().isdisjoint(("result", "error"))
        is_about_a_task = method.startswith(protocol.TASK_CHANGED) and has_outcome
        return is_about_a_task or method in (protocol.RESOURCE_UPDATED, protocol.TASK_CHANGED)

    async def pushed(self, notice: Message) -> Message | None:
        """A guarded notice as the client may see it. A subscription does not outlive the grant that allowed it."""
        try:
            if notice["method"] == protocol.RESOURCE_UPDATED:
                scope = await nonblocking.read(self._gateway, partial(self._gateway.scope, self.token()))
                return notice if scope is None or scope.allows(self.connector, protocol.SUBSCRIBE) else None
            if not self._is_about_own_task(notice):
                return None
            shown = self._outcomes.settle_pushed(notice)
            await self.recorded()
            return shown if await self.is_in_force() else None
        except (PfcError, OSError):
            return None

    def needs_ruling(self, request: Message) -> bool:
        """False for what goes to the server whatever the ledger says, such as a ping."""
        method = request["method"]
        if method in protocol.TASK_METHODS:
            return method == protocol.UPDATE_TASK or not self._is_about_own_task(request)
        if self._is_passed(method):
            return False
        return method in protocol.GATED or method == protocol.COMPLETE or not protocol.is_known(method)

    async def needs_definitions(self, request: Message) -> bool:
        """Whether the request calls a tool that the grant pins, or may read a tool's view."""
        name = member(request, "params").get("name")
        if request["method"] == protocol.CALL_TOOL and isinstance(name, str):
            with suppress(Exception):  # The decision meets the same fault, and reports it.
                return target_of(self.connector, name) in await self._offer.pins(self.token())
        return apps.view_asked_for(request) is not None

    @never_raises
    async def decide(
        self, request: Message, obstacle: Callable[[], str | None], tools: Mapping[str, Definition]
    ) -> Ruling:
        """`obstacle` gives any reason to send nothing. It is asked at the last moment, from another thread."""
        token_id = self.token()
        return await nonblocking.decide(
            self._gateway,
            token_id,
            lambda admitted: self._decide(token_id, request, obstacle(), admitted, tools),
        )

    def filters(self, request: Message, response: Message) -> bool:
        """Whether the answer is a list, of which the client is to see only what `filtered` leaves."""
        method = request["method"]
        return method in protocol.LISTS and not self._is_passed(method) and "error" not in response

    @never_raises
    async def filtered(self, request: Message, response: Message, tools: Mapping[str, Definition]) -> Message:
        return {**response, "result": await self._listed(request, member(response, "result"), tools)}

    def may_be_an_outcome(self, request: Message, admissions: list[Admission]) -> bool:
        """Whether the answer is one for `settle`."""
        return bool(admissions) or request["method"] in protocol.TASK_METHODS

    def settle(self, request: Message, admissions: list[Admission], response: Message) -> Message:
        """Starts to record the server's answer. Returns it as the client is to see it, `once_recorded`."""
        try:
            if request["method"] == protocol.LISTEN:
                for admission in admissions:
                    self._outcomes.record(admission, jsonrpc.is_success(response), response.get("error"))
                return response
            if admissions:
                return self._outcomes.settle(request, admissions[0], response)
            return self._outcomes.settle_task(request, response)
        except Exception as cause:
            return answer_to(cause)

    def shown(self, request: Message, response: Message) -> Message:
        """An answer that does not need the ledger, as the client is to see it."""
        method, result = request["method"], member(response, "result")
        if "error" in response:
            return response
        if method in ("initialize", "server/discover") and self.announces_changes:
            return {**response, "result": answers.announcing_changes(result)}
        if method == "tasks/list":
            own = answers.keeping(result, "tasks", "taskId", self._outcomes.owns_task)
            return {**response, "result": own}
        if method in (protocol.COMPLETE, protocol.READ_RESOURCE):
            return {**response, "result": answers.unshared(without_own_meta(result))}
        return response

    def acknowledged(self, admissions: list[Admission], notice: Message) -> None:
        """The server has said which of a listen request's resources it will report on. Empties `admissions`."""
        uris = member(notice, "params", "notifications").get("resourceSubscriptions")
        while admissions:
            admission = admissions.pop(0)
            honoured = isinstance(uris, list) and admission.call.arguments["uri"] in uris
            self._outcomes.record(admission, honoured, {})

    def unanswered(self, admissions: list[Admission], why: NoAnswer) -> Message:
        """Starts to record what is known of a request that has no answer to relay. Returns the client's error."""
        for admission in admissions:
            self._outcomes.record(admission, why.succeeded, why.text or why.reason)
        if not admissions:
            return answers.upstream_failed(why.reason, None)
        return answers.upstream_failed(why.reason + _ADVICE[why.succeeded], admissions[0])

    def not_sent(self, admissions: list[Admission], reason: str) -> Message:
        """As `unanswered`, for a request that never left and never will."""
        for admission in admissions:
            self._outcomes.not_run(admission)
        return answers.upstream_failed(reason + _NOT_SENT, admissions[0] if admissions else None)

    def relays_notification(self, message: Message) -> bool:
        return message["method"] in protocol.NOTIFICATIONS or self._is_passed(message["method"])

    @never_raises
    async def turn_away(self, message: Message, reason: str, code: int) -> Message:
        """A signed refusal of a gated message, as a JSON-RPC error."""
        calls, _ = read_request(message, self.connector, self._server.operations)
        call, token_id = calls[0] if calls else Call(self.connector, message["method"]), self.token()
        return await nonblocking.decide(
            self._gateway, token_id, lambda _: self._refuse(token_id, message, call, reason, code)
        )

    async def _listed(self, request: Message, result: Message, tools: Mapping[str, Definition]) -> Message:
        return await self._offer.listed(self.token(), request, result, tools)

    def _is_in_force(self, token_id: str) -> bool:
        self.has_lapsed = not self._gateway.serves(token_id, self.connector)
        return not self.has_lapsed

    def _is_passed(self, method: str) -> bool:
        may_be = method in protocol.PASSABLE or not protocol.is_known(method)
        return may_be and method in self._server.pass_methods

    def _is_about_own_task(self, request: Message) -> bool:
        params = member(request, "params")
        return self._outcomes.owns_task(params.get("taskId")) and not jsonrpc.lookalike(params, ["taskId"])

    def _decide(
        self,
        token_id: str,
        request: Message,
        obstacle: str | None,
        admitted: list[Admission],
        tools: Mapping[str, Definition],
    ) -> Ruling:
        method, params = request["method"], member(request, "params")
        if (
            not obstacle
            and (view := apps.view_asked_for(request))
            and view in self._offer.views(token_id, tools)
        ):
            return []
        if method in protocol.GATED:
            return self._admit(token_id, request, obstacle, admitted, tools)
        if not protocol.is_known(method) and method not in self._server.pass_methods:
            call = Call(self.connector, method, arguments=params)
            return self._refuse(
                token_id, request, call, "pfc does not know this method", jsonrpc.METHOD_NOT_FOUND
            )
        if obstacle:
            return unavailable(obstacle)
        if method in protocol.TASK_METHODS and not (
            self._outcomes.take_up_task(token_id, params.get("taskId")) and self._is_about_own_task(request)
        ):
            return jsonrpc.error(None, jsonrpc.INVALID_PARAMS, "No call of yours has that task open.")
        if method == protocol.UPDATE_TASK:
            return self._admit_input(token_id, request, admitted)
        if method == protocol.COMPLETE and not answers.may_complete(
            request, self._gateway.scope(token_id), self.connector
        ):
            return answers.no_completions(request)
        return []

    def _calls_in(self, request: Message, tools: Mapping[str, Definition]) -> tuple[list[Call], str | None]:
        calls, fault = read_request(request, self.connector, self._server.operations)
        if request["method"] == protocol.CALL_TOOL and (tool := tools.get(calls[0].tool)):
            calls = [replace(calls[0], definition_hash=tool.hash)]
        return calls, fault

    def _admit(
        self,
        token_id: str,
        request: Message,
        obstacle: str | None,
        admitted: list[Admission],
        tools: Mapping[str, Definition],
    ) -> Ruling:
        calls, fault = self._calls_in(request, tools)
        if reason := fault or obstacle:
            return self._refuse(token_id, request, calls[0], reason) if calls else unavailable(reason)
        if request["method"] == protocol.LISTEN and (reason := self._task_list_fault(token_id, request)):
            call = Call(self.connector, protocol.LISTEN, arguments=member(request, "params", "notifications"))
            return self._refuse(token_id, request, call, reason)
        for call in calls:
            last_leg = self._outcomes.claim_last_leg(token_id, call)
            if call.leg_input is not None and last_leg is None:
                # Only a linked leg's input is hashed, so this one would reach the server off the record.
                return self._refuse(token_id, request, call, _NO_SUCH_LEG)
            admission = self._gateway.admit(token_id, call, caller=self._caller, continues=last_leg)
            if not admission.should_run:
                while admitted:  # The request is sent whole or not at all.
                    self._gateway.withdraw(earlier := admitted.pop())
                    log_call(earlier, "NOT_RUN")
                answer = self._answer_instead(token_id, request, admission)
                return Asking(admission, answer) if admission.question and len(calls) == 1 else answer
            admitted.append(admission)
            if self._gateway.is_known_to_be_plain(token_id):  # A private call has waited for its sync since.
                self.vouching.vouch(admission)
        return admitted.copy()

    def _admit_input(self, token_id: str, request: Message, admitted: list[Admission]) -> Ruling:
        """Input moves a task on, so it is a further leg of the call that started the task."""
        params = request["params"]
        if (last := self._outcomes.end_leg(params["taskId"])) is None:
            call = Call(self.connector, request["method"], arguments=params)
            return self._refuse(
                token_id, request, call, "the task takes no more input, or its grant has ended"
            )
        call = replace(last.call, leg_input={key: value for key, value in params.items() if key != "_meta"})
        leg = self._gateway.admit(
            last.boundary.token_id, call, caller=self._caller, continues=last.receipt_id
        )
        if not leg.should_run:
            return self._answer_instead(token_id, request, leg)
        admitted.append(leg)
        self._outcomes.begin_leg(params["taskId"], leg)
        return [leg]

    def _task_list_fault(self, token_id: str, listen: Message) -> str | None:
        wanted = member(listen, "params", "notifications")
        task_ids = [] if wanted.get("taskIds") is None else wanted["taskIds"]
        is_own = isinstance(task_ids, list) and all(
            self._outcomes.take_up_task(token_id, task_id) for task_id in task_ids
        )
        if not is_own or jsonrpc.lookalike(wanted, ["taskIds"]):
            return "it names a task that no call of yours has open"
        return "the tasks' grant has ended" if task_ids and not self._is_in_force(token_id) else None

    def _refuse(
        self, token_id: str, request: Message, call: Call, reason: str, code: int | None = None
    ) -> Message:
        call = replace(call, leg_input=None)
        admission = self._gateway.admit(token_id, call, caller=self._caller, refuse=reason)
        return self._answer_instead(token_id, request, admission, code)

    def _answer_instead(
        self, token_id: str, request: Message, admission: Admission, code: int | None = None
    ) -> Message:
        if admission.first_outcome is not None:
            log_call(admission, "REPEATED")
            return answers.repeated(request, admission, admission.first_outcome)
        log_call(admission, "REFUSED")
        with suppress(PfcError):
            self._is_in_force(token_id)  # Keeps `has_lapsed` true to the ledger.
        return answers.refusal(request, admission, code)


def unavailable(obstacle: str) -> Message:
    return jsonrpc.error(None, jsonrpc.REFUSED, f"pfc did not relay this request: {obstacle}.")
