"""`pfc verify --cluster` on a real Dask scheduler, with worker processes on loopback."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client

import pfc
from pfc.audit import cluster
from pfc.errors import PfcError
from tests.audit.audit_support import (
    CASES,
    add_calls,
    damaged_ledger,
    eventful_story,
    options_of,
    report_on,
    shrink,
    wait_until,
)
from tests.conformance.builder import Story
from tests.manual import blocks, shell


class Dask:
    def __init__(self, folder):
        self.folder, self.processes = folder, []

    def __enter__(self):
        described = self.folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", described)
        try:
            wait_until(lambda: described.exists() and described.read_text().endswith("}"))
            self.address = json.loads(described.read_text())["address"]
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
            process.wait()

    def add_workers(self, count, **options):
        arguments = (
            "worker",
            self.address,
            "--no-nanny",
            "--nthreads",
            "1",
            "--local-directory",
            self.folder,
        )
        with Client(self.address, set_as_default=False) as client:
            before = len(client.nthreads())
            workers = [self._start(*arguments, **options) for _ in range(count)]
            client.wait_for_workers(before + count, timeout=200)
        return workers

    def _start(self, *arguments, **options):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *map(str, arguments), *local]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, **options))
        return self.processes[-1]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Dask(tmp_path_factory.mktemp("dask")) as dask:
        dask.add_workers(2)
        yield dask


@pytest.fixture
def own(tmp_path):
    with Dask(tmp_path) as dask:
        yield dask


def clustered(dask, ledger, progress):
    with cluster.connect(dask.address) as workers:
        return report_on(workers, ledger, progress)


def after_the_first_shard(action):
    actions = [action]
    return lambda *_: actions and actions.pop()()


def test_the_command_gives_the_same_report_and_the_workers_do_the_work(shared, cli_process, tmp_path):
    ledger = damaged_ledger(eventful_story(calls=120), tmp_path)
    command = ("verify", ledger, "--payloads", tmp_path / "payloads.jsonl", "--json")
    expected = cli_process(*command)
    with Client(shared.address, set_as_default=False) as client:

        def tasks_run():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = tasks_run()
        ran = cli_process(*command, "--cluster", shared.address)
        # One for each shard of the ledger, and so none for the payloads.
        assert tasks_run() - before == -(-ledger.stat().st_size // (512 * 1024))
    assert (ran.status, ran.out, ran.err) == (1, expected.out, "")


def test_every_conformance_case_gets_the_same_report(shared):
    with cluster.connect(shared.address) as workers:
        for case in CASES:
            ledger, options = case / "ledger.jsonl", options_of(case)
            assert report_on(workers, ledger, **options) == pfc.verify_ledger(ledger, **options), case.name


def test_a_state_carries_over_between_a_cluster_and_one_machine(shared, cli, tmp_path):
    story = Story()
    add_calls(story, 2)
    command = ("verify", story.write(tmp_path), "--json", "--state", tmp_path / "audit.state")
    assert cli(*command, "--cluster", shared.address).status == 0
    add_calls(story, 2)
    story.write(tmp_path)
    ran = cli(*command)
    assert (ran.json, "Checked 6 more" in ran.err) == (cli(*command[:3]).json, True)


def test_a_worker_that_is_killed_changes_nothing(own, tmp_path, monkeypatch):
    doomed, _ = own.add_workers(2)
    ledger = damaged_ledger(eventful_story(calls=100), tmp_path)
    expected = pfc.verify_ledger(ledger)
    shrink(monkeypatch)
    assert clustered(own, ledger, after_the_first_shard(doomed.kill)) == expected
    assert doomed.poll() is not None


def test_the_only_worker_can_be_replaced_but_is_not_waited_for_without_end(own, tmp_path, monkeypatch):
    workers = own.add_workers(1)
    ledger = damaged_ledger(eventful_story(calls=30), tmp_path)
    expected = pfc.verify_ledger(ledger)
    shrink(monkeypatch)

    def replace():
        # The new one joins first, and has none of the results that die with the old.
        workers.extend(own.add_workers(1))
        workers[0].kill()

    assert clustered(own, ledger, after_the_first_shard(replace)) == expected
    monkeypatch.setattr(cluster, "NO_WORKER_SECONDS", 1)
    with pytest.raises(PfcError, match="no worker"):
        clustered(own, ledger, after_the_first_shard(workers[1].kill))


def test_a_scheduler_that_dies_gives_no_verdict(own, tmp_path, monkeypatch):
    own.add_workers(1)
    shrink(monkeypatch)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 5)
    with pytest.raises(PfcError, match="no verdict"):
        clustered(own, eventful_story(calls=30).write(tmp_path), after_the_first_shard(own.scheduler.kill))


def test_a_worker_with_other_rules_is_refused(own, cli, tmp_path):
    other = shutil.copytree(Path(pfc.__file__).parent, tmp_path / "other/pfc")
    with (other / "limits.py").open("a") as file:
        file.write("MAX_NESTING = 99\n")
    own.add_workers(1, env=os.environ | {"PYTHONPATH": str(other.parent)})
    ran = cli("verify", Story().write(tmp_path), "--cluster", own.address)
    assert (ran.status, "another version of pfc" in ran.err) == (2, True)


def test_an_address_without_a_scheduler_is_named(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # Held, and not listening.
        for address in (f"tcp://127.0.0.1:{ours.getsockname()[1]}", "nonsense://127.0.0.1:x", " "):
            ran = cli("verify", Story().write(tmp_path), "--cluster", address)
            assert (ran.status, "scheduler" in ran.err) == (2, True), ran


def test_a_missing_extra_says_how_to_install_it(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pfc[cluster]" in cli("verify", Story().write(tmp_path), "--cluster", " ").err


def test_the_commands_of_the_manual(shared, tmp_path):
    resuming, following, on_a_cluster = (
        script for script in blocks("docs/auditing.md", "sh") if re.search("--state|--cluster", script)
    )
    story = Story()
    add_calls(story, 1)
    story.write(tmp_path)
    first = shell(resuming, tmp_path)
    assert shell(on_a_cluster.replace("tcp://scheduler:8786", shared.address), tmp_path) == first
    story.entries.pop()
    story.write(tmp_path)
    assert "rule S1" in shell(f"! {following}", tmp_path)
