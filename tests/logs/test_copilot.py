from pageout import Session
from pageout.hosts.readers import logs_in
from support.host_logs import append, as_lines, catch_up, history, texts

START = {"type": "session.start", "data": {"sessionId": "copilot-1", "context": {"cwd": "/srv/app"}}}


def event(name, event_type, **data):
    return {"type": event_type, "id": name, "timestamp": "2026-03-02T12:00:00Z", "data": data}


def test_each_event_is_its_authors(tmp_path):
    requests = [{"toolCallId": name, "name": "bash", "arguments": '{"command": "ls"}'} for name in ("c1", "c2")]
    path = append(
        tmp_path / "events.jsonl",
        START,
        event("1", "user.message", content="<skill>List</skill>", transformedContent="<current_datetime>"),
        event("2", "system.message", role="system", content="You are"),
        event("3", "assistant.message", content="Looking.", toolRequests=requests),
        event("4", "user.message", content="A subagent's task") | {"agentId": "a1"},
        event("5", "assistant.message", content="A subagent's reply", parentToolCallId="c2"),
        event("6", "tool.execution_complete", toolCallId="c1", success=True, result={"content": "a.txt"}),
        event("7", "tool.execution_complete", toolCallId="c2", success=False, error={"message": "No"}),
        event("8", "user.message", content="Keep going", isAutopilotContinuation=True),
        event("9", "user.message", content="Read PDFs so", source="skill-pdf"),
    )
    assert history(path) == [
        "user: <skill>List</skill>",
        "assistant: Looking.",
        'call c1: bash {"command": "ls"}',
        'call c2: bash {"command": "ls"}',
        "result c1: a.txt",
        "error c2: No",
        "user: Keep going",
        "user: Read PDFs so",
    ]
    assert texts(path, "user") == ["<skill>List</skill>"]
    assert logs_in(path)[0].project == "/srv/app"
    assert Session("s").read("po:1").day.startswith("2026-03-0")


def test_a_rewind_starts_a_branch(tmp_path):
    first, second, other = (event(text, "user.message", content=text) for text in ("First", "Second", "Other"))
    path = append(tmp_path / "events.jsonl", START, first, second)
    catch_up(path)
    path.write_bytes(as_lines([START, first]))
    assert history(path) == ["user: First"]
    assert history(append(path, other)) == ["user: First", "user: Other"]


def test_the_hosts_name_finds_old_and_new_logs_with_their_titles(shell, tmp_path):
    shell.env["COPILOT_HOME"] = str(tmp_path)
    prompt = event("1", "user.message", content="Hello")
    append(tmp_path / "session-state/old.jsonl", {"type": "session.start", "data": {"sessionId": "old"}}, prompt)
    path = append(tmp_path / "session-state/copilot-1/events.jsonl", START, prompt)
    path.with_name("workspace.yaml").write_text("id: copilot-1\nclient_name: cli\nname: 'Fix: the tax'\n")
    shell.pageout("import", "copilot")
    assert {info.name: info.title for info in Session().sessions()} == {"old": "Hello", "copilot-1": "Fix: the tax"}
