"""The set-up of docs/threat-model.md: the home belongs to one user, and the agent runs as another."""

import os
import subprocess
import tempfile
from pathlib import Path

import pfc


def as_agent(*command):
    switch = ["runuser", "-u", "nobody", "--"] if os.geteuid() == 0 else ["sudo", "-n", "-u", "nobody"]
    return subprocess.run(
        [*switch, *map(str, command)], capture_output=True, stdin=subprocess.DEVNULL
    ).returncode


def test_another_user_can_neither_read_the_keys_nor_write_the_ledger():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        home = pfc.Home(Path(folder, "home")).initialize()
        home.path.chmod(0o755)  # Wider than the page advises, so that the files' own modes are tested.
        home.trust_path.chmod(0o644)
        assert as_agent("cat", home.trust_path) == 0
        for key in home.keys_path.iterdir():
            assert as_agent("cat", key) != 0
        assert as_agent("tee", "-a", home.ledger_path) != 0
