"""JWTs from the operator's issuer, whose keys a server on loopback publishes."""

import base64
import hmac
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from support.histories import user
from support.service import PAGEOUT, Service, environment
from support.stdio import ToolFailed

ISSUER, AUDIENCE = "https://issuer.example", "pageout"
KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
PEM = KEYS["RS256"].public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
LIST_TOOLS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})


def claims(**changes):
    """A claim that is changed to `...` is left out."""
    usual = {"iss": ISSUER, "aud": AUDIENCE, "exp": time.time() + 600, "tenant": "acme"}
    return {name: value for name, value in (usual | changes).items() if value is not ...}


def signed(algorithm="RS256", key=None, kid=None, **changes):
    payload = json.dumps(claims(**changes)).encode()
    return jwt.PyJWS().encode(payload, key or KEYS[algorithm], algorithm, {"kid": kid or algorithm})


def published(*algorithms):
    keys = []
    for name in algorithms:
        keys.append(jwt.get_algorithm_by_name(name).to_jwk(KEYS[name].public_key(), as_dict=True) | {"kid": name})
    return json.dumps({"keys": keys}).encode()


def settings(keys, **more):
    return {"PAGEOUT_JWT_ISSUER": ISSUER, "PAGEOUT_JWT_AUDIENCE": AUDIENCE, "PAGEOUT_JWT_KEYS": str(keys), **more}


def status_for(service, token, **headers):
    return service.client(token, **headers).post(LIST_TOOLS).status


class Issuer(ThreadingHTTPServer):
    def __init__(self, body):
        super().__init__(("127.0.0.1", 0), Keys)
        self.status, self.body, self.requests = 200, body, 0
        self.asked, self.may_answer = threading.Event(), threading.Event()
        self.may_answer.set()
        self.url = f"http://127.0.0.1:{self.server_port}/jwks"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.may_answer.set()
        self.shutdown()
        self.server_close()


class Keys(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.server.asked.set()
        self.server.may_answer.wait(60)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def verifying(service):
    """A second worker on the same store, which verifies JWTs."""
    with (
        Issuer(published(*KEYS)) as issuer,
        Service(service.env["PAGEOUT_HOME"], service.env | settings(issuer.url)) as running,
    ):
        yield running


@pytest.mark.parametrize("algorithm", KEYS)
def test_the_tenant_claim_alone_decides_the_store(verifying, acme, algorithm):
    verifying.client(signed(algorithm, tenant=acme, sub="other")).compact([user("Hello.")], session="work")

    assert verifying.session(acme, "work").exists()
    assert "No session is stored" in verifying.client(signed(tenant=acme.upper(), sub=acme)).text("checkpoint_read")


def with_the_public_key_as_its_secret():
    def part(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=")

    signing = b".".join(part(json.dumps(value).encode()) for value in ({"alg": "HS256", "kid": "RS256"}, claims()))
    return (signing + b"." + part(hmac.digest(PEM, signing, "sha256"))).decode()


def invalid_tokens():
    return {
        "expired": signed(exp=time.time() - 60),
        "no expiry": signed(exp=...),
        "not yet valid": signed(nbf=time.time() + 600),
        "another issuer": signed(iss=ISSUER[:-1]),
        "no issuer": signed(iss=...),
        "another audience": signed(aud="other"),
        "no audience": signed(aud=...),
        "another key": signed("ES256", ec.generate_private_key(ec.SECP256R1())),
        "a key of another type": signed("ES256", kid="RS256"),
        "an unknown key": signed("ES256", kid="unknown"),
        "unsigned": jwt.encode(claims(), None, "none"),
        "symmetric": with_the_public_key_as_its_secret(),
        "no tenant": signed(tenant=...),
        "the user's own tenant": signed(tenant=""),
        "a list of tenants": signed(tenant=["acme"]),
        "a tenant that cannot be stored": signed(tenant="a\0\ud83d"),
        "confined by a text": signed(pageout_confined="true"),
        "an empty session": signed(pageout_session=""),
        "a null session": signed(pageout_session=None),
        "no JWT": "a.b.c",
    }


def test_a_token_that_is_wrong_in_any_way_gets_401(verifying):
    tokens = invalid_tokens() | {"a stored token": verifying.token("acme")}
    assert {fault: status_for(verifying, token) for fault, token in tokens.items()} == dict.fromkeys(tokens, 401)
    assert status_for(verifying, signed(aud=["other", AUDIENCE])) == 200


def test_claims_confine_a_token_to_the_session_that_is_named_or_to_one(verifying, acme):
    verifying.client(signed(tenant=acme)).compact([user("The code is walrus.")], session="other")
    confined = verifying.client(signed(tenant=acme, pageout_confined=True))
    bound = signed(tenant=acme, pageout_session="mine", pageout_confined=False)

    with pytest.raises(ToolFailed, match="Only this conversation"):
        confined.call("transcript_search", session="mine", ref="po:other:1")
    with pytest.raises(ToolFailed, match="Only this conversation"):
        verifying.client(bound).call("transcript_search", session="other", query="code")
    assert status_for(verifying, bound, Pageout_Session="other") == 403
    assert verifying.client(bound).compact([user("Hello.")])["session"] == "mine"


def test_a_jwts_tenant_has_its_limits(verifying, acme):
    verifying.pageout("tenant", "limit", acme, "--requests-per-minute", "1")
    assert 429 in [status_for(verifying, signed(tenant=acme)) for _ in range(3)]


def test_keys_rotate_and_an_outage_of_the_issuer_is_503_for_unknown_keys_alone(own_store):
    with Issuer(b"<html>") as issuer, Service(own_store, settings(issuer.url)) as service:
        refused = service.client(signed()).post(LIST_TOOLS)
        assert (refused.status, refused.headers["Retry-After"]) == (503, "2")
        assert issuer.url.encode() not in refused.body

        issuer.body = published("RS256")
        before = issuer.requests
        assert [status_for(service, signed()) for _ in range(5)] == [200] * 5
        assert issuer.requests == before + 1

        issuer.body = published("ES256")
        assert [status_for(service, signed(name)) for name in ("ES256", "RS256")] == [200, 401]

        issuer.status = 500
        assert [status_for(service, signed(name)) for name in ("EdDSA", "ES256")] == [503, 200]


def test_an_issuer_that_hangs_holds_up_no_known_key(own_store):
    with Issuer(published("RS256")) as issuer, Service(own_store, settings(issuer.url)) as service:
        assert status_for(service, signed()) == 200
        issuer.asked.clear()
        issuer.may_answer.clear()
        unknown = threading.Thread(target=status_for, args=[service, signed("ES256")])
        unknown.start()
        assert issuer.asked.wait(60)

        assert (status_for(service, signed()), service.get("/healthz").status) == (200, 200)
        assert unknown.is_alive()
        issuer.may_answer.set()
        unknown.join()


@pytest.mark.parametrize("content", [PEM, published("RS256")], ids=["PEM", "JWKS"])
def test_the_keys_can_be_a_file_and_the_claim_any(own_store, tmp_path, content):
    (tmp_path / "keys").write_bytes(content)
    with Service(own_store, settings(tmp_path / "keys", PAGEOUT_JWT_TENANT_CLAIM="org")) as service:
        service.client(signed(org="../x")).compact([user("Hello.")], session="work")

        assert service.session("../x", "work").exists()
        for token in (signed(), signed("ES256", org="x"), with_the_public_key_as_its_secret()):
            assert status_for(service, token) == 401


@pytest.mark.slow
@pytest.mark.parametrize(
    ("env", "cause"),
    [
        ({"PAGEOUT_JWT_ISSUER": ISSUER}, "set all of jwt_issuer, jwt_audience"),
        (settings("missing.pem"), "missing.pem is neither a public key"),
        (settings(__file__), "is neither a public key"),
        (settings("http://issuer.invalid/jwks"), "must be an https:// URL"),
    ],
)
def test_settings_that_would_be_unsafe_or_useless_stop_the_start(own_store, env, cause):
    command = [*PAGEOUT, "serve", "--http", "127.0.0.1:0"]
    done = subprocess.run(command, env=environment(own_store, env), capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert cause in done.stderr
