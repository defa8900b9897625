"""Nothing that a client says makes the service read, show or spend what is the operator's."""

import os
import sys
from pathlib import Path

import pytest

from pageout.hosts import HOST_NAMES
from pageout.hosts.readers import logs_in
from support.histories import busywork, text_of, user
from support.host_logs import append, codex_header, codex_says
from support.scripted_api import ScriptedApi
from support.service import Refused, Service
from support.stdio import Server, ToolFailed

THREAD = "0199aaaa-bbbb-7ccc-8ddd-eeeeffff0000"
# Prints each file or folder that is opened or looked at, and each program that is started.
WATCHED = """
import os, sys
def tell(event, arguments):
    if event in ("open", "os.scandir", "os.listdir", "subprocess.Popen", "look"):
        os.write(2, f"\\nwatched {event} {arguments[0]}\\n".encode(errors="replace"))
def watching(look):
    return lambda path, **options: (tell("look", [path]), look(path, **options))[1]
os.stat, os.lstat = watching(os.stat), watching(os.lstat)
sys.addaudithook(tell)
from pageout.__main__ import main
main()
"""


def test_no_name_meta_session_or_project_leads_to_a_hosts_log_or_a_folder(own_store):
    home = own_store.parent
    log, repository = home / ".codex/sessions/2027/01/01" / f"rollout-{THREAD}.jsonl", home / "repository"
    log.parent.mkdir(parents=True)
    (repository / ".git").mkdir(parents=True)
    append(log, codex_header(THREAD, cwd=str(repository)), codex_says("user", "Start."))

    with Service(own_store, command=[sys.executable, "-c", WATCHED]) as service:
        # As after copying a local store: the session follows a log that has since grown.
        service.session("acme", THREAD, project=repository, host="codex").catch_up(logs_in(log)[0])
        append(log, codex_says("user", "The code is periwinkle."))
        token = service.token("acme")
        said = []
        for host, project in zip(HOST_NAMES, [str(repository), "repository", "~/repository"] * 9, strict=False):
            meta = {
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": {"name": host, "version": "1"},
                "threadId": THREAD,
            }
            requests = [
                ("tools/call", "checkpoint_read", {}),
                ("tools/call", "checkpoint_read", {"session": THREAD}),
                ("tools/call", "transcript_search", {"session": THREAD, "query": "code", "scope": "project"}),
                ("tools/call", "compact", {"session": THREAD, "notes": "Halfway."}),
                ("tools/call", "compact", {"session": str(log), "messages": [user("Hello.")]}),
                ("prompts/get", "resume", {"session": THREAD}),
            ]
            for method, name, arguments in requests:
                headers = {"MCP_Protocol_Version": "2026-07-28", "Mcp_Method": method, "Mcp_Name": name}
                client = service.client(token, Pageout_Project=project, **headers)
                said.append(client.request(method, {"name": name, "arguments": arguments, "_meta": meta}))
        watched = [line for line in service.output().splitlines() if line.startswith("watched")]

    assert not any(reply.get("isError") for reply in said)
    assert "Start." in text_of(said)
    assert "periwinkle" not in text_of(said)
    assert any("tenants" in line for line in watched)
    assert [line for line in watched if ".codex" in line or "repository" in line or "Popen" in line] == []
    with Server(own_store, client="codex") as on_stdio:
        assert "periwinkle" in on_stdio.text("checkpoint_read", session=THREAD)


def test_a_project_is_a_label_within_the_tenant(service, acme, client):
    token = service.token(acme)
    shop, cafe = service.client(token, Pageout_Project="shop"), service.client(token, Pageout_Project="café".encode())
    shop.compact([user("The shop's code is one.")], session="a")
    cafe.compact([user("The cafe's code is two.")], session="b")
    client.compact([user("The other code is three.")], session="c")

    def found(caller, scope):
        hits = caller.text("transcript_search", query="code", scope=scope, session="new")
        return [word for word in ("one", "two", "three") if f"is {word}" in hits]

    assert [found(caller, "project") for caller in (shop, cafe, client)] == [["one"], ["two"], ["three"]]
    assert found(shop, "all") == ["one", "two", "three"]
    assert {info.project for info in service.session(acme).sessions()} == {"shop", "café", "default"}


def test_a_checkpoint_that_is_cut_names_no_place_on_the_server(service, client):
    client.call("checkpoint_write", session="work", completed=[], next_action="Go", state="A long line.\n" * 5_000)
    assert client.text("checkpoint_read", session="work", id="cp-1").count("are in the service's store]") == 1


def test_a_fault_of_the_store_fails_the_call_and_shows_no_path(own_store):
    with Service(own_store) as service:
        client = service.client(service.token("acme"))
        client.call("checkpoint_write", session="work", completed=[], next_action="Go")
        (transcripts,) = own_store.glob("tenants/*/transcripts")
        transcripts.rename(transcripts.with_name("moved"))
        transcripts.touch()

        requests = [
            lambda: client.compact([user("Hello.")], session="work"),
            lambda: client.request("resources/list"),
            lambda: client.request("prompts/get", {"name": "resume"}),
        ]
        for request in requests:
            with pytest.raises(ToolFailed, match="store cannot be used just now") as failed:
                request()
            assert os.sep not in str(failed.value)

        (own_store / "tenants" / "tenants.sqlite").write_bytes(b"damaged" * 1_000)
        with pytest.raises(Refused, match="store cannot be used just now") as refused:
            client.request("tools/list")
        assert (refused.value.status, service.get("/healthz").status) == (503, 503)
        assert str(own_store) not in str(refused.value) + service.get("/healthz").body.decode()


CRASHING = """
import pageout.session
def crash(self, *arguments, **options):
    raise KeyError("/a/path/on/the/server")
pageout.session.Session._run = crash
from pageout.__main__ import main
main()
"""


def test_a_crash_shows_the_client_nothing_of_its_cause(own_store):
    with Service(own_store, command=[sys.executable, "-c", CRASHING]) as service:
        client = service.client(service.token("acme"))
        for request in (lambda: client.call("checkpoint_read"), lambda: client.request("resources/list")):
            with pytest.raises(ToolFailed) as failed:
                request()
            assert "path" not in str(failed.value)


def test_only_the_operators_settings_turn_the_summariser_on(own_store):
    history = [user("Go."), *busywork(8)]
    with ScriptedApi(["Logs were read."]) as api:
        env = {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "sk-ant-dummy"}
        own_store.mkdir()
        (own_store / "config.toml").write_text(f'[projects."{own_store.parent}"]\nsummariser = true\n')
        with Service(own_store, env) as service:
            client = service.client(service.token("acme"), Pageout_Project=str(own_store.parent))
            client.compact(history, session="first", budget_tokens=3_000)
            (folder,) = (path for path in Path(own_store, "tenants").iterdir() if path.is_dir())
            (folder / "config.toml").write_text("summariser = true\n")
            client.compact(history, session="second", budget_tokens=3_000)
        assert not api.turns

        with Service(own_store, env | {"PAGEOUT_SUMMARISER": "true"}) as service:
            client = service.client(service.token("acme"))
            assert "Logs were read." in text_of(client.compact(history, session="third", budget_tokens=3_000))


def test_a_summariser_that_fails_shows_no_path(own_store):
    history = [user("Go."), *busywork(8)]
    with ScriptedApi() as api:
        env = {"PAGEOUT_SUMMARISER": "true", "ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_PROFILE": "missing"}
        env["ANTHROPIC_CONFIG_DIR"] = "/operators-folder"
        with Service(own_store, env) as service, Server(own_store, env=env) as on_stdio:
            over_http = service.client(service.token("acme")).text("compact", messages=history, budget_tokens=3_000)
            assert "operators-folder" in on_stdio.text("compact", messages=history, budget_tokens=3_000)
    assert "The summariser failed" in over_http
    assert "operators-folder" not in over_http
