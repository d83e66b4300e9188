"""Tokens that an identity provider signs, and the other sources of keys."""

import base64
import hmac
import json
import signal
import subprocess
import time

import jwt
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from tokens import OTHER_SECRET, SECRET, claims_of, mint

from harness import ROOT, Clock, Stack, run_tidings, scratch_dir, wait_until

ISSUER, AUDIENCE = "https://login.example/", "tidings"
PARTIES = ("--issuer", ISSUER, "--audience", AUDIENCE)
GRANTS = ("--grant", "read:user-{sub} read:{sub}/*", "--grant", "member:lobby read:news")
CLAIMS = {"iss": ISSUER, "aud": AUDIENCE, "sub": "auth0|7"}
OWN_BOARD = "/boards/user-auth0%7C7"
NOON = 1_800_014_400

KEYS = {
    "RS256": rsa.generate_private_key(65537, 2048),
    "ES256": ec.generate_private_key(ec.SECP256R1()),
    "EdDSA": ed25519.Ed25519PrivateKey.generate(),
}
OTHER_KEY = ec.generate_private_key(ec.SECP256R1())
PEM = serialization.Encoding.PEM


def pem(key, form=serialization.PublicFormat.SubjectPublicKeyInfo):
    return key.public_key().public_bytes(PEM, form)


def private_pem(key):
    return key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())


def rsa_jwk(**more):
    return {**json.loads(jwt.algorithms.RSAAlgorithm.to_jwk(KEYS["RS256"].public_key())), **more}


def issue(algorithm="ES256", key=None, headers=None, **claims):
    claims = {**CLAIMS, "exp": time.time() + 3600, **claims}
    given = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(given, key or KEYS[algorithm], algorithm, headers)


def key_file(contents):
    path = scratch_dir() / "keys"
    path.write_bytes(contents if isinstance(contents, bytes) else json.dumps(contents).encode())
    return path


@pytest.fixture(scope="module")
def provided(shared_stack):
    keys = key_file(b"".join(map(pem, KEYS.values())))
    where = {"redis": shared_stack.redis, "url": shared_stack.redis_url}
    with Stack("--public-key", keys, *PARTIES, *GRANTS, secret=SECRET, **where) as stack:
        yield stack


@pytest.fixture
def at_noon(private_stack):
    flags = ("--public-key", key_file(pem(KEYS["ES256"])), *PARTIES, *GRANTS)
    return private_stack(*flags, secret=SECRET, web=None, clock=Clock(NOON * 1000))


@pytest.fixture
def with_keys(own_stack):
    """A server with no secret, only this file of public keys."""
    flags = ("--open=false", *PARTIES, *GRANTS)
    return lambda path: own_stack("--public-key", path, *flags, workers=1, web=None)


def ask(stack, token, path=OWN_BOARD):
    with stack.fastcgi() as peer:
        return peer.request("GET", path, HTTP_AUTHORIZATION=f"Bearer {token}")


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_token_gets_the_grants_and_not_its_own_scope(provided, algorithm):
    user = provided.api.with_token(issue(algorithm, scope="admin", aud=["other", AUDIENCE]))
    for path in (OWN_BOARD, "/boards/auth0%7C7%2Fdrafts", "/boards/lobby"):
        user.get(path).expect(200)
    for path in ("/boards/user-8", "/boards"):
        user.get(path).problem(403, "forbidden")
    assert user.get("/boards")["patterns"] == ["user-auth0|7", "auth0|7/*", "lobby", "news"]


def test_a_providers_token_can_be_revoked(provided, new_name):
    token, revoker = issue(sub=(sub := new_name())), provided.api.with_token(mint("revoke"))
    revoker.post("/revocations", {"sub": sub}).expect(201)
    ask(provided, token, "/boards/news").problem(401, "token_revoked")
    revoker.delete("/revocations", sub=sub).expect(204)
    ask(provided, token, "/boards/news").expect(200)


def test_tokens_and_keys_from_jose(with_keys):
    folder = ROOT / "build/jose"
    subprocess.run([ROOT / "scripts/npm-install.sh", folder, "jose@6.3.1"], check=True)
    script = ["node", ROOT / "tests/api/jose_tokens.mjs", folder, json.dumps(CLAIMS)]
    made = json.loads(subprocess.check_output(script))
    stack = with_keys(key_file(made["keys"]))
    assert [ask(stack, token).status for token in made["tokens"].values()] == [200] * 4
    ask(stack, issue(headers={"kid": "new"})).problem(401, "unauthorized", "kid")
    ask(stack, mint("admin")).problem(401, "unauthorized", "alg")


@pytest.mark.parametrize("sub", [None, "", "*", "x admin", "é", "a,b", ["7"], "x" * 129], ids=ascii)
def test_a_sub_that_no_name_could_hold_fills_in_nothing(provided, sub):
    token = issue(sub=sub)
    ask(provided, token, "/boards/news").expect(200)
    for path in ("/boards/user-", "/boards/user-x", "/boards"):
        ask(provided, token, path).problem(403, "forbidden")


def signed_with_the_public_key_as_a_secret():
    parts = issue("HS256", key=SECRET).rsplit(".", 1)[0]
    mac = hmac.digest(pem(KEYS["RS256"]), parts.encode(), "sha256")
    return f"{parts}.{base64.urlsafe_b64encode(mac).decode().rstrip('=')}"


def with_other_claims(token):
    header, _, signature = token.split(".")
    return f"{header}.{issue(sub='8').split('.')[1]}.{signature}"


BAD = {
    "another key": (issue(key=OTHER_KEY), "not signed"),
    "another algorithm": (issue("PS256", key=KEYS["RS256"]), "alg"),
    "the key as a secret": (signed_with_the_public_key_as_a_secret(), "not signed"),
    "alg none": (jwt.encode({**CLAIMS, "exp": 4e9}, None, "none"), "not signed"),
    "a padded signature": (issue() + "==", "base64url"),
    "crit": (issue(headers={"crit": ["x"]}), "crit"),
    "no exp": (issue(exp=None), "exp"),
    "no issuer": (issue(iss=None), "--issuer"),
    "another issuer": (issue(iss=ISSUER[:-1]), ISSUER[:-1]),
    "no audience": (issue(aud=None), "--audience"),
    "other audiences": (issue(aud=["a", "b"]), "--audience"),
    "Cognito's, for another client": (issue(aud=None, token_use="access", client_id="a"), '"a"'),
    "Cognito's, for no client": (issue(aud=None, token_use="access", azp=AUDIENCE), "client_id"),
    "Cognito's, for another API": (issue(aud="a", token_use="access", client_id=AUDIENCE), "aud"),
    "a client_id of no access token": (issue(aud=None, client_id=AUDIENCE), "aud is missing"),
    "Clerk's, for another site": (issue(aud=None, azp="https://a.example"), "azp"),
    "Clerk's, not yet signed in": (issue(aud=None, azp=AUDIENCE, sts="pending"), "pending"),
    "asked for by us, for another": (issue(aud="a", azp=AUDIENCE), "aud"),
    "exp in milliseconds": (issue(exp=time.time() * 1000), "milliseconds"),
    "HS256 for another audience": (mint("admin", aud="a"), "--audience"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_token_is_refused_with_the_reason(provided, kind):
    token, reason = BAD[kind]
    ask(provided, token).problem(401, "unauthorized", reason)


@pytest.mark.parametrize(
    "claims",
    [
        {"aud": None, "token_use": "access", "client_id": AUDIENCE, "scope": "openid"},
        {"token_use": "id"},
        {"aud": None, "azp": AUDIENCE, "sid": "sess_1", "sts": "active"},
        {"azp": "another client"},
    ],
    ids=["Cognito's access token", "Cognito's ID token", "Clerk's", "aud comes first"],
)
def test_a_token_may_name_its_application_as_its_provider_does(provided, claims):
    ask(provided, issue("RS256", **claims)).expect(200)


@pytest.mark.parametrize("algorithm", KEYS)
def test_a_signature_that_is_remembered_vouches_for_no_other_claims(provided, algorithm):
    token = issue(algorithm)
    with provided.fastcgi() as peer:
        peer.request("GET", f"{OWN_BOARD}?token={token}").expect(200)
        peer.request("GET", f"/boards/user-8?token={with_other_claims(token)}").expect(401)


@pytest.mark.parametrize("aud", [None, AUDIENCE, ["a", AUDIENCE]], ids=ascii)
def test_our_own_tokens_work_beside_the_providers(provided, aud):
    ask(provided, mint("admin", aud=aud), "/boards/any").expect(200)


def test_a_token_may_be_30_s_early_and_is_told_how_long_to_wait_otherwise(at_noon):
    claims = {"nbf": NOON + 90, "exp": NOON + 3600}
    for later_ms, wait_ms in [(0, 60_000), (59_999, 1)]:
        at_noon.clock.advance(later_ms)
        for token in (issue(**claims), mint("admin", **claims)):
            ask(at_noon, token).problem(401, "unauthorized", "nbf").expect(401, pleaseWait=wait_ms)
    at_noon.clock.advance(1)
    ask(at_noon, issue(**claims)).expect(200)


def test_a_remembered_token_still_expires(at_noon):
    token = issue(exp=NOON + 1.5)
    ask(at_noon, token).expect(200)
    at_noon.clock.advance(1499)
    ask(at_noon, token).expect(200)
    at_noon.clock.advance(1)
    ask(at_noon, token).problem(401, "token_expired")


def test_a_reload_rereads_the_keys_and_forgets_what_the_old_ones_verified(with_keys):
    path = key_file(pem(KEYS["ES256"]))
    stack, old, new = with_keys(path), issue(), issue(key=OTHER_KEY)
    assert (ask(stack, old).status, ask(stack, new).status) == (200, 401)
    path.write_text("<h1>502 Bad Gateway</h1>")
    stack.tidings.signal(signal.SIGHUP)
    wait_until(lambda: stack.tidings.logged("reload_failed"), "the reload to fail")
    with stack.fastcgi() as old_worker:
        # Answered without Redis: a worker that retires during a request then hangs up.
        uri = f"/boards/other?token={old}"
        old_worker.request("GET", uri).expect(403)
        path.write_bytes(pem(OTHER_KEY))
        stack.tidings.reload()
        wait_until(lambda: old_worker.request("GET", uri).status == 401, "the old key to go")
    assert (ask(stack, old).status, ask(stack, new).status) == (401, 200)


def certificate(key=KEYS["RS256"]):
    command = ["openssl", "req", "-x509", "-subj", "/CN=login", "-key", "/dev/stdin"]
    return subprocess.check_output(command, input=private_pem(key))


KEY_FILES = {
    "a certificate": certificate,
    "PKCS#1": lambda: pem(KEYS["RS256"], serialization.PublicFormat.PKCS1),
    "from Notepad": lambda: b"\xef\xbb\xbf" + pem(KEYS["RS256"]).replace(b"\n", b"\r\n"),
    "one JWK": rsa_jwk,
    "with PEM inside": lambda: {"keys": [rsa_jwk()], "public_cert": certificate().decode()},
    "from PowerShell": lambda: json.dumps({"keys": [rsa_jwk()]}, indent=4).encode("utf-16"),
    "with keys for other uses": lambda: {"keys": [{"kty": "oct"}, rsa_jwk(use="enc"), rsa_jwk()]},
}


@pytest.mark.parametrize("form", KEY_FILES)
def test_keys_are_read_as_providers_publish_them(with_keys, form):
    ask(with_keys(key_file(KEY_FILES[form]())), issue("RS256", headers={"kid": "any"})).expect(200)


def test_firebases_map_gives_each_certificate_its_kid(with_keys):
    other = rsa.generate_private_key(65537, 2048)
    stack = with_keys(key_file({"a1": certificate().decode(), "b2": certificate(other).decode()}))
    ask(stack, issue("RS256", headers={"kid": "a1"})).expect(200)
    ask(stack, issue("RS256", other, headers={"kid": "b2"})).expect(200)
    ask(stack, issue("RS256", headers={"kid": "b2"})).problem(401, "unauthorized", "not signed")
    ask(stack, issue("RS256", headers={"kid": "c3"})).problem(401, "unauthorized", "kid")
    ask(stack, issue("RS256", headers={"kid": "a1"}, aud="another project")).expect(401)


def refusal(*flags):
    result = run_tidings("serve", "--listen", f"unix:{scratch_dir()}/socket", *flags)
    assert result.returncode == 2
    return result.stderr


@pytest.mark.parametrize(
    "contents, mention",
    [
        (SECRET.encode(), "neither PEM nor"),
        (b"", "neither PEM nor"),
        (private_pem(OTHER_KEY), "private key"),
        (rsa_jwk(d="AQAB"), "private key"),
        ({"type": "service_account", "private_key": private_pem(OTHER_KEY).decode()}, "private"),
        ({"a1": pem(OTHER_KEY).decode()[:-30]}, "cut off"),
        ({"error": {"code": 404}, "message": ""}, "no key for"),
        (pem(OTHER_KEY) + pem(OTHER_KEY)[:-30], "cut off"),
        (b"  " + pem(OTHER_KEY).replace(b"\n", b"\n  "), "indented"),
        (pem(OTHER_KEY).replace(b"\n", b"\\n"), "one line"),
        (pem(rsa.generate_private_key(65537, 1024)), "2048 bits"),
        (pem(ec.generate_private_key(ec.SECP384R1())), "no key for"),
        ({"keys": [rsa_jwk(use="enc"), rsa_jwk(alg="PS256"), rsa_jwk(e="AQ")]}, "no key for"),
        ({"keys": [rsa_jwk()] * 33}, "more than 32"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_a_file_without_usable_keys_is_refused(contents, mention):
    path = key_file(contents)
    said = refusal("--public-key", path, *PARTIES)
    assert str(path) in said and mention in said and SECRET[:12] not in said


def test_flags_that_do_not_go_together_are_refused():
    keys = ("--public-key", key_file(pem(OTHER_KEY)))
    assert "--audience" in refusal(*keys, "--issuer", ISSUER)
    assert "not both" in refusal(*keys, *PARTIES, "--open")
    assert "--public-key" in refusal("--open", "--grant", "admin")
    for grant in ("reed:a", "{sub}", "read:{email}", "read:a*{sub}"):
        assert grant in refusal(*keys, *PARTIES, "--grant", grant)


def test_the_secret_may_be_a_variable_but_never_a_flag(own_stack):
    variable = {"TIDINGS_SECRET": f"{SECRET}\n{OTHER_SECRET}\n"}
    stack = own_stack("--open=false", env=variable, web=None)
    token = run_tidings("token", "--scope", "admin", env=variable).stdout.strip()
    assert claims_of(token)["scope"] == "admin"
    tokens = (token, mint("admin", secret=OTHER_SECRET), "none")
    assert [ask(stack, each).status for each in tokens] == [200, 200, 401]
    assert "level=warn" not in stack.tidings.log()
    said = refusal("--secret", SECRET)
    assert "TIDINGS_SECRET" in said and SECRET not in said


@pytest.mark.parametrize(
    "saved, variables, doubt",
    [
        (f"{SECRET}  ".encode(), {}, "white space"),
        (f'"{SECRET}"'.encode(), {}, "quotes"),
        (SECRET.encode("utf-16"), {}, "UTF-16"),
        (SECRET.encode(), {"TIDINGS_SECRET": OTHER_SECRET}, "TIDINGS_SECRET is ignored"),
    ],
    ids=["spaces", "quotes", "UTF-16", "a variable too"],
)
def test_a_doubtful_secret_is_warned_of_and_still_verifies(own_stack, saved, variables, doubt):
    flags = ("--open=false", "--secret-file", key_file(saved))
    stack = own_stack(*flags, env=variables, web=None, workers=1)
    ask(stack, mint("admin", secret=saved)).expect(200)
    (logged,) = stack.tidings.logged("doubtful_keys")
    checked = run_tidings("check", *flags, "--redis", stack.redis_url, env=variables).stdout
    assert doubt in logged and any(doubt in line for line in checked.split("\nwarning")[1:])


def test_a_secret_file_that_utf16_makes_unusable_says_so():
    assert "UTF-16" in refusal("--secret-file", key_file(f"{SECRET}\r\n".encode("utf-16")))
