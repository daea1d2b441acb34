"""Which access tokens are accepted, and how often the issuer is asked for its keys."""

import asyncio
import time

import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt.algorithms import RSAAlgorithm

from pfc.errors import PfcError
from pfc.mcp.config import SignIn, load_config
from pfc.mcp.http.issuer import (
    FRESH_SECONDS,
    REFETCH_SECONDS,
    STALE_SECONDS,
    IssuerKeys,
    IssuerUnavailableError,
)
from pfc.mcp.http.sign_in import AccessTokenError, ResourceServer, ScopeError
from tests.mcp.issuer import FakeIssuer

RESOURCE = "https://mcp.example.com/mcp/wiki"
SCOPE = {"path": "/mcp/wiki/"}


class Checker:
    def __init__(self, issuer, run):
        self.issuer, self.run, self.now = issuer, run, 0
        self.configure()

    def configure(self, **more):
        settings = SignIn(self.issuer.url, "https://mcp.example.com/", **more)
        self.server = ResourceServer(settings, IssuerKeys(settings, lambda: self.now))

    def subject(self, token=None, **claims):
        token = token or self.issuer.token(claims.pop("aud", RESOURCE), **claims)
        return self.run(self.server.signed_in(SCOPE, token)).subject

    @property
    def fetches(self):
        return self.issuer.asked.count("/.well-known/openid-configuration")


@pytest.fixture
def checker():
    with FakeIssuer() as issuer, asyncio.Runner() as runner:
        yield Checker(issuer, runner.run)


def test_a_token_names_its_subject_and_issuer(checker):
    assert checker.subject().to_json() == {"issuer": checker.issuer.url, "id": "analyst"}
    assert (
        checker.subject(aud=["another", RESOURCE], iat=time.time() + 20, nbf=time.time() + 20).id == "analyst"
    )
    assert checker.fetches == 1


def test_each_fault_of_a_token_is_refused_by_name(checker):
    for claims, fault in (
        ({"exp": time.time() - 1}, "has expired"),
        ({"exp": float("nan")}, "can read"),
        ({"exp": "99999999999"}, "has expired"),
        ({"exp": None}, "lacks"),
        ({"nbf": time.time() + 600}, "not valid yet"),
        ({"aud": "https://mcp.example.com/mcp/git"}, "another audience"),
        ({"aud": "https://mcp.example.com"}, "another audience"),
        ({"aud": None}, "lacks"),
        ({"iss": checker.issuer.url + "/"}, "only by a final slash"),
        ({"iss": checker.issuer.url + "/other"}, "another issuer"),
        ({"iss": None}, "another issuer"),
        ({"sub": None}, "no subject"),
        ({"sub": "x" * 257}, "no subject"),
        ({"sub": "a\nb"}, "no subject"),
        ({"cnf": {"jkt": "abc"}}, "bound to a key"),
        ({"key": ec.generate_private_key(ec.SECP256R1())}, "not signed by a key"),
        ({"key": ec.generate_private_key(ec.SECP384R1()), "algorithm": "ES384"}, "not signed by|can read"),
        ({"algorithm": "none"}, "algorithm"),
        ({"algorithm": "HS256", "key": "s" * 32}, "algorithm"),
        ({"token": "a.b.c"}, "can read"),
        ({"token": "\xe9.\xe9.\xe9"}, "can read"),
    ):
        with pytest.raises(AccessTokenError, match=fault):
            checker.subject(**claims)


@pytest.mark.filterwarnings("ignore:The RSA key")
def test_a_short_rsa_key_is_refused(checker):
    key = rsa.generate_private_key(65537, 1024)
    checker.issuer.documents["/keys"] = {
        "keys": [RSAAlgorithm.to_jwk(key.public_key(), as_dict=True) | {"kid": "first"}]
    }
    with pytest.raises(AccessTokenError, match="can read"):
        checker.subject(key=key, algorithm="RS256")


def test_the_settings_choose_the_audience_and_the_claim(checker):
    checker.configure(audience="api://pfc", subject_claim="email")
    person = {"aud": "api://pfc", "email": "analyst@example.com"}
    assert checker.subject(**person, email_verified=True).id == "analyst@example.com"
    with pytest.raises(AccessTokenError, match="verified"):
        checker.subject(**person)
    with pytest.raises(AccessTokenError, match="another audience"):
        checker.subject()


def test_a_token_must_hold_each_scope_but_those_of_openid(checker):
    checker.configure(scopes=["openid", "mcp", "wiki", "offline_access"])
    for claims in ({"scope": "wiki more mcp"}, {"scp": "mcp wiki"}, {"scp": ["mcp", "wiki"]}):
        assert checker.subject(**claims)
    for stated in (None, "", "wiki", "wiki mcp:read", "wiki MCP", ["wiki mcp"], {"mcp": 1, "wiki": 1}):
        with pytest.raises(ScopeError, match="lacks the scope mcp"):
            checker.subject(scope=stated)


def test_the_scopes_to_hold_may_differ_from_those_to_ask_for(checker):
    for settings, asked in (({"scopes": ["api://pfc/mcp"]}, "api://pfc/mcp"), ({}, "mcp")):
        checker.configure(**settings, required_scopes=["mcp"])
        assert checker.server.metadata(SCOPE, "/mcp")["scopes_supported"] == [asked]
        assert checker.subject(scp="mcp")
        with pytest.raises(ScopeError):
            checker.subject()
    checker.configure(scopes=["mcp"], required_scopes=[])
    assert checker.subject()


def test_a_new_key_is_fetched_but_unknown_keys_cannot_flood_the_issuer(checker):
    checker.subject()
    checker.issuer.publish("second")
    for _ in range(20):
        with pytest.raises(AccessTokenError, match="not signed by a key"):
            checker.subject(kid="second")
    assert checker.fetches == 1
    checker.now += REFETCH_SECONDS
    assert checker.subject(kid="second")
    assert checker.fetches == 2


def test_a_withdrawn_key_stops_working(checker):
    checker.subject()
    checker.issuer.publish("second")
    checker.now += FRESH_SECONDS
    with pytest.raises(AccessTokenError, match="not signed by a key"):
        checker.subject()


def test_keys_outlast_an_outage_but_not_for_ever(checker):
    checker.subject()
    checker.issuer.is_down, checker.now = True, FRESH_SECONDS
    assert checker.subject()
    checker.now = STALE_SECONDS
    for _ in range(3):
        with pytest.raises(IssuerUnavailableError):
            checker.subject()
    assert checker.fetches == 3
    checker.issuer.is_down, checker.now = False, STALE_SECONDS + REFETCH_SECONDS
    assert checker.subject()


def test_metadata_is_also_found_where_rfc_8414_puts_it(checker):
    documents = checker.issuer.documents
    documents["/.well-known/oauth-authorization-server"] = documents.pop("/.well-known/openid-configuration")
    assert checker.subject()


@pytest.mark.parametrize(
    "edit", [{"issuer": "http://127.0.0.1"}, {"jwks_uri": "file:///keys"}, {"jwks_uri": 1}]
)
def test_doubtful_metadata_gives_no_keys(checker, edit):
    checker.issuer.documents["/.well-known/openid-configuration"] |= edit
    with pytest.raises(IssuerUnavailableError):
        checker.subject()
    assert "/keys" not in checker.issuer.asked


@pytest.mark.parametrize(
    ("table", "error"),
    [
        ("", "sign_in.issuer is missing"),
        ('issuer = "http://id.example.com"', "sign_in.issuer must be an https://"),
        ('issuer = "https://id.example.com"\npublic_url = "https://mcp.example.com/mcp"', "no path"),
        ('issuer = "https://id.example.com"\nscopes = ["a b"]', "sign_in.scopes must be"),
        ('issuer = "https://id.example.com"\naudiense = "x"', "Did you mean audience"),
    ],
)
def test_a_wrong_setting_is_named(tmp_path, table, error):
    (tmp_path / "pfc.toml").write_text(f"[sign_in]\n{table}\n")
    with pytest.raises(PfcError, match=error):
        load_config(None, tmp_path)
