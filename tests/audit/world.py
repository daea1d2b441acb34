"""A real gateway that lives through random events, and checks each decision against a plain model."""

import random
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta

import pfc
from pfc.format.times import SECOND
from tests.conformance.builder import START, fixed_key

TOOLS = ["a", "b", "c"]


@dataclass
class Grant:
    id: str
    tools: set
    ends: int
    parent: "Grant | None" = None
    revoked: bool = False

    def is_revoked(self):
        return self.revoked or (self.parent is not None and self.parent.is_revoked())


class World:
    def __init__(self, folder, seed):
        self.chance, self.now, self.path = random.Random(seed), START, folder / "ledger.jsonl"
        self.governance = fixed_key("governance")
        self.trust = pfc.create_ledger(self.path, self.governance, clock=self.clock)
        self.ledger = pfc.Ledger(self.path, clock=self.clock, sync=False)
        self.keys, self.roots, self.tokens = {}, [], []
        self.decisions, self.in_flight, self.nonces, self.requests = [], [], set(), {}
        for owner in ("orchestrator", "gateway"):
            self.register(owner)
        self.start_gateway()
        self.grant()

    def clock(self):
        return self.now

    def start_gateway(self):
        self.gateway = pfc.ConnectorGateway(self.ledger, lambda: self.keys["gateway"], salt_secret=b"salt")

    def register(self, owner):
        self.keys[owner] = fixed_key(str(self.chance.random()))
        pfc.register_key(self.ledger, self.governance, owner, self.keys[owner].public_key)

    def grant(self):
        seconds = self.chance.choice([20, 60, 600])
        root = pfc.issue_root(
            self.ledger,
            self.governance,
            agent="orchestrator",
            tools=[f"x:{tool}" for tool in TOOLS],
            ttl=timedelta(seconds=seconds),
            granted_by="human:owner",
            max_tokens=self.chance.choice([1, 2, None]),
        )
        self.roots.append(Grant(root.receipt_id, set(TOOLS), self.now + seconds * SECOND))
        self.delegate(self.roots[-1])

    def delegate(self, parent=None):
        parent = parent or self.chance.choice(self.roots + self.tokens)
        tools = self.chance.sample(TOOLS, self.chance.randint(2, 3))
        with suppress(pfc.RefusedError):
            token = pfc.issue_token(
                self.ledger,
                self.keys["gateway" if parent.parent else "orchestrator"],
                parent.id,
                delegatee="gateway",
                tools=[f"x:{tool}" for tool in tools],
                extensions={"maxDepth": 0 if parent.parent else 1},
            )
            assert set(tools) <= parent.tools
            assert self.now < parent.ends
            assert not parent.is_revoked()
            self.tokens.append(Grant(token.token_id, set(tools), parent.ends, parent))

    def call(self):
        chance = self.chance
        token = chance.choice([*self.tokens[-3:] * 3, Grant("dtk_unknown", set(), 0)])
        tool, number, nonce = chance.choice(TOOLS), chance.choice([1, 1, 2]), f"n{chance.randrange(100)}"
        key = chance.choice([None, None, "k"])
        admission = self.gateway.admit(token.id, pfc.Call("x", tool, "call", {"n": number}, key, nonce))
        first = self.requests.get((token.id, key))
        repeatable = nonce not in self.nonces if first is None else first == (tool, number)
        in_force = self.now < token.ends and not token.is_revoked()
        assert admission.allowed == (in_force and tool in token.tools and repeatable), admission.codes
        assert admission.should_run == (admission.allowed and first is None)
        self.nonces.add(nonce)
        if admission.allowed and key:
            self.requests[token.id, key] = tool, number
        self.decisions.append(admission)
        if admission.should_run:
            self.in_flight.append(admission)

    def finish(self):
        if self.in_flight:
            admission = self.in_flight.pop(self.chance.randrange(len(self.in_flight)))
            self.gateway.complete(admission, self.chance.random() < 0.8, {})

    def wait(self):
        self.now += self.chance.choice([1, 10, 20]) * SECOND

    def revoke(self):
        grant = self.chance.choice(self.roots[-2:] + self.tokens[-2:])
        pfc.revoke(self.ledger, self.governance, grant.id)
        grant.revoked = True

    def rotate(self):
        owner = self.chance.choice(["orchestrator", "gateway"])
        old = self.keys[owner]
        self.register(owner)
        pfc.revoke_key(self.ledger, self.governance, old.key_id)

    def restart(self):
        self.ledger.close()
        if self.chance.random() < 0.5:
            for cache in self.path.parent.glob("ledger.jsonl.index*"):
                cache.unlink()
        self.ledger = pfc.Ledger(self.path, clock=self.clock, sync=False)
        self.start_gateway()


WEIGHTS = {
    "call": 16,
    "finish": 6,
    "grant": 2,
    "delegate": 3,
    "wait": 3,
    "revoke": 1,
    "rotate": 1,
    "restart": 1,
}


def lived(folder, seed):
    world = World(folder, seed)
    for step in world.chance.choices(list(WEIGHTS), list(WEIGHTS.values()), k=100):
        getattr(world, step)()
    world.ledger.close()
    return world
