"""A real OAuth issuer (npm's oidc-provider) and an MCP server that requires its tokens, both on loopback."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import httpx2
from mcp.client.oauth import BrowserAuth

from tests.interop.mcp_support import ROOT

HERE = Path(__file__).parent / "oidc"
MACHINE_ID, MACHINE_SECRET = "machine", "made-up-secret-of-the-machine"
DIRECT = "http://127.0.0.1"


def machine(client_id=MACHINE_ID):
    """A client that may use client credentials. Its tokens have its id as their subject."""
    return {
        "client_id": client_id,
        "client_secret": MACHINE_SECRET,
        "grant_types": ["client_credentials"],
        "response_types": [],
        "redirect_uris": [],
    }


@dataclass
class Issuer:
    url: str

    def machine_token(self, resource, client_id=MACHINE_ID, scope="mcp"):
        """An access token whose audience is `resource`."""
        form = {"grant_type": "client_credentials", "resource": resource, "scope": scope}
        answer = httpx2.post(f"{self.url}/token", data=form, auth=(client_id, MACHINE_SECRET))
        return answer.raise_for_status().json()["access_token"]


@contextmanager
def started(command, **options):
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def issuer(
    token_seconds=3600, *, scopes=("mcp", "extra"), registration=True, clients=None, claims=None, site=DIRECT
):
    """Start an issuer. It rotates refresh tokens, and ends a sign-in whose refresh token is used twice.

    `clients` are registered beforehand, and `claims` are added to every access token. `site` is the
    scheme and host by which others reach it.
    """
    packages = ROOT / ".interop/mcp"
    assert (packages / "node_modules/oidc-provider").exists(), "Run tests/interop/setup-mcp.sh first."
    options = {
        "tokenSeconds": token_seconds,
        "scopes": scopes,
        "registration": registration,
        "clients": [machine()] if clients is None else clients,
        "claims": claims or {},
        "site": site,
    }
    node = shutil.which("node", path=ROOT / ".interop/node/bin") or "node"
    with started([node, HERE / "issuer.mjs", json.dumps(options)], cwd=packages) as process:
        yield Issuer(next(line.split()[1] for line in process.stdout if line.startswith("issuer ")))


def sign_in(url, account, *, deliver=True):
    """Do what a person does in a browser at `url`, and return the address that the issuer sends them back to.

    With `deliver`, that address is then visited, as a browser on the client's own machine would.
    """
    with httpx2.Client(timeout=60) as browser:
        page = browser.get(url)
        while True:
            if page.is_redirect:
                target = urljoin(str(page.url), page.headers["location"])
                if re.search(r"(^|&)(code|error)=", urlsplit(target).query):
                    if deliver:
                        browser.get(target)
                    return target
                page = browser.get(target)
            else:
                prompt = re.search(r'name="prompt" value="(\w+)"', page.text)
                assert prompt, page.text
                page = browser.post(page.url, data={"prompt": prompt[1], "login": account, "password": "any"})


def browser_auth(account, **options):
    """The official SDK's `auth` for an HTTP client, which signs in as `account` when a server asks."""
    visits = []

    async def open_url(url):
        visits.append(asyncio.create_task(asyncio.to_thread(sign_in, url, account)))

    return BrowserAuth("tests", open_url=open_url, **options)


@dataclass
class Upstream:
    url: str
    folder: Path

    def _lines(self, name):
        return [json.loads(line) for line in (self.folder / name).read_text().splitlines()]

    def calls(self):
        """Each call of `whoami` that ran."""
        return self._lines("calls.jsonl")

    def tokens(self):
        """Each bearer token that the server was sent, in the order of their first use."""
        headers = (request["authorization"] for request in self._lines("requests.jsonl"))
        return list(dict.fromkeys(header.removeprefix("Bearer ") for header in headers if header))

    def reject_tokens(self):
        """Refuse every token that was seen so far."""
        (self.folder / "rejected.txt").write_text("\n".join(self.tokens()))


@contextmanager
def protected_upstream(issuer, folder, *, site=DIRECT, path="/mcp", resource=None):
    """Start a server that requires the scope `mcp`. Its tools are `whoami`, `scopes` and `quote_token`.

    At the `path` /sse it speaks the older transport. `resource` is the path that its metadata names, if another.
    """
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("calls.jsonl", "requests.jsonl", "rejected.txt"):
        (folder / name).touch()
    places = site, path, path if resource is None else resource
    with started([sys.executable, HERE / "upstream.py", issuer.url, folder, *places]) as process:
        yield Upstream(process.stdout.readline().strip(), folder)
