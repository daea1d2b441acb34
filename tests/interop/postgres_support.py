"""A PostgreSQL cluster of the tests' own, and a relay that can fail in front of it."""

import os
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote

import psycopg

PASSWORD = "s3cr3t@/pass"
# PostgreSQL refuses to run as root.
_OWNER = "postgres" if os.geteuid() == 0 else None


class Cluster:
    def __init__(self, folder):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        assert found, "PostgreSQL is not installed: run tests/interop/setup-postgres.sh"
        self.programs, self.folder, self._numbers = found[-1], folder, count()
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        self.run(
            "initdb", "data", "-U", "pfc", "--pwfile=password", "-A", "scram-sha-256", "-E", "UTF8", "-N"
        )

    def run(self, program, *arguments):
        command = [self.programs / program, *arguments]
        done = subprocess.run(command, cwd=self.folder, user=_OWNER, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    def start(self):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories=''"
        self.run("pg_ctl", "start", "-D", "data", "-l", "log", "-o", options)

    def crash(self):
        self.run("pg_ctl", "stop", "-D", "data", "-m", "immediate")

    @contextmanager
    def standby(self):
        """A second server that streams from this one, which is told to wait for it."""
        self.run("pg_basebackup", "-d", self.url("postgres"), "-D", "standby", "-R", "-N", "-c", "fast")
        options = f"-p {self.port} -c listen_addresses='' -c unix_socket_directories=. -c fsync=off"
        start = partial(self.run, "pg_ctl", "start", "-D", "standby", "-l", "standby.log", "-o", options)
        stop = partial(self.run, "pg_ctl", "stop", "-D", "standby", "-m", "immediate")
        sql(self.url("postgres"), "ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.run("pg_ctl", "restart", "-D", "data", "-l", "log")
        start()
        try:
            yield SimpleNamespace(start=start, stop=stop)
        finally:
            if (self.folder / "standby" / "postmaster.pid").exists():
                stop()

    def url(self, name, user="pfc"):
        return f"postgresql://{user}:{quote(PASSWORD, safe='')}@127.0.0.1:{self.port}/{name}"

    def new_database(self, options=""):
        name = f"ledger{next(self._numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)


@contextmanager
def running_cluster():
    with tempfile.TemporaryDirectory() as name:
        if _OWNER:
            shutil.chown(name, _OWNER)
        cluster = Cluster(Path(name))
        cluster.start()
        try:
            yield cluster
        finally:
            cluster.crash()


def sql(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


class Relay:
    """Passes bytes to the cluster. `fault` is what happens to the next COMMIT."""

    def __init__(self, port):
        self._target, self.fault = ("127.0.0.1", port), None
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._target)
                struck = []
                for ends in ((client, server, True), (server, client, False)):
                    threading.Thread(target=self._pump, args=(*ends, struck), daemon=True).start()

    def _pump(self, source, sink, from_client, struck):
        with source, suppress(OSError):
            while data := source.recv(65536):
                if from_client and self.fault and b"COMMIT\0" in data:
                    struck.append(self.fault)
                    self.fault = None
                if struck == ["request lost" if from_client else "answer lost"]:
                    break
                if from_client or struck != ["silence"]:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)
