"""Tokens, rate limits and quotas, as an operator's commands set them."""

import json
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.histories import busywork, stored_bytes, user
from support.real_hosts import wait_for
from support.scripted_api import ScriptedApi
from support.service import PAGEOUT, Refused, Service
from support.stdio import ToolFailed

REQUESTS_AT_ONCE = 8


def refusal_of(client):
    with pytest.raises(Refused) as refused:
        client.request("tools/list")
    return refused.value


def test_a_token_is_printed_alone_works_at_once_and_stops_when_revoked(service, acme):
    printed = service.pageout("token", "create", acme, "--label", "CI")
    token, kept = printed.removesuffix("\n"), service.pageout("token", "create", acme, "--confined").strip()
    assert token.split() == [token]
    assert service.client(token).request("tools/list")["tools"]

    first, second = json.loads(service.pageout("token", "list", acme, "--json"))
    assert (first["tenant"], first["label"], first["confined"], second["confined"]) == (acme, "CI", False, True)
    table = service.pageout("token", "list")
    assert first["id"] in table
    assert token[-20:] not in table + service.output() + str(service.tenants.tokens())
    assert token[-20:].encode() not in stored_bytes(service.env["PAGEOUT_HOME"])

    service.pageout("token", "revoke", first["id"])
    assert refusal_of(service.client(token)).status == 401
    assert service.client(kept).request("tools/list")["tools"]
    service.pageout("token", "revoke", kept)
    assert refusal_of(service.client(kept)).status == 401


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["token", "create", ""], "tenant's name"),
        (["token", "create", "a", "--label", "\x1b[2J"], "printable"),
        (["token", "revoke", ""], "no such token"),
        (["tenant", "limit", "a", "--quota-mb", "nan"], "number of megabytes"),
        (["tenant", "limit", "a", "--requests-per-minute", "-1"], "not in the range"),
    ],
)
@pytest.mark.slow
def test_a_bad_command_names_its_cause_and_prints_no_token(arguments, cause):
    done = subprocess.run([*PAGEOUT, *arguments], capture_output=True, text=True)
    assert (bool(done.returncode), done.stdout) == (True, "")
    assert cause in done.stderr


def test_without_a_valid_token_nothing_is_served_or_read(service, acme):
    token = service.token(acme)
    (stored,) = (known.hash for known in service.tenants.tokens() if known.tenant == acme)
    assert "Authorization: Bearer" in str(refusal_of(service.client(None)))
    for wrong in (token[:-1], token + "0", token.upper(), stored, f"pageout_{stored}", acme, "pageout_\xe9"):
        refused = refusal_of(service.client(wrong))
        assert (refused.status, refused.headers["WWW-Authenticate"].split()[0]) == (401, "Bearer")
    assert refusal_of(service.client(None, Authorization=f"Basic {token}")).status == 401
    assert service.client(None, Content_Length=str(10**8)).post(b"").status == 401


def test_past_its_rate_a_tenant_is_told_when_to_return_whichever_token_it_uses(service, acme):
    service.pageout("tenant", "limit", acme, "--requests-per-minute", "3")
    clients = [service.client(service.token(acme)) for _ in range(2)]
    other = service.client(service.token(f"{acme}-other"))
    # The count starts again each minute.
    wait_for(lambda: time.time() % 60 < 50)

    for turn in range(3):
        clients[turn % 2].request("tools/list")
    refused = refusal_of(clients[1])
    assert refused.status == 429
    assert 1 <= int(refused.headers["Retry-After"]) <= 60
    assert "3 requests a minute" in str(refused)
    assert other.request("tools/list")

    service.pageout("tenant", "limit", acme, "--requests-per-minute", "0")
    assert clients[0].request("tools/list")


def fails(call):
    try:
        call()
    except ToolFailed:
        return True
    return False


def test_over_its_quota_a_tenant_stores_and_loses_nothing_and_can_read_and_erase(service, acme, client):
    service.pageout("tenant", "limit", acme, "--quota-mb", "0.02")
    history = [user("The replica is on port 6439."), *busywork(12)]
    client.compact(history, session="work", budget_tokens=4_000)
    wait_for(lambda: fails(lambda: client.compact(history, session="work")))

    writes = [
        ("compact", {"messages": [*history, user("More.")], "budget_tokens": 2_000}),
        ("compact", {"notes": "More."}),
        ("checkpoint_write", {"completed": [], "next_action": "More."}),
    ]
    for tool, arguments in writes:
        with pytest.raises(ToolFailed, match=r"quota is 0\.02 MB\. Nothing was stored or dropped"):
            client.call(tool, session="work", **arguments)
    assert service.session(acme, "work").export() == history
    assert "6439" in client.text("transcript_search", query="replica", session="work")
    assert "6439" in client.text("checkpoint_read", session="work")
    assert client.text("prune_preview", messages=history, session="work")
    assert service.client(service.token(f"{acme}-other")).compact(history)

    service.pageout("forget", "work", PAGEOUT_TENANT=acme)
    wait_for(lambda: not fails(lambda: client.compact([user("Again.")], session="next")))


def test_each_limit_is_changed_alone_and_can_go_back_to_the_setting(service, acme):
    def limit(*options, **env):
        (shown,) = json.loads(service.pageout("tenant", "limit", acme, *options, "--json", **env))
        return shown["requests_per_minute"], shown["quota_bytes"]

    assert limit("--quota-mb", "2") == (12_000, 2 * 2**20)
    assert limit("--requests-per-minute", "5") == (5, 2 * 2**20)
    assert limit("--unset", PAGEOUT_QUOTA_MB="1", PAGEOUT_REQUESTS_PER_MINUTE="7") == (7, 2**20)
    assert acme in service.pageout("tenant", "list")


def test_a_tenant_whose_calls_are_all_blocked_holds_up_neither_health_nor_another_tenant(service, acme):
    """The summariser holds each call. There are more of them than the server has threads."""
    held, released = [], threading.Event()
    calls = 45

    def hold(_):
        held.append(1)
        released.wait(120)
        return "Logs were read."

    history = [user("Go."), *busywork(7, lines=20)]
    with ScriptedApi([hold] * calls) as api, ThreadPoolExecutor(calls) as pool:
        summariser = {"SUMMARISER": "true", "SUMMARISER_BASE_URL": api.url, "SUMMARISER_TIMEOUT": "120"}
        env = service.env | {f"PAGEOUT_{name}": value for name, value in summariser.items()}
        with Service(service.env["PAGEOUT_HOME"], env) as busy:
            heavy, light = busy.client(busy.token(acme)), busy.client(busy.token(f"{acme}-other"))
            try:
                waiting = [
                    pool.submit(heavy.compact, history, session=f"s{n}", budget_tokens=1_500) for n in range(calls)
                ]
                wait_for(lambda: len(held) >= REQUESTS_AT_ONCE)

                assert busy.get("/healthz").status == 200
                assert light.compact([user("Hello.")])["status"] == "unchanged"
                assert len(held) == REQUESTS_AT_ONCE
            finally:
                released.set()
            assert {call.result()["status"] for call in waiting} == {"compacted"}


def test_requests_beyond_those_that_may_wait_are_refused_and_the_rest_are_served(own_store):
    """An upload that has not ended holds the only turn, and 25 may wait."""
    with Service(own_store, {"PAGEOUT_REQUESTS_AT_ONCE": "1"}) as service, ThreadPoolExecutor(30) as pool:
        client = service.client(service.token("acme"))
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
        may_end = threading.Event()

        def slowly():
            yield body
            may_end.wait(120)

        try:
            posts = [pool.submit(client.post, slowly()) for _ in range(30)]
            wait_for(lambda: service.output().count("rate_limit") >= 4)
        finally:
            may_end.set()
        responses = [post.result() for post in posts]

    assert sorted(response.status for response in responses) == [200] * 26 + [429] * 4
    assert {response.headers["Retry-After"] for response in responses} == {None, "1"}
