"""A seeded simulation of a real gateway process under faults. Run it for longer with `make fuzz`.

Each episode starts some calls, obstructs the gateway, makes more calls, and lets those meet a fate. After each step
it checks two promises: a dead call never runs, and no outcome is lost. The simulation knows that a call has not
left: no decision can be made during an outage, and a call made during a stall is too long for the server's pipe.
"""

import argparse
import itertools
import json
import os
import random
import resource
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pfc
from pfc.format.envelopes import NOT_RUN
from pfc.gateway.backlog import outcomes_folder
from pfc.gateway.gate import FRESH_SECONDS
from tests.mcp.rig import Rig
from tests.mcp.wire import PATIENCE, StdioClient, notification, tool_call

EPISODES = [
    *itertools.product(["stall", "outage"], ["cancel", "time_out", "revoke", "kill", "survive"]),
    ("full_disk", "survive"),
]


class BrokenPromise(AssertionError):
    pass


class Simulation:
    """`sabotage` is code to run in the gateway's process before it starts."""

    def __init__(self, rig, seed, sabotage="", patience=PATIENCE):
        self.rig, self.random, self.sabotage, self.patience = rig, random.Random(seed), sabotage, patience
        self.tags = (f"call-{number}" for number in itertools.count())
        self.answers, self.dead, self.obstruction = {}, set(), None
        self.relief = rig.enter_context(ExitStack())
        self.ledger = rig.enter_context(rig.home.ledger())
        rig.configure("[timeouts]\ncall_seconds = 3")
        self.renew()
        self.start()

    def run(self, episodes=EPISODES):
        for obstruction, fate in self.random.sample(episodes, len(episodes)):
            for step in ("begin_work", obstruction, "finish_work", "call_more", fate, "recover"):
                getattr(self, step)()
                self.check()
        self.rig.process.stdin.close()
        assert self.rig.process.wait(PATIENCE) == 0
        self.check()
        self.rig.audit()

    # Steps

    def begin_work(self):
        self.release = self.rig.folder / f"release-{next(self.tags)}"
        self.running = self.call("slow", until=str(self.release))
        self.until(lambda: set(self.running) <= self.effects() | self.answers.keys())

    def stall(self):
        self.obstruction, server = "stall", int((self.rig.folder / "pid").read_text())
        os.kill(server, signal.SIGSTOP)
        self.relief.enter_context(suppress(ProcessLookupError))
        self.relief.callback(os.kill, server, signal.SIGCONT)

    def outage(self):
        self.obstruction = "outage"
        self.relief.enter_context(self.ledger.transaction())

    def full_disk(self):
        self.obstruction, limit = "full_disk", (self.rig.process.pid, resource.RLIMIT_FSIZE)
        before = resource.prlimit(*limit)
        resource.prlimit(*limit, (0, before[1]))
        self.relief.callback(resource.prlimit, *limit, before)

    def finish_work(self):
        self.release.touch()
        if self.obstruction != "stall":
            self.until(lambda: set(self.running) <= self.answers.keys())
            for answer in map(self.answers.get, self.running):
                if "result" not in answer and "within 3 seconds" not in answer["error"]["message"]:
                    raise BrokenPromise(f"An outcome was lost: the caller got {answer}")

    def call_more(self):
        self.waiting = self.call("echo", pad="x" * 200_000 if self.obstruction == "stall" else "")
        if self.obstruction == "stall":  # Time enough, mostly, to be admitted. No check depends on it.
            time.sleep(self.random.choice([0, 0.1, 0.1]))
        self.heard()

    def cancel(self):
        chosen = self.random.sample(self.waiting, self.random.randint(1, len(self.waiting)))
        for tag in chosen:
            self.client.send(notification("notifications/cancelled", requestId=tag))
        self.heard()
        self.dead.update(chosen)

    def time_out(self):
        self.until(lambda: set(self.waiting) <= self.answers.keys())
        self.dead.update(self.waiting)

    def revoke(self):
        pfc.revoke(self.ledger, self.rig.home.key("governance-layer"), self.token)
        self.token = None
        self.dead.update(self.waiting)
        time.sleep(FRESH_SECONDS)  # A look at the ledger vouches for a grant this long.

    def kill(self):
        self.rig.process.kill()
        self.rig.process.wait()
        self.dead.update(self.waiting)

    def survive(self):
        if self.obstruction == "full_disk":
            self.time_out()

    def recover(self):
        self.relief.close()
        self.obstruction = None
        if self.rig.process.poll() is not None:
            self.start()
        else:
            awaited = {*self.running, *self.waiting} - (self.dead if self.token else set())
            self.until(lambda: awaited <= self.answers.keys())
        if self.token is None:
            self.renew()
        probes = self.call("echo")  # These follow whatever was still on its way to the server.
        self.until(lambda: set(probes) <= self.answers.keys())

    # Checks

    def check(self):
        self.listen()
        results = {each["boundaryReceiptId"]: each for each in self.rig.artifacts("ExecutionResultReceipt")}
        not_run = {tag for tag, answer in self.answers.items() if _says_not_run(answer, results)}
        if ran := (self.dead | not_run) & self.effects():
            raise BrokenPromise(f"A dead call ran: {sorted(ran)}")
        if self.obstruction != "full_disk":
            self.until(lambda: not self.unrecorded(), "An outcome was lost", self.patience)

    def unrecorded(self):
        """Receipts whose outcome a caller was told, but which have none in the ledger, or on disk in an outage."""
        results = self.rig.artifacts("ExecutionResultReceipt")
        for path in outcomes_folder(self.ledger.path).glob("*.json") if self.obstruction == "outage" else ():
            with suppress(FileNotFoundError):  # It has been recorded.
                results += json.loads(path.read_bytes())["receipts"]
        recorded = {(each["boundaryReceiptId"], _outcome(each)) for each in results}
        return set(filter(None, map(_told, self.answers.values()))) - recorded

    def effects(self):
        tags = set()
        for entry in self.rig.journal():
            with suppress(ValueError, KeyError):  # Half a line is no call.
                tags.add(json.loads(entry["raw"])["params"]["arguments"]["tag"])
        return tags

    # The gateway and its client

    def start(self):
        server = ["sh", "-c", 'echo $$ > "$0"; exec "$@"', self.rig.folder / "pid", *self.rig.server_command]
        code = f"{self.sabotage}\nimport runpy; runpy.run_module('pfc', run_name='__main__')"
        command = [
            sys.executable,
            "-c",
            code,
            "gateway",
            "--connector",
            "x",
            "--token",
            "work",
            "--",
            *server,
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self.rig.process = self.rig.spawn(command, **pipes)
        self.client = StdioClient(self.rig.process).shake_hands()

    def renew(self):
        self.token, _ = self.rig.grant("echo", "slow")
        self.rig.home.name_token("work", self.token)

    def call(self, tool, **arguments):
        tags = [next(self.tags) for _ in range(self.random.randint(1, 4))]
        for tag in tags:
            self.client.send(tool_call(tool, {"tag": tag, **arguments}, id=tag))
        return tags

    def heard(self):
        """Until the gateway has read all that was sent. It answers a malformed message by itself, and in order."""
        tag = next(self.tags)
        self.client.send({"id": tag, "method": "ping"})
        self.until(lambda: tag in self.answers, "The gateway is frozen")

    def listen(self):
        while not self.client.inbox.empty():
            answer = self.client.inbox.get()
            self.answers[answer["id"]] = answer

    def until(self, holds, fault="A call was never answered", patience=PATIENCE):
        deadline = time.monotonic() + patience
        while self.listen() or not holds():
            if time.monotonic() > deadline:
                raise BrokenPromise(fault)
            time.sleep(0.02)


def _told(answer):
    """The receipt that an answer names, and the outcome that it states."""
    error = answer.get("error", {})
    if receipt := answer.get("result", {}).get("_meta", {}).get("pfc/receipt"):
        return receipt["receiptId"], "SUCCESS"
    if "nothing ran" in error.get("message", "") and "data" in error:
        return error["data"]["pfc/receipt"]["receiptId"], "not run"
    return None


def _outcome(result):
    return "not run" if result["resultHash"] == NOT_RUN.hash else result["outcome"]


def _says_not_run(answer, results):
    """Whether the caller or the ledger was told so."""
    text = json.dumps(answer)
    recorded = any(receipt in text and _outcome(result) == "not run" for receipt, result in results.items())
    return recorded or "nothing ran" in text or "nothing was run" in text


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mcp.simulation", description=__doc__)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    deadline, seeds = time.monotonic() + options.seconds, itertools.count(options.seed)
    while time.monotonic() < deadline:
        print("simulation: seed", seed := next(seeds), flush=True)
        with tempfile.TemporaryDirectory() as folder, Rig(Path(folder)) as rig:
            Simulation(rig, seed).run(EPISODES * 2)


if __name__ == "__main__":
    main()
