"""Signs what came of admitted calls, including those whose outcome arrives in a later request.

A call gets at most one outcome, and none is signed where it is not known. The ledger and the client get the same
answer. A call that waits for input goes on once only, with the same token and arguments. Nothing here waits
for the ledger: an answer that depends on an outcome waits its turn in `recordings`.
"""

import hashlib
import threading
from dataclasses import replace
from functools import partial
from typing import Any

from pfc.format.jsontext import dumps_exact
from pfc.gateway import nonblocking
from pfc.gateway.calls import Admission, Call
from pfc.gateway.gateway import ConnectorGateway
from pfc.gateway.results import Outcome
from pfc.ledger.given_up import GivenUpCalls
from pfc.ledger.open_tasks import OpenTasks
from pfc.limits import MAX_CALL_LEGS
from pfc.mcp import answers, jsonrpc, protocol
from pfc.mcp.calls import without_own_meta
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.streams import log
from pfc.verify.rules.calls import leg_number

# Of tasks, and of calls waiting for input. Past it the oldest is forgotten.
MAX_REMEMBERED = 1024
_WITHHELD = "The task's input did not reach the server, so pfc cannot record its result, and withholds it."


def log_call(admission: Admission, outcome: str) -> None:
    boundary = admission.boundary
    log(
        "call",
        receiptId=boundary.id,
        tokenId=boundary.token_id,
        action=boundary.action,
        target=boundary.target,
        outcome=outcome,
        codes=boundary.recorded_codes,
    )


class Outcomes:
    def __init__(self, gateway: ConnectorGateway, connector: str) -> None:
        self._gateway, self._connector = gateway, connector
        self._open_tasks = OpenTasks(gateway.ledger.path, connector)
        self._lock = threading.RLock()  # An admission claims its last leg from another thread.
        self._awaiting_input: dict[str, bytes] = {}
        self._tasks: dict[str, Admission] = {}  # The last leg of each.
        self._has_ended: dict[str, bool] = {}  # For the legs of tasks, by receipt id.
        self._settled: dict[str, None] = {}  # Those of them whose outcome is their task's.
        self.recordings = nonblocking.Recordings(gateway)

    def record(self, admission: Admission, succeeded: bool | None, value: Any) -> None:
        """With `succeeded` None nothing is signed, and the audit shows the outcome as unknown."""
        if succeeded is not None:
            self._start(Outcome.of(admission, succeeded, value), "SUCCESS" if succeeded else "FAILURE")
        else:
            log_call(admission, "UNKNOWN")
            ledger = self._gateway.ledger
            ledger.submit(lambda: GivenUpCalls(ledger.path).add(admission.receipt_id))

    def not_run(self, admission: Admission) -> None:
        self._start(Outcome.not_run(admission), "NOT_RUN")

    def _start(self, outcome: Outcome, logged_as: str) -> None:
        if self._claim_end(outcome.admission):
            self.recordings.start(outcome, afterwards=partial(log_call, outcome.admission, logged_as))

    def _claim_end(self, admission: Admission) -> bool:
        """True once only. A task's end can be pushed and fetched, while its input is still on its way."""
        with self._lock:
            if self._has_ended.get(admission.receipt_id):
                return False
            if admission.receipt_id in self._has_ended:
                self._has_ended[admission.receipt_id] = True
        return True

    def settle(self, request: Message, admission: Admission, response: Message) -> Message:
        """Record the server's answer to a gated request. Returns it with the receipt."""
        response = _as_recorded(response)
        result = member(response, "result")
        if request["method"] == protocol.UPDATE_TASK:
            log_call(admission, "TASK_UPDATED")
        elif (task_id := _task_handle(request, result)) is not None:
            # The arguments may be large, and are needed only in the style that has `tasks/update`.
            call = admission.call if "resultType" in result else replace(admission.call, arguments=None)
            self.begin_leg(task_id, replace(admission, call=call))
            log_call(admission, "TASK_STARTED")
        elif result.get("resultType") == "input_required":
            self._start(Outcome.of(admission, True, result, unfinished=True), "INPUT_REQUIRED")
            leg = _leg_key(admission.boundary.token_id, admission.call, result.get("requestState"))
            with self._lock:
                _remember(self._awaiting_input, admission.receipt_id, leg)
        elif result.get("resultType", "complete") != "complete":
            self.record(admission, None, None)  # An extension's interim answer.
        else:
            self._record_response(admission, response)
        return answers.with_receipt(response, admission)

    def awaits_leg(self, token_id: str, call: Call) -> bool:
        if call.leg_input is None:
            return False
        with self._lock:
            return (
                _leg_key(token_id, call, call.leg_input.get("requestState")) in self._awaiting_input.values()
            )

    def claim_last_leg(self, token_id: str, call: Call) -> str | None:
        """The receipt of the leg that `call` answers, once only."""
        if call.leg_input is None:
            return None
        wanted = _leg_key(token_id, call, call.leg_input.get("requestState"))
        with self._lock:
            receipt_id = next((each for each, leg in self._awaiting_input.items() if leg == wanted), None)
            self._awaiting_input.pop(receipt_id or "", None)
        return receipt_id

    def owns_task(self, task_id: object) -> bool:
        return isinstance(task_id, str) and task_id in self._tasks

    def take_up_task(self, token_id: str, task_id: object) -> bool:
        """As `owns_task`, but it adopts an unfinished task that the token started earlier. This blocks."""
        if isinstance(task_id, str) and not self.owns_task(task_id):
            receipt_id = self._open_tasks.receipt_id(task_id)
            leg = receipt_id and self._gateway.reopen(receipt_id, Call(self._connector, "", arguments=None))
            if leg and leg.boundary.token_id == token_id:
                self._own(task_id, leg)
        return self.owns_task(task_id)

    def end_leg(self, task_id: str) -> Admission | None:
        """Record that a task's leg ends in input, and return it. None if the task can take none. This blocks."""
        leg = self._tasks[task_id]
        if leg.call.arguments is None or leg_number(leg.boundary) >= MAX_CALL_LEGS:
            return None
        if not (self._gateway.still_allows(leg.boundary) and self._claim_end(leg)):
            return None
        self._gateway.complete(leg, True, {"resultType": "task", "taskId": task_id}, unfinished=True)
        return leg

    def begin_leg(self, task_id: str, leg: Admission) -> None:
        self._own(task_id, leg)
        self._gateway.ledger.submit(lambda: self._open_tasks.add(task_id, leg.receipt_id), is_urgent=False)

    def _own(self, task_id: str, leg: Admission) -> None:
        with self._lock:
            _remember(self._tasks, task_id, leg)
            _remember(self._has_ended, leg.receipt_id, False, MAX_REMEMBERED * MAX_CALL_LEGS)

    def settle_pushed(self, notice: Message) -> Message | None:
        """As `settle_task`, for a task's status that the server sent unasked. None if it is withheld."""
        settled = self.settle_task(notice, {"result": notice["params"]})
        return {**notice, "params": settled["result"]} if "result" in settled else None

    def settle_task(self, request: Message, response: Message) -> Message:
        """Record a task's outcome if this answer holds it: as a whole, or inline in its status.

        Once its last leg has ended in another way, no receipt can take the outcome, so the client does not get it.
        """
        task_id, status = request["params"]["taskId"], member(response, "result")
        if (admission := self._tasks.get(task_id)) and admission.receipt_id in self._settled:
            return _as_recorded(response)
        if request["method"] == "tasks/result":
            # Such an error may be about this question, which the client can spoil at will, and not the task.
            if jsonrpc.is_reserved(member(response, "error").get("code")):
                return response
            outcome = response = _as_recorded(response)
        elif status.get("status") == "completed" and "result" in status:
            outcome = {"result": status["result"]}
        elif status.get("status") == "failed" and "error" in status:
            outcome = {"error": status["error"]}
        else:
            return response
        with self._lock:  # Or input could end the leg in between.
            if admission is None or self._has_ended.get(admission.receipt_id, True):
                return answers.upstream_failed(_WITHHELD, None)
            self._record_response(admission, outcome)
        _remember(self._settled, admission.receipt_id, None)
        self._gateway.ledger.submit(
            lambda: self._open_tasks.remove(task_id, admission.receipt_id), is_urgent=False
        )
        return answers.with_receipt(response, admission)

    def _record_response(self, admission: Admission, response: Message) -> None:
        value = {"error": response["error"]} if "error" in response else response["result"]
        self.record(admission, jsonrpc.is_success(response), value)


def _as_recorded(response: Message) -> Message:
    """The answer as both the ledger and the client get it. A server may not speak in pfc's name."""
    if not isinstance(response.get("result"), dict):
        return response
    return {**response, "result": answers.unshared(without_own_meta(response["result"]))}


def _task_handle(request: Message, result: Message) -> str | None:
    if result.get("resultType") != "task":
        result = member(result, "task") if "task" in member(request, "params") else {}
    task_id = result.get("taskId")
    return task_id if isinstance(task_id, str) else None


def _leg_key(token_id: str, call: Call, state: Any) -> bytes:
    parts = [token_id, call.tool, call.operation, call.arguments, call.idempotency_key, state]
    return hashlib.sha256(dumps_exact(parts, sort_keys=True)).digest()


def _remember(table: dict[str, Any], key: str, value: object, limit: int = MAX_REMEMBERED) -> None:
    table[key] = value
    if len(table) > limit:
        del table[next(iter(table))]
