"""The official conformance suite gives the same results through pfc as it does directly."""

import asyncio
import json
import re
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import pytest

from pfc.mcp.protocol import PSEUDO_TOOLS
from tests.interop.mcp_conformance_server import TOOLS
from tests.interop.mcp_support import ROOT, npm_command
from tests.mcp.rig import Rig

SERVER = [sys.executable, "-W", "ignore", "-m", "tests.interop.mcp_conformance_server"]
REQUEST_LINE = re.compile(rb"\A(?:GET|POST|DELETE) /mcp HTTP/1.1\r\n")

pytestmark = pytest.mark.timeout(600)


async def run_suite(url, secret, output):
    """The suite cannot send a bearer secret, so a byte-for-byte forwarder adds that one header."""

    async def pump(reader, writer):
        with suppress(OSError):
            while chunk := await reader.read(1 << 16):
                writer.write(REQUEST_LINE.sub(rb"\g<0>Authorization: Bearer %b\r\n" % secret.encode(), chunk))
        writer.close()

    async def forward(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        await asyncio.gather(pump(reader, far_writer), pump(far_reader, writer))

    async with await asyncio.start_server(forward, "127.0.0.1", 0) as forwarder:
        address = f"http://127.0.0.1:{forwarder.sockets[0].getsockname()[1]}/mcp"
        suite = await asyncio.create_subprocess_exec(
            *npm_command("conformance"), "server", "--url", address, "--suite", "all", "--output-dir", output
        )
        await suite.wait()
    checks = (check for path in output.rglob("checks.json") for check in json.loads(path.read_text()))
    return sorted((check["id"], check["status"]) for check in checks if check["status"] != "INFO")


def rig_in(folder):
    rig = Rig(folder)
    rig.environment["PYTHONPATH"] = str(ROOT)
    return rig


@pytest.fixture(scope="module")
def direct(tmp_path_factory):
    with rig_in(tmp_path_factory.mktemp("direct")) as rig:
        results = asyncio.run(run_suite(rig.http_upstream(SERVER), "unused", rig.folder / "results"))
    statuses = [status for _, status in results]
    assert "FAILURE" not in statuses, results
    assert statuses.count("SUCCESS") >= 40
    return results


@pytest.mark.parametrize("back", ["http", "stdio"])
def test_same_results_through_pfc(direct, tmp_path, back):
    with rig_in(tmp_path) as rig:
        rig.configure("[limits]\nsessions = 4")  # The suite leaves its sessions open.
        _, secret = rig.grant(*TOOLS, *PSEUDO_TOOLS)
        url = rig.listen(*(["--upstream", rig.http_upstream(SERVER)] if back == "http" else ["--", *SERVER]))
        assert asyncio.run(run_suite(url, secret, tmp_path / "results")) == direct
        calls = rig.audit()
    assert calls.allowed >= len(TOOLS)
    assert calls.blocked == 0
