"""The real Hermes Agent against a scripted model. The tests assert on what the model receives."""

import json
import sys
import time

import pytest

from support.chat_route import CHAT_ROUTES
from support.hermes import Hermes
from support.real_hosts import TIMEOUT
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
