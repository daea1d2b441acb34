"""The commands of docs/operations.md, run as they are printed. Only paths and addresses are replaced."""

import re
import shutil

import pytest

import pfc
from tests.interop.postgres_support import PASSWORD, running_cluster, sql
from tests.ledger.support import READ, Files, audited, grant_read
from tests.manual import ROOT, blocks, shell

PAGE = "docs/operations.md"


def without_installing(script):
    return re.sub(r"(?m)^pip install .*\n", "", script)


def inline(start):
    """The one command in the page's prose or tables that starts so."""
    [command] = re.findall(rf"`({re.escape(start)}[^`]*)`", (ROOT / PAGE).read_text("utf-8"))
    return command


def call(home, token=None):
    with home.gateway([Files()]) as gateway:
        return gateway.call(token or grant_read(home), READ).receipt_id


@pytest.fixture(scope="module")
def cluster():
    with running_cluster() as running:
        for role in ("gateways", "auditor"):
            sql(running.url("postgres"), f"CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'")
        yield running


def test_backing_up_and_restoring(home, tmp_path):
    backup = tmp_path / "backup"
    backup.mkdir()
    script = blocks(PAGE, "sh")[0].replace("/backup", str(backup))
    token = grant_read(home)
    for calls in (1, 2):
        call(home, token)
        assert f"{calls} allowed" in shell(script, tmp_path)
    restored = pfc.Home(backup)
    shutil.copytree(home.keys_path, restored.keys_path)
    shutil.copy(home.trust_path, backup)
    call(restored, token)
    assert audited(restored)["calls"]["allowed"] == 3


def test_restoring_in_place_needs_the_checkpoint_too(home, tmp_path):
    (backup := tmp_path / "backup").mkdir()
    call(home, token := grant_read(home))
    shell(blocks(PAGE, "sh")[0].replace("/backup", str(backup)), tmp_path)
    call(home, token)
    shutil.copy(backup / "ledger.jsonl", home.path)
    with pytest.raises(pfc.CallRefusedError, match="FRESHNESS_VIOLATION"):
        call(home, token)
    shutil.copy(backup / "ledger.checkpoint", home.path)
    call(home, token)
    assert audited(home)["calls"]["allowed"] == 2  # One in the backup, and one since.


def test_rotating_a_key_and_closing_a_ledger(home, tmp_path):
    token = grant_read(home)
    with home.gateway([Files()]) as gateway:
        shell(inline("pfc key rotate OWNER").replace("OWNER", "gateway"), tmp_path)
        gateway.call(token, READ)
    shell(f"{inline('pfc init --home')}; {inline('pfc checkpoint -o')}", tmp_path)
    checkpoints = [tmp_path / "final.checkpoint"]
    assert pfc.verify_ledger(home.ledger_path, trust=home.trust(), checkpoints=checkpoints).ok
    with pfc.Home(tmp_path / "NEW_FOLDER").gateway([Files()]) as gateway:
        assert gateway.admit(token, READ).codes


@pytest.mark.parametrize("unused", ["pfc init", "pfc ledger share"])
def test_sharing_a_ledger_and_auditing_it(cluster, tmp_path, unused):
    url, home = cluster.new_database(), pfc.Home(tmp_path / "home")
    _, sharing, auditing, _ = blocks(PAGE, "sh")
    if unused == "pfc init":
        home.initialize()
    shell(re.sub(r"postgresql://[^']+", url, without_installing(sharing).replace(unused, "")), tmp_path)

    sql(url, *blocks(PAGE, "sql"))
    host = tmp_path / "host"
    (host / "keys").mkdir(parents=True)
    for name in ("trust.json", "keys/gateway.pem", "keys/salt-v1.secret"):
        shutil.copy(home.path / name, host / name)
    as_gateway = url.replace("//pfc:", "//gateways:")
    shell(f"PFC_HOME=host PFC_LEDGER='{as_gateway}' pfc ledger share", tmp_path)
    call(pfc.Home(host, ledger=as_gateway), grant_read(pfc.Home(home.path, ledger=url)))

    shutil.copy(home.trust_path, tmp_path)
    assert "1 allowed" in shell(
        re.sub(r"postgresql://\S+", url.replace("//pfc:", "//auditor:"), auditing), tmp_path
    )
