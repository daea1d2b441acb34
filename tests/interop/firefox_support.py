"""Headless Firefox, which setup-firefox.sh installs, driven through its own Marionette protocol."""

import json
import os
import select
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"

# Firefox's own uses of the network.
SWITCHED_OFF = """
    app.normandy.enabled app.update.auto browser.newtabpage.enabled browser.region.update.enabled
    browser.safebrowsing.blockedURIs.enabled browser.safebrowsing.downloads.enabled browser.safebrowsing.malware.enabled
    browser.safebrowsing.phishing.enabled browser.search.update datareporting.healthreport.uploadEnabled
    datareporting.policy.dataSubmissionEnabled datareporting.usage.uploadEnabled dom.push.connection.enabled
    extensions.blocklist.enabled extensions.getAddons.cache.enabled extensions.systemAddon.update.enabled
    extensions.update.enabled media.gmp-manager.updateEnabled network.captive-portal-service.enabled
    network.connectivity-service.enabled network.proxy.allow_bypass network.proxy.failover_direct
""".split()  # noqa: SIM905


def preferences(proxy_port):
    """Whatever still asks for the network reaches only a socket of the test's own."""
    proxy = {"type": 1, "allow_hijacking_localhost": True}
    proxy |= {"http": "127.0.0.1", "http_port": proxy_port, "ssl": "127.0.0.1", "ssl_port": proxy_port}
    return {
        **dict.fromkeys(SWITCHED_OFF, False),
        **{f"network.proxy.{name}": value for name, value in proxy.items()},
        "network.dns.disabled": True,
        "network.trr.mode": 5,
        "browser.region.network.url": "",
        "browser.startup.page": 0,
        "browser.startup.homepage_override.mstone": "ignore",
        "services.settings.server": "data:,#remote-settings-dummy/v1",
        "marionette.port": 0,
    }


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "Firefox took too long."
        time.sleep(0.1)
    return found


class Firefox:
    def __init__(self, stream, proxy):
        self._stream, self._proxy = stream, proxy
        self.proxy_url = f"http://127.0.0.1:{proxy.getsockname()[1]}/"
        self._receive()
        self.send("NewSession")

    def _receive(self):
        length = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(length)))

    def send(self, command, **arguments):
        message = json.dumps([0, 1, f"WebDriver:{command}", arguments]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert error is None, error
        return result.get("value")

    def evaluate(self, expression):
        return self.send("ExecuteScript", script=f"return {expression}", args=[], sandbox=None)

    def choose_files(self, selector, paths):
        chooser = self.send("FindElement", using="css selector", value=selector)[ELEMENT]
        self.send("ElementSendKeys", id=chooser, text="\n".join(map(str, paths)))

    def requests(self):
        """The first line of each request that has been made since the last call."""
        lines = []
        while select.select([self._proxy], [], [], 0)[0]:
            with self._proxy.accept()[0] as connection:
                connection.settimeout(30)
                lines.append(connection.recv(4096).partition(b"\r\n")[0].decode())
        return lines


@contextmanager
def firefox(profile):
    path = shutil.which("firefox-esr")
    assert path, "Firefox is not on the PATH. Run tests/interop/setup-firefox.sh."
    environment = {"HOME": str(profile), "PATH": os.defpath, "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    command = [path, "--headless", "--marionette", "--no-remote", "--profile", profile]
    port_file = profile / "MarionetteActivePort"
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        settings = preferences(proxy.getsockname()[1]).items()
        (profile / "user.js").write_text(
            "".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings)
        )
        with subprocess.Popen(command, env=environment) as process:
            try:
                port = int(wait_for(lambda: port_file.exists() and port_file.read_text()))
                with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rwb") as stream:
                    yield Firefox(stream, proxy)
            finally:
                process.terminate()
