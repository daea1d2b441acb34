import time

import pytest

import pfc


class Clock:
    def __init__(self):
        self.now = time.time_ns()

    def __call__(self):
        return self.now

    def wait(self, seconds):
        self.now += int(seconds * 1000) * 10**6


class Recorder:
    name = "t"

    def __init__(self):
        self.ran = []

    def execute(self, call):
        self.ran.append(call.arguments)
        return {"n": len(self.ran)}


class Bench:
    """A gateway whose every decision the audit must agree with, once the test is over."""

    def __init__(self, home):
        self.clock = home.clock = Clock()
        self.home, self.adapter = home, Recorder()
        self.gateway = home.gateway([self.adapter])

    def send(self, token, arguments=None, tool="a", **options):
        call = (
            arguments
            if isinstance(arguments, pfc.Call)
            else pfc.Call("t", tool, "call", arguments or {}, **options)
        )
        before = len(self.adapter.ran)
        try:
            self.last = self.gateway.call(token, call)
        except pfc.CallRefusedError as refusal:
            assert len(self.adapter.ran) == before
            self.last = refusal
            return " ".join(refusal.codes)
        return "replayed" if self.last.replayed else "ran"

    def delegate(self, parent, issuer="gateway", to="gateway", tools=None, depth=0, **terms):
        key, limits = self.home.key(issuer), pfc.parse_terms(**terms)
        return pfc.issue_token(
            self.gateway.ledger, key, parent, delegatee=to, tools=tools, depth=depth, terms=limits
        ).token_id

    def register(self, owner):
        key = pfc.SigningKey.generate()
        key.save(self.home.key_path(owner))
        pfc.register_key(self.gateway.ledger, self.home.key("governance-layer"), owner, key.public_key)
        return key

    def audit(self, *, disclosed=True):
        payloads = self.home.payloads_path if disclosed and self.home.payloads_path.exists() else None
        return pfc.verify_ledger(self.home.ledger_path, payloads=payloads, jobs=1)


@pytest.fixture
def bench(home):
    bench = Bench(home)
    yield bench
    bench.gateway.close()
    for disclosed in (True, False):
        assert bench.audit(disclosed=disclosed).violations == []


@pytest.fixture
def limited(bench, grant):
    def make(depth=0, **terms):
        return grant("t:a", "t:b", terms=pfc.parse_terms(**terms), depth=depth)

    return make


@pytest.fixture
def desk(bench):
    with pfc.ApprovalDesk(bench.home) as desk:
        yield desk
