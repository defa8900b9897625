"""The real Hermes Agent against a scripted model. The tests assert on what the model receives."""

import json
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from pageout import Session
from support.chat_route import CHAT_ROUTES
from support.hermes import Hermes
from support.histories import stored_bytes
from support.real_hosts import TIMEOUT, as_json, wait_for
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

TASK = "Find out why the nightly run is slow."
SUMMARY = "What Hermes's own summariser wrote."
TODO = Call("todo", {"todos": [{"id": "1", "content": "Profile the importer", "status": "in_progress"}]})


def is_summary(request):
    return not request.body.get("tools") and "summar" in request.text


def aside(request):
    if request.body.get("tools"):
        return None
    return SUMMARY if is_summary(request) else "A title"


@pytest.fixture
def api():
    with ScriptedApi(routes=CHAT_ROUTES, aside=aside) as running:
        yield running


def reads(names):
    return [Reply(calls=[Call("read_file", {"path": name})]) for name in names]


def tool(name, **arguments):
    return Reply(calls=[Call(f"pageout_{name}", arguments)])


def size(request):
    return len(json.dumps(request.body["messages"][1:]))


def results(request):
    return [message for message in request.body["messages"] if message["role"] == "tool"]


def assert_compacted(request, before):
    assert size(request) < size(before) * 0.6
    assert request.text.count("<pageout-checkpoint") == 1
    assert RULE in request.text
    assert TASK in request.text
    calls = [call["id"] for message in request.body["messages"] for call in message.get("tool_calls", [])]
    assert calls
    assert calls == [result["tool_call_id"] for result in results(request)]


def after_full_window(hermes):
    """The request that follows a reply whose usage is past Hermes's own threshold, and the one before it."""
    hermes.write(hermes.project / "AGENTS.md", "Indent with tabs.")
    hermes.write(hermes.folder / "memories" / "MEMORY.md", "The user works in Lisbon.")
    *steps, last = reads(write_logs(hermes.project, 9))
    last.input_tokens = 190_000
    *_, before, after, again = hermes.say(
        f"{RULE} {TASK}", Reply(calls=[TODO]), *steps, last, *reads(["part0.log"]), "Done."
    )
    # Hermes refuses to read an unchanged file twice, unless it has compacted since.
    assert FACT in results(again)[-1]["content"]
    return before, after


@pytest.mark.parametrize("in_place", [True, False])
def test_the_agents_call_and_the_trigger_free_context_across_a_resume(tmp_path, api, in_place):
    hermes = Hermes(tmp_path, api, compression={"in_place": in_place}).install()
    names = write_logs(hermes.project, 16)
    compact = tool("compact", budget_tokens=3_000)
    *_, before, after = hermes.say(f"{RULE} {TASK}", *reads(names[:6]), compact, "Paused.")
    assert_compacted(after, before)
    assert FACT not in after.text

    hermes.pageout("config", "budget_tokens", "6000")
    hermes.pageout("config", "trigger_tokens", "24000")
    search = tool("transcript_search", query="heron replica port")
    requests = hermes.say("Go on.", *reads(names[6:]), search, "The index was missing.", resume=True)
    assert size(requests[0]) < size(after) + 500
    [second] = [index for index in range(1, len(requests)) if size(requests[index]) < size(requests[index - 1])]
    assert_compacted(requests[second], requests[second - 1])
    assert 18_000 < size(requests[second - 1]) / 4 < 29_000
    assert FACT in results(requests[-1])[-1]["content"]
    assert not any(map(is_summary, api.requests))

    newest, *_ = json.loads(hermes.pageout("sessions", "--json").stdout)
    exported = hermes.pageout("export", newest["session"]).stdout
    assert exported.count("The index was missing.") == exported.count("worker 5 finished batch 199 ") == 1


def test_what_hermes_puts_back_after_its_own_compaction_is_there_after_ours(tmp_path, api):
    _, theirs = after_full_window(
        Hermes(tmp_path / "alone", api, compression={"protect_last_n": 2, "target_ratio": 0.1})
    )
    assert SUMMARY in theirs.text
    api.requests.clear()
    hermes = Hermes(tmp_path / "ours", api).install()
    hermes.pageout("config", "auto_compact", "false")
    before, ours = after_full_window(hermes)

    assert_compacted(ours, before)
    assert not any(map(is_summary, api.requests))
    assert "Profile the importer" in theirs.body["messages"][-1]["content"]
    assert ours.body["messages"][-1] == theirs.body["messages"][-1]
    for text in ("Indent with tabs.", "works in Lisbon", TASK):
        assert text in theirs.text
        assert text in ours.text
    assert all(offered in ours.body["tools"] for offered in theirs.body["tools"])


def test_hermes_compacts_by_itself_when_pageout_is_gone(tmp_path, api):
    hermes = Hermes(tmp_path, api, compression={"protect_last_n": 2, "target_ratio": 0.1}).install()
    setup = hermes.folder / "plugins" / "pageout" / "setup.json"
    hermes.write(setup, setup.read_text("utf-8").replace(sys.executable, str(tmp_path / "moved")))
    _, after = after_full_window(hermes)
    assert SUMMARY in after.text
    assert "Pageout failed" in (hermes.folder / "logs" / "errors.log").read_text("utf-8")


def test_a_subagent_has_no_tools_to_follow_a_checkpoint_so_it_is_only_archived(tmp_path, api):
    hermes = Hermes(tmp_path, api).install()
    hermes.pageout("config", "budget_tokens", "2000")
    hermes.pageout("config", "trigger_tokens", "6000")
    script = iter([*reads(write_logs(hermes.project, 3)), "They are read."])
    subagents = []

    def answer_subagent(request):
        if not request.body.get("tools") or "delegate_task" in json.dumps(request.body["tools"]):
            return aside(request)
        subagents.append(request)
        return next(script)

    def search_once_archived(_):
        # The subagent runs in the background.
        deadline = time.monotonic() + TIMEOUT
        while FACT not in hermes.pageout("search", "heron", check=False).stdout and time.monotonic() < deadline:
            time.sleep(1)
        return tool("transcript_search", query="heron", scope="session")

    api.aside = answer_subagent
    delegate = Reply(calls=[Call("delegate_task", {"goal": "Read the logs."})])
    widely = tool("transcript_search", query="heron", scope="project")
    *_, parents = hermes.say(TASK, delegate, search_once_archived, widely, "Done.")
    assert len(results(subagents[-1])) == 3
    assert "<pageout-checkpoint" not in subagents[-1].text
    assert "pageout_compact" not in subagents[-1].text
    assert [FACT in result["content"] for result in results(parents)[-2:]] == [False, True]


def kill_after(hermes, prompt, *steps, resume=False):
    """Kill Hermes while it waits for the reply that would follow these steps."""
    is_waiting, is_killed = threading.Event(), threading.Event()

    def never_answer(_):
        is_waiting.set()
        return f"Too late: {is_killed.wait(TIMEOUT)}"

    hermes.api.queue(*steps, never_answer)
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    command = [*hermes.command, "chat", "-Q", "-q", prompt, *["-c"] * resume]
    with hermes.start(command, start_new_session=True, **quiet) as process:
        try:
            wait_for(is_waiting.is_set)
        finally:
            os.killpg(process.pid, signal.SIGKILL)
            is_killed.set()


def only_session(hermes):
    """Read without a command, since commands sweep."""
    store = Session(home=hermes.store)
    [info] = store.sessions()
    return store.other(info.name)


def assert_each_once(session, prompts, reads):
    """On no other branch either."""
    timeline = session.timeline()
    entries = timeline["entries"].values()
    assert [entry["text"] for entry in entries if entry["kind"] == "user"] == prompts
    for kind in ("call", "result"):
        of_kind = [entry["what"] for entry in entries if entry["kind"] == kind and "read_file" in entry["what"]]
        assert of_kind == [f"read_file {name}" for name in reads]
    for number in set(range(1, max(timeline["entries"]))) - timeline["entries"].keys():
        assert "A title" in session.read(f"po:{number}").text


@pytest.mark.parametrize("in_place", [True, False])
def test_a_turn_that_is_killed_after_a_compaction_is_swept_and_nothing_is_there_twice(tmp_path, api, in_place):
    hermes = Hermes(tmp_path, api, compression={"in_place": in_place}).install()
    names = write_logs(hermes.project, 8)
    hermes.say("Go on.", *reads(names[:3]), "Paused.")
    kill_after(hermes, TASK, *reads(names[3:6]), tool("compact", budget_tokens=3_000), *reads(names[6:]), resume=True)
    assert "<pageout-checkpoint" in api.turns[-1].text
    assert as_json(hermes.pageout("archive", "--json"))["added"] == 4
    assert_each_once(only_session(hermes), ["Go on.", TASK], names)

    hermes.say("Go on.", "Done.", resume=True)
    assert hermes.pageout("import", "hermes").stdout.endswith(": 0 new entries.\n")
    assert_each_once(only_session(hermes), ["Go on.", TASK, "Go on."], names)


def test_a_prompt_that_hermes_saves_only_after_compacting_is_in_the_checkpoints_branch_once(tmp_path, api):
    hermes = Hermes(tmp_path, api).install()
    names = write_logs(hermes.project, 6)
    hermes.say(TASK, *reads(names), "Paused.")
    hermes.write(hermes.folder / "config.yaml", (hermes.folder / "config.yaml").read_text().replace("200000", "64000"))
    pasted = "Here is the trace.\n" + "frame in importer.py\n" * 5_000
    hermes.pageout("config", "budget_tokens", "6000")
    hermes.pageout("config", "trigger_tokens", "12000")
    [request] = hermes.say(pasted, "Done.", resume=True)
    assert "<pageout-checkpoint" in request.text
    session = only_session(hermes)
    [compaction] = session.timeline()["events"]
    assert "Here is the trace." in session.read(f"po:{compaction['at']}").text
    assert json.dumps(session.export()).count("Here is the trace.") == 1


@pytest.mark.parametrize("in_place", [True, False])
def test_the_past_is_imported_with_hermess_own_compaction_marked(tmp_path, api, in_place):
    hermes = Hermes(tmp_path, api, compression={"protect_last_n": 2, "target_ratio": 0.1, "in_place": in_place})
    after_full_window(hermes)
    assert "pageout import hermes" in hermes.pageout("install", "hermes").stdout
    assert as_json(hermes.pageout("archive", "--json"))["added"] == 0
    hermes.pageout("import", "hermes")
    session = only_session(hermes)
    assert_each_once(session, [f"{RULE} {TASK}"], [f"part{number}.log" for number in (*range(9), 0)])
    assert [event["by"] for event in session.timeline()["events"]] == ["host"]
    assert FACT in hermes.pageout("search", "heron").stdout


def test_what_was_forgotten_stays_so_while_hermes_goes_on_and_compacts(tmp_path, api):
    hermes = Hermes(tmp_path, api).install()
    names = write_logs(hermes.project, 6)
    kill_after(hermes, TASK, *reads(names[:1]))
    hermes.pageout("archive")
    assert FACT.encode() in stored_bytes(hermes.store)
    hermes.pageout("forget", only_session(hermes).name, "--yes")
    *_, last = hermes.say("Go on.", *reads(names[1:]), tool("compact", budget_tokens=3_000), "Done.", resume=True)
    assert "<pageout-checkpoint" in last.text
    hermes.pageout("import", "hermes")
    stored = stored_bytes(hermes.store)
    assert [text.encode() in stored for text in (TASK, FACT, "Done.")] == [False, False, True]
