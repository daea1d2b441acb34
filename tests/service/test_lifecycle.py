"""Starting, reloading and stopping the service."""

import json
import os
import shutil
import signal
import ssl

import pytest

from tests.interop.hosts_support import make_certificate
from tests.mcp.rig import PFC, any_running, eventually, receipt_of, text_of
from tests.mcp.wire import HELLO, PATIENCE, request, tool_call
from tests.service.support import fetch


@pytest.mark.parametrize(
    ("settings", "options", "says"),
    [
        ("", (), "nothing to serve"),
        ('[upstreams.a]\noperations = { sql = "verb" }', (), "nothing to serve"),
        ('[upstreams."a:b"]\ncommand = ["x"]', (), "cannot name a connector"),
        ('[upstreams."a/b"]\ncommand = ["x"]', (), "cannot be part of an address"),
        ('[upstreams.a]\ncommand = ["x"]', ("--tls-key", "key.pem"), "goes with --tls-cert"),
        ('[upstreams.a]\ncommand = ["x"]', ("--tls-cert", "absent.pem"), "Cannot use the certificate"),
    ],
)
def test_wrong_settings_stop_it_at_the_start(cli, tmp_path, settings, options, says):
    (file := tmp_path / "pfc.toml").write_text(settings)
    ran = cli("serve", "--listen", "0", "--config", file, *options)
    assert (ran.status, says in ran.err) == (2, True), ran


@pytest.mark.slow
def test_a_reload_that_is_asked_for_while_it_starts_is_carried_out(rig):
    os.mkfifo(settings := rig.home.path / "pfc.toml")
    with rig.log_path.open("ab") as log:
        process = rig.spawn([*PFC, "serve", "--listen", "0"], stderr=log)
    with settings.open("w") as being_read:
        settings.unlink()
        rig.configure(rig.upstreams("later"))
        process.send_signal(signal.SIGHUP)
        being_read.write(rig.upstreams("earlier"))
    eventually(lambda: rig.events("reloaded") or process.poll() is not None)
    assert [each["upstreams"] for each in rig.events("reloaded")] == [["later"]]


@pytest.mark.slow
def test_a_call_that_times_out_counts_against_its_server(rig):
    rig.serve(rig.upstreams("x") + "[timeouts]\ncall_seconds = 3\nshutdown_seconds = 0.1\n")
    release = rig.start_slow_call(client := rig.caller("x").shake_hands())
    assert "did not answer" in client.receive()["error"]["message"]
    release.touch()
    assert rig.metric("pfc_upstream_failures_total", upstream="x") == 1
    assert "within 3 seconds" in rig.events("upstream-failed")[0]["reason"]


@pytest.mark.slow
def test_a_reload_touches_only_what_changed(rig):
    rig.environment["WIKI_KEY"] = "a secret"
    wiki = f'[upstreams.wiki]\nurl = "{rig.http_upstream()}"\nheaders_from_env = {{ Key = "WIKI_KEY" }}\n'
    rig.serve(rig.upstreams("kept", "removed", "changed") + wiki)
    kept, removed, changed = (rig.caller(name).shake_hands() for name in ("kept", "removed", "changed"))
    release = rig.start_slow_call(removed)
    process_of_changed = json.loads(text_of(changed.call("spawn")))
    page = rig.url.replace("127.0.0.1", "localhost") + "/approvals/"
    (rig.home.path / "approvals.toml").write_text(f'page = "{page}"')

    event = rig.reload(
        rig.upstreams("kept", "added", "changed")
        + 'operations = { echo = "verb" }\n[http]\nallowed_hosts = ["pfc.example"]\n'
    )

    assert (event["upstreams"], event["page"]) == (["kept", "added", "changed"], page)
    assert kept.exchange(tool_call("echo"), host="pfc.example")[0] == 200
    assert [each.exchange(tool_call("echo"))[0] for each in (changed, removed)] == [404, 404]
    assert rig.caller("changed").shake_hands().call("echo")["result"]["isError"]
    assert "WIKI_KEY" not in json.loads(text_of(rig.caller("added").shake_hands().call("env")))
    assert [fetch(each).status for each in (page, page.removesuffix("approvals/"))] == [200, 404]
    release.touch()
    answer = removed.receive()
    assert eventually(lambda: rig.outcome(receipt_of(answer))) == "SUCCESS"
    eventually(lambda: not any_running(process_of_changed))
    rig.audit()


@pytest.mark.slow
def test_a_bad_file_keeps_the_old_settings_and_says_why(rig):
    rig.serve(good := rig.upstreams("a"))
    client = rig.caller("a").shake_hands()
    for settings, cause in (
        ("[upstreams.b", "pfc.toml"),
        (rig.upstreams("b") + "[limits]\nsesions = 1", "Did you mean sessions?"),
        ("", "nothing to serve"),
    ):
        event = rig.reload(settings)
        assert (event["event"], cause in event["reason"]) == ("reload-failed", True), event
    (approvals := rig.home.path / "approvals.toml").write_text("page = 1")
    assert "approvals.toml" in rig.reload(rig.upstreams("b"))["reason"]
    approvals.write_text('page = "https://pfc.example/mcp/approvals"')
    assert "another path" in rig.reload()["reason"]
    assert "result" in client.call("echo")
    assert (rig.metric("pfc_reload_failed"), fetch(f"{rig.url}/mcp/b").status) == (1, 404)

    approvals.unlink()
    assert rig.reload("\ufeff" + good.replace("\n", " \r\n\r\n"))["event"] == "reloaded"
    assert "result" in client.call("echo")
    assert rig.metric("pfc_reload_failed") == 0


@pytest.mark.slow
def test_a_renewed_certificate_is_used_after_a_reload(rig):
    def trusting(certificate):
        context = ssl.create_default_context(cadata=certificate.read_text())
        context.check_hostname = False
        return context

    certificate, key, _ = make_certificate(rig.folder)
    first = trusting(certificate)
    rig.serve(rig.upstreams("a"), "--tls-cert", certificate, "--tls-key", key)
    assert rig.url.startswith("https://")
    assert fetch(rig.events("serving")[0]["page"], context=first).status == 200

    (renewed := rig.folder / "renewed").mkdir()
    new_certificate, new_key, _ = make_certificate(renewed)
    shutil.copy(new_certificate, certificate)
    assert "Cannot use the certificate" in rig.reload()["reason"]  # The key is still the old one.
    assert fetch(f"{rig.url}/healthz", context=first).status == 200

    shutil.copy(new_key, key)
    assert rig.reload()["event"] == "reloaded"
    for url in (rig.url, rig.url.replace("127.0.0.1", "localhost")):  # Only the second names a host.
        assert fetch(f"{url}/healthz", context=trusting(certificate)).status == 200
    with pytest.raises(ssl.SSLCertVerificationError):
        fetch(f"{rig.url}/healthz", context=first)


@pytest.mark.slow
def test_it_is_not_ready_while_the_ledger_cannot_be_used(rig):
    rig.serve(rig.upstreams("a"))
    rig.caller("a").shake_hands().call("echo")
    eventually(lambda: rig.artifacts("ExecutionResultReceipt"))
    whole = rig.home.ledger_path.read_bytes()
    rig.home.ledger_path.write_bytes(b"".join(whole.splitlines(keepends=True)[:2]))
    eventually(lambda: fetch(f"{rig.url}/readyz").status == 503)
    assert str(rig.folder) not in fetch(f"{rig.url}/readyz").text
    assert (fetch(f"{rig.url}/healthz").status, rig.metric("pfc_ready")) == (200, 0)
    rig.home.ledger_path.write_bytes(whole)
    eventually(lambda: fetch(f"{rig.url}/readyz").status == 200)


@pytest.mark.slow
def test_readiness_fails_first_and_running_calls_are_answered_and_recorded(rig):
    rig.serve(rig.upstreams("a", "b") + "[timeouts]\nshutdown_seconds = 600\n", "--unready-for", "10m")
    busy, other = rig.caller("a").shake_hands(), rig.caller("b").shake_hands()
    release = rig.start_slow_call(busy)

    rig.process.terminate()
    eventually(lambda: fetch(f"{rig.url}/readyz").status == 503)
    assert "result" in other.call("echo")

    rig.process.terminate()  # A second signal cuts the notice short.
    eventually(lambda: other.exchange(request("ping"))[0] == 503)
    assert rig.caller("b").exchange(request("initialize", HELLO))[0] == 503
    assert [fetch(f"{rig.url}/{probe}").status for probe in ("healthz", "readyz")] == [200, 503]
    release.touch()
    answer = busy.receive()
    assert rig.process.wait(PATIENCE) == 0
    assert rig.outcome(receipt_of(answer)) == "SUCCESS"
    assert rig.events("error") == []
    rig.audit()
