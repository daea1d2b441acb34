"""A story of random grants, terms and calls, in which the gateway signs PASS without looking."""

import copy
import random

from pfc.format import documents
from pfc.format.keys import GOVERNANCE
from pfc.home import APPROVER, GATEWAY, ORCHESTRATOR
from tests.conformance.builder import HOUR, READ, WRITE, Story
from tests.conformance.cases.bundles import bundle_of

_AWKWARD = [
    *("/", "/", "..", ".", "\\", "a", "B", ".md", ".git", "*", "?", "[id]", "{a,b}", "~", "-", ":", ";", " "),
    *("%2e", "%252e", "%2F", "%c0%af", "$HOME", "'", '"', "|", "&&", "#", "@", "\n", "\t", "=", ">", "0x1"),
    *("\uff0e", "\u2025", "\u200b", "\u00a0", "\u00df", "\u017f", "\u4f1a", "\U0001f600", "\U0001fae8"),
]
_PATHS = ["/srv", "/srv/docs", "/srv/docs/a.md", "/srv/.git", "docs", "a.md", "C:/srv", "file:///srv"]
_GLOBS = ["*.md", "**", "/srv/**", "**/.git/**", "/srv/*/?.md", "docs/*"]
_HOSTS = ["example.com", "*.example.com", "a.example.com"]
_URLS = ["https://example.com", "http://A.example.com/x", "https://example.com:8443/", "https://example.org"]
_MAIL = ["ops@example.com", "a.b@a.Example.com", "x@example.org"]
_LINES = ["git status", "git diff a.md", "ls -l 2>&1", "ls *.md | git status", "git 'status'; ls >/dev/null"]
_NUMBERS = [0, 1, 5, 5.0, 9.999999999999998, 10, 10.5, -1, 1e21, 1e-7, 2**53 - 1, "5", True, None]
_BOUNDS = ["0", "5", "10", "10.5", "-1", "9.9999999999999999"]
# For each argument: its usual values, and the operands of each test that suits it.
_ARGUMENTS = {
    "path": (_PATHS, {"under": _PATHS, "notUnder": _PATHS[:4], "glob": _GLOBS, "notGlob": _GLOBS}),
    "url": (_URLS, {"host": [*_HOSTS, "example.com:8443"], "notHost": _HOSTS}),
    "to": (_MAIL, {"domain": _HOSTS, "notDomain": _HOSTS, "oneOf": _MAIL, "notOneOf": _MAIL}),
    "command": (_LINES, {"runs": ["git status", "git diff ...", "ls ..."]}),
    "amount": (_NUMBERS, dict.fromkeys(["atMost", "below", "atLeast", "above"], _BOUNDS) | {"oneOf": [1, 5]}),
}
_HAVE_VERSION_2 = ("under", "glob", "atMost", "below", "atLeast", "above")
_SINGLE_OPERAND = _HAVE_VERSION_2[2:]


class Improviser:
    def __init__(self, seed):
        self.dice, self.story = random.Random(seed), Story()
        self.roots, self.tokens, self.calls, self.checkpoints = [], [], [], []
        self.story.register("legal")

    def perform(self):
        weights = {
            self.call: 30,
            self.finish: 8,
            self.repeat: 3,
            self.grant: 4,
            self.delegate: 3,
            self.wait: 6,
            self.checkpoint: 1,
            self.stop: 1,
        }
        for step in (self.grant, self.call, *self.dice.choices(list(weights), list(weights.values()), k=50)):
            step()
        return self

    def bundle(self, call):
        """Leaves out some of the other calls."""
        others = [each for each in self.calls if each is not call]
        self.story.left_out = self.dice.sample(others, self.dice.randint(0, len(others)))
        checkpoint = self.story.cosigned(1) if self.checkpoints else None
        return bundle_of(self.story, call, checkpoint, self._some(["payload", "result"]))

    def grant(self):
        terms = self._terms()
        own = {"maxDepth": 1, **({"group": "one"} if self._happens(0.3) else {})}
        self.roots.append(self.story.root(max_uses=self.dice.choice([None, 1]), extensions=terms | own))
        self._issue(self.roots[-1], terms, ORCHESTRATOR)

    def delegate(self):
        parent = self.dice.choice(self.tokens)
        terms = {key: value for key, value in parent["extensions"].items() if isinstance(value, list)}
        self._issue(parent, terms, GATEWAY, lasts=HOUR // 4)

    def call(self):
        token, tool = self.dice.choice(self.tokens[-3:]), self.dice.choice([READ, READ, WRITE])
        arguments, stated = self._arguments(), {}
        budgets = token["extensions"].get("budgets", ())
        if any("field" in each and each.get("target", tool) == tool for each in budgets):
            told = arguments.get("amount") if self._happens(0.9) else 1
            stated["spent"] = [{"field": ["amount"], "amount": str(told) if told in (0, 10, 10.5) else "5"}]
        if "approvals" in token["extensions"] and self._happens(0.6):
            stated["approvals"] = self._answers(token, tool, arguments)
        refused = self._some(["CONSTRAINT_VIOLATED", "TOKEN_EXPIRED"]) if self._happens(0.15) else ()
        key = self.dice.choice([None, None, None, "once", "twice"])
        call = self.story.call(
            token, tool, arguments, refused=refused, idempotency_key=key, extensions=stated
        )
        self.calls.append(call)

    def finish(self):
        self.story.result(self.dice.choice(self.calls[-3:]), succeeded=self._happens(0.8))

    def repeat(self):
        again = self.dice.choice([self.story.retry, self.story.next_leg])
        self.calls.append(again(self.dice.choice(self.calls[-3:])))

    def wait(self):
        self.story.wait(self.dice.choice([1, 999, 30_000, 60_000, 600_000, -1]))

    def checkpoint(self):
        self.checkpoints.append(self.story.cosigned(self.dice.choice([0, 1, 600, -600])))

    def stop(self):
        match self.dice.randrange(4):
            case 0:
                self.story.revoke_key(self.dice.choice([APPROVER, ORCHESTRATOR]))
            case 1:
                self.story.wait(-45_000)
                self.story.act("CLOCK_RESET", "clock", {"reason": "a wrong clock"})
            case _:
                by = self.dice.choice([GOVERNANCE, ORCHESTRATOR, APPROVER])
                self.story.revoke(self.dice.choice(self.roots + self.tokens), by=by)

    def _issue(self, parent, terms, issuer, **options):
        """The token mostly restates its parent's terms."""
        terms = terms | self._terms() if self._happens(0.25) else terms
        stated = terms | ({"maxDepth": 1} if issuer == ORCHESTRATOR else {})
        # As edits, so that calls can be built on a token whose terms are malformed.
        edits = {f"extensions.{key}": value for key, value in stated.items()} or {"extensions.maxDepth": 0}
        self.tokens.append(self.story.token(parent, [READ, WRITE], issuer=issuer, edits=edits, **options))

    def _answers(self, token, tool, arguments):
        aside = copy.copy(self.story)
        aside.entries, aside.payloads = list(aside.entries), []
        asked = aside.call(token, tool, arguments)
        named = []
        for _ in range(self.dice.randint(1, 2)):
            kind, answer_id = "APPROVAL" if self._happens(0.9) else "DENIAL", f"ans_{len(self.story.entries)}"
            ends = self.story.now + self.dice.choice([HOUR, HOUR, 0])
            fields = documents.answer(answer_id, self.story.facts_of(asked), ends, "as asked")
            by = self.dice.choice([APPROVER, APPROVER, "legal", GATEWAY])
            self.story.act(kind, answer_id, fields | {"tokenId": token["tokenId"]}, by)
            named.append(answer_id)
        return named

    def _terms(self):
        makers = {"constraints": self._constraint, "budgets": self._budget, "approvals": self._approval}
        kinds = [kind for kind in makers if self._happens(0.8 if kind == "constraints" else 0.3)]
        return {kind: [makers[kind]() | self._some_of({"target": READ})] for kind in kinds}

    def _constraint(self):
        name = self.dice.choice(["path", "path", *_ARGUMENTS])
        test, operands = self.dice.choice(list(_ARGUMENTS[name][1].items()))
        values = self.dice.sample(operands, 1 if test in _SINGLE_OPERAND else self.dice.randint(1, 2))
        values = [self._roughened(each) if self._happens(0.1) else each for each in values]
        more = self._some_of({"optional": True} | ({"version": 2} if test in _HAVE_VERSION_2 else {}))
        return {"field": [name], "test": test, "values": values} | more

    def _budget(self):
        return {"limit": self.dice.choice(["2", "10"])} | self._some_of(
            {"field": ["amount"], "periodMs": 60_000}
        )

    def _approval(self):
        conditions = [
            {},
            {"field": ["amount"], "above": "5"},
            {"unless": self._constraint()},
            {"after": {"target": WRITE, "withinMs": 60_000}},
        ]
        return self.dice.choice(conditions) | {
            "approvers": [APPROVER, "legal"],
            "quorum": self.dice.randint(1, 2),
        }

    def _arguments(self):
        arguments = {
            name: self._roughened(self.dice.choice(values))
            for name, (values, _) in _ARGUMENTS.items()
            if self._happens(0.95)
        }
        return arguments | (
            {self.dice.choice(["Path", "u_r_l", "\uff54o"]): 1} if self._happens(0.05) else {}
        )

    def _roughened(self, value):
        for _ in range(self.dice.choice([0, 1, 1, 2, 3]) if isinstance(value, str) else 0):
            at = self.dice.choice([0, len(value), len(value), self.dice.randint(0, len(value))])
            value = value[:at] + self.dice.choice(_AWKWARD) + value[at:]
        return value

    def _happens(self, likelihood):
        return self.dice.random() < likelihood

    def _some(self, items):
        return [each for each in items if self._happens(0.5)]

    def _some_of(self, fields):
        return dict(self._some(fields.items()))
