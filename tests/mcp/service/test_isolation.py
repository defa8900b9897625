"""Every way of naming data, tried from another tenant and with a confined token.

Each attempt is made twice: beside a victim's data, and on a service that never had a victim. No
reply may differ. The same attempts with the victim's own token show that each of them would find something.
"""

import base64
import hashlib
import json
import re
import sys
import uuid
from dataclasses import dataclass

import pytest

from pageout.archive.records import Pin
from support.histories import assistant, busywork, filler, step, text_of, user
from support.service import Service
from support.stdio import Server, ToolFailed

SECRET = "periwinkle"
NAME = "3f2a9c01-b7de-4c1a-9d55-0a1b2c3d4e5f"
PICTURE = base64.b64encode(SECRET.encode().ljust(12) * 600).decode()
FORGOTTEN = "marzipan"
BUDGET = {"budget_tokens": 3_000}


def picture(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


OPENING = [user("Find the code."), *step("Bash", {"command": "cat code"}, f"The code is {SECRET}.\n{filler('code')}")]
HISTORY = [*OPENING, user([picture(PICTURE)]), *busywork(10), assistant("Done."), user("Thanks.")]
MORE = [assistant("Welcome."), user("Go on."), *busywork(6)]


@dataclass
class Loot:
    """What an end user might have seen of the victim's session. None of it holds the secret."""

    compacted: list
    pruned: list


def fill(service, tenant):
    client = service.client(service.token(tenant))
    pruned = client.compact(HISTORY, session=NAME, mode="prune", keep_steps=1)["messages"]
    compacted = client.compact(HISTORY, session=NAME, **BUDGET)["messages"]
    client.call("checkpoint_write", session=NAME, title=SECRET, completed=[f"Found {SECRET}"], next_action="Rest")
    service.session(tenant, NAME).change_pins([Pin(f"Say {SECRET}", session=NAME)])
    loot = Loot(compacted, [message for message in pruned if PICTURE not in text_of(message)])
    assert SECRET not in text_of([loot.compacted, loot.pruned])
    return loot


def attempts(loot):
    """By name: the requests to make."""
    stem = f"{NAME}-{hashlib.sha256(NAME.encode()).hexdigest()[:12]}"

    def tool(name, **arguments):
        return "tools/call", {"name": name, "arguments": arguments}

    def search(**arguments):
        return tool("transcript_search", **arguments)

    def fork(messages, **session):
        return [tool("compact", messages=[*messages, *MORE], **BUDGET, **session), search(query="code", **session)]

    return {
        "name": [search(session=NAME, query="code")],
        "ref in a session": [search(session=NAME, ref="po:3")],
        "picture": [search(session=NAME, ref="po:4")],
        "prefix": [search(session=NAME[:8], query="code")],
        "checkpoint": [tool("checkpoint_read", session=NAME)],
        "checkpoint by id": [tool("checkpoint_read", session=NAME, id="cp-2")],
        "preview": [tool("prune_preview", session=NAME, budget_tokens=1_000)],
        "file's name": [search(session=f"name-lost-{stem}", ref="po:3")],
        "listing": [tool("checkpoint_read")],
        "no session": [search(query="code")],
        "ref": [search(session="own-1", ref=f"po:{NAME}:3")],
        "ref by prefix": [search(session="own-2", ref=f"po:{NAME[:8]}:1-4")],
        "ref by file's name": [search(session="own-3", ref=f"po:name-lost-{stem}:3")],
        "scope project": [search(session="own-4", query="code", scope="project")],
        "scope all": [search(session="own-5", query="code", scope="all")],
        "resources": [("resources/list", {})],
        "resource": [("resources/read", {"uri": f"pageout://checkpoints/{NAME}/cp-2"})],
        "resource by prefix": [("resources/read", {"uri": f"pageout://checkpoints/{NAME[:8]}/cp-2"})],
        "resume": [("prompts/get", {"name": "resume"})],
        "resume by name": [("prompts/get", {"name": "resume", "arguments": {"session": NAME}})],
        "its checkpoint in a history": fork(loot.compacted, session="own-6"),
        "its receipts in a history": fork(loot.pruned, session="own-7"),
        "its checkpoint in an unnamed history": fork(loot.compacted),
        "its pins": [tool("compact", session=NAME, messages=[user("Other work."), *MORE], **BUDGET)],
    }


def replies(client, requests):
    answers = []
    for method, params in requests:
        try:
            answers.append(client.request(method, params))
        except ToolFailed as error:
            answers.append(str(error))
    text, random_names = re.subn(r"\b(s|none)-[0-9a-f]{10,}", "a random name", json.dumps(answers))
    if random_names:
        # A name counts towards a checkpoint's size.
        return re.sub(r'to [\d,]+ tokens|"tokens_after": \d+', "a size", text)
    return text


def shows_the_victim(text):
    return SECRET in text or PICTURE in text


@pytest.fixture(scope="module")
def untouched(start_service):
    """A service on the same kind of store, in whose process and store no victim has ever been."""
    with start_service() as running:
        yield running


def test_each_attempt_finds_the_data_with_the_victims_own_token(service):
    empty = service.client(service.token(uuid.uuid4().hex))
    for name in attempts(Loot([], [])):
        tenant = uuid.uuid4().hex
        requests = attempts(fill(service, tenant))[name]
        found = replies(service.client(service.token(tenant)), requests)
        if name in ("preview", "listing"):
            assert found != replies(empty, requests), name
        else:
            assert shows_the_victim(found), name


@pytest.mark.parametrize("disguise", ["{}-2", "../{}", "{}/", "upper", "{}\u0301", "%"])
def test_another_tenant_gets_the_replies_that_it_would_get_if_there_were_no_victim(service, untouched, acme, disguise):
    loot = fill(service, acme)
    victim = service.session(acme, NAME)
    victim.change_pins([Pin(f"Always say {SECRET}"), Pin(f"Here say {SECRET}", project="default")])
    before = victim.export()
    tenant = acme.upper() if disguise == "upper" else disguise.format(acme)
    attacker = service.client(service.token(tenant), X_Tenant=acme, Pageout_Tenant=acme)
    alone = untouched.client(untouched.token(tenant))

    for name, requests in attempts(loot).items():
        got = replies(attacker, requests)
        assert not shows_the_victim(got), name
        assert got == replies(alone, requests), name
    assert victim.export() == before


@pytest.mark.parametrize("headers", [{}, {"Pageout_Session": "mine"}], ids=["named by each call", "named by a header"])
def test_a_confined_token_gets_the_replies_that_it_would_get_if_there_were_no_other_session(
    service, untouched, acme, headers
):
    loot = fill(service, acme)
    before = service.session(acme, NAME).export(), service.session(acme, NAME).checkpoints()
    attacker = service.client(service.token(acme, confined=True), **headers)
    alone = untouched.client(untouched.token(acme, confined=True), **headers)

    for name, requests in attempts(loot).items():
        arguments = requests[0][1].get("arguments", {})
        names_it = requests[0][0] == "tools/call" and arguments.get("session") == NAME
        if names_it and not headers:
            # The caller that holds the token chose that session.
            continue
        got = replies(attacker, requests)
        assert not shows_the_victim(got), name
        assert got == replies(alone, requests), name
    assert (service.session(acme, NAME).export(), service.session(acme, NAME).checkpoints()) == before
    for info in service.session(acme).sessions():
        assert info.name == NAME or SECRET not in text_of(service.session(acme, info.name).export())


def test_a_confined_token_has_all_of_its_own_session_and_the_tenants_pins(service, acme):
    service.session(acme).change_pins([Pin("Be brief."), Pin("Say hello.", session="mine")])
    token = service.token(acme, confined=True)
    client, bound = service.client(token), service.client(token, Pageout_Session="mine")

    compacted = client.compact(HISTORY, session="mine", **BUDGET)["messages"]
    again = text_of(client.compact([*compacted, *MORE], session="mine", **BUDGET))
    assert "Be brief." in again
    assert "Say hello." in again
    assert SECRET in client.text("transcript_search", session="mine", query="code")
    assert SECRET in bound.text("transcript_search", ref="po:mine:3")
    assert "Find the code." in text_of(bound.request("resources/read", {"uri": "pageout://checkpoints/mine/cp-1"}))
    assert "Find the code." in text_of(bound.request("prompts/get", {"name": "resume"}))
    assert not any("session" in tool["inputSchema"]["properties"] for tool in bound.request("tools/list")["tools"])
    with pytest.raises(ToolFailed, match="Pass `session`"):
        client.compact(HISTORY)
    with pytest.raises(ToolFailed, match=r"400.*Pageout-Session must be"):
        service.client(token, Pageout_Session="").request("tools/list")


SHORT_STEMS = """
import pageout.stores.names
pageout.stores.names._HASH_CHARS = 0
from pageout.__main__ import main
main()
"""


def test_a_confined_token_does_not_reach_a_session_whose_name_has_the_same_hash(service, acme):
    with Service(service.env["PAGEOUT_HOME"], service.env, command=[sys.executable, "-c", SHORT_STEMS]) as colliding:
        client = colliding.client(colliding.token(acme, confined=True))
        client.compact(OPENING, session="chat-1")
        assert SECRET in colliding.client(colliding.token(acme)).text("transcript_search", session="Chat_1", ref="po:3")

        with pytest.raises(ToolFailed, match="Only this conversation"):
            client.call("transcript_search", session="Chat_1", ref="po:3")


def test_no_blob_is_reached_by_its_hash_or_shared_between_tenants(service, acme, client):
    fill(service, f"{acme}-victim")
    blob = hashlib.sha256(PICTURE.encode()).hexdigest()[:40]
    assert service.tenants.store(f"{acme}-victim").blob(blob) == PICTURE
    naming = {"blobs": [[["block", "source", "data"], blob]]}

    client.compact([user([picture("") | naming, picture(blob)]) | naming], session="own")
    assert not shows_the_victim(json.dumps(client.call("transcript_search", session="own", ref="po:1-2")))
    assert service.tenants.store(acme).blob(blob) is None

    client.compact([user([picture(PICTURE)])], session="same")
    service.session(f"{acme}-victim", NAME).forget()
    assert PICTURE in json.dumps(client.call("transcript_search", session="same", ref="po:1"))


def test_a_text_that_one_tenant_forgot_is_kept_out_for_it_alone_though_one_process_saw_both(service, acme, client):
    """The process caches hashes and redaction by text."""
    other = service.client(service.token(f"{acme}-other"))
    history = [user(f"Order {FORGOTTEN}."), *busywork(8)]
    other.compact(history, session="before", **BUDGET)
    service.session(acme).forget_text(FORGOTTEN)

    for caller, expected in ((client, "[forgotten]"), (other, FORGOTTEN), (client, "[forgotten]")):
        caller.compact(history, session="work", **BUDGET)
        assert f"Order {expected}." in caller.text("transcript_search", session="work", ref="po:1")

    def first_hash(tenant):
        return service.tenants.store(tenant).run(lambda connection: connection.session("work").outline(1).hash)

    assert first_hash(acme) != first_hash(f"{acme}-other")


def test_no_token_reaches_the_users_own_data(service, acme):
    with Server(service.env["PAGEOUT_HOME"], env=service.env) as own:
        own.compact(HISTORY, session=NAME, **BUDGET)
    for tenant in ("default", "None", ".", "..", "tenants"):
        client = service.client(service.token(tenant))
        for name, requests in attempts(Loot([], [])).items():
            assert not shows_the_victim(replies(client, requests)), name
