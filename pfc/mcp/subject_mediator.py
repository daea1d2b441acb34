"""The mediator of a caller who has signed in. They may hold several grants, and these change while they call.

So no token is fixed for the session: each request gets one, from what the ledger says at that moment. A call must
fit one grant whole, and a list shows what any of them would.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from itertools import chain

from pfc.errors import PfcError
from pfc.format.grants import Token
from pfc.format.scope import target_of
from pfc.format.subjects import OAuthSubject
from pfc.gateway import nonblocking
from pfc.gateway.calls import Admission
from pfc.gateway.gateway import ConnectorGateway
from pfc.gateway.subjects import SubjectGrants
from pfc.mcp import answers, apps, protocol
from pfc.mcp.config import Server
from pfc.mcp.faults import never_raises
from pfc.mcp.jsonrpc import Message, member
from pfc.mcp.listing import Definition
from pfc.mcp.mediator import Mediator, Ruling
from pfc.mcp.outcomes import MAX_REMEMBERED


class SubjectMediator(Mediator):
    """`is_served` says whether this gateway serves a token at all."""

    def __init__(
        self,
        gateway: ConnectorGateway,
        connector: str,
        server: Server,
        subject: OAuthSubject,
        grants: SubjectGrants,
        is_served: Callable[[str], bool],
    ) -> None:
        super().__init__(gateway, connector, server, lambda: self._to_refuse_under, subject)
        self._subject, self._grants, self._is_served = subject, grants, is_served
        self.announces_changes = True
        # As of the last look at the ledger.
        self._held: list[Token] = []
        self._to_refuse_under = ""
        self._announced: list[Token] | None = None

    def has_other_grants(self) -> bool:
        has_changed = self._announced is not None and self._announced != self._held
        if has_changed:
            self._announced = self._held
        return has_changed

    async def pushed(self, notice: Message) -> Message | None:
        if notice["method"] != protocol.RESOURCE_UPDATED:
            return await super().pushed(notice)
        with suppress(PfcError, OSError):
            return notice if await nonblocking.read(self._gateway, self._may_subscribe) else None
        return None

    async def needs_definitions(self, request: Message) -> bool:
        name = member(request, "params").get("name")
        if request["method"] == protocol.CALL_TOOL and isinstance(name, str):
            with suppress(Exception):  # The decision meets the same fault, and reports it.
                return await nonblocking.read(self._gateway, partial(self._is_pinned, name))
        return apps.view_asked_for(request) is not None

    @never_raises
    async def decide(
        self, request: Message, obstacle: Callable[[], str | None], tools: Mapping[str, Definition]
    ) -> Ruling:
        likely = await nonblocking.read(self._gateway, partial(self._token_for, request, tools))

        def work(admitted: list[Admission]) -> Ruling:
            # Chosen again under the decision's own lock, so that no renewal or other call comes between.
            token_id, is_plain = likely, self._gateway.is_known_to_be_plain
            if is_plain(likely) and is_plain(chosen := self._token_for(request, tools)):
                token_id = chosen
            return self._decide(token_id, request, obstacle(), admitted, tools)

        return await nonblocking.decide(self._gateway, likely, work)

    async def _listed(self, request: Message, result: Message, tools: Mapping[str, Definition]) -> Message:
        self._announced = held = await nonblocking.read(self._gateway, self._look)
        key = protocol.LISTS[request["method"]][0]
        lists = [(await self._offer.listed(token.id, request, result, tools)).get(key) for token in held]
        shown = {id(item) for items in lists if isinstance(items, list) for item in items}
        offered = result[key] if isinstance(result.get(key), list) else []
        return {**answers.unshared(result), key: [item for item in offered if id(item) in shown]}

    def _is_in_force(self, token_id: str) -> bool:
        return bool(self._look())

    def _look(self) -> list[Token]:
        held = [token for token in self._grants.in_force(self._subject) if self._is_served(token.id)]
        # A refusal under a private token does not show the tool, and one under an ended token says why it ended.
        known = held or (token for token in self._grants.ever(self._subject) if self._is_served(token.id))
        private = (token for token in held if self._gateway.is_private(token.id))
        self._to_refuse_under = next((token.id for token in chain(private, known)), "")
        self._held, self.has_lapsed = held, not held
        return held

    def _may_subscribe(self) -> bool:
        scopes = (self._gateway.scope(token.id) for token in self._look())
        return any(scope is None or scope.allows(self.connector, protocol.SUBSCRIBE) for scope in scopes)

    def _is_pinned(self, tool: str) -> bool:
        target = target_of(self.connector, tool)
        return any(target in (self._gateway.pins(token.id) or {}) for token in self._look())

    def _token_for(self, request: Message, tools: Mapping[str, Definition]) -> str:
        held, view = self._look(), apps.view_asked_for(request)
        calls = self._calls_in(request, tools)[0] if request["method"] in protocol.GATED else []
        for token in held:
            for task_id in _tasks_named(request):
                self._outcomes.take_up_task(token.id, task_id)
            if (
                any(self._outcomes.awaits_leg(token.id, call) for call in calls)
                or (view is not None and view in self._offer.views(token.id, tools))
                or (
                    request["method"] == protocol.COMPLETE
                    and answers.may_complete(request, self._gateway.scope(token.id), self.connector)
                )
            ):
                return token.id
        chosen = self._grants.choose(self._subject, held, calls) if calls else None
        return self._to_refuse_under if chosen is None else chosen.id


def _tasks_named(request: Message) -> list[object]:
    """Another session of the subject's may have started them, under any of their grants."""
    params = member(request, "params")
    if request["method"] in protocol.TASK_METHODS:
        return [params.get("taskId")]
    listed = member(params, "notifications").get("taskIds") if request["method"] == protocol.LISTEN else None
    return listed[:MAX_REMEMBERED] if isinstance(listed, list) else []
