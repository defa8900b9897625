"""The real Claude Code with Pageout installed, talking to a scripted model."""

import json
import subprocess
import threading
import uuid
from contextlib import contextmanager

from pageout.conversation.entry import strings
from support.real_hosts import TIMEOUT, Sandbox, host_command
from support.scripted_api import Call, Reply

QUIET = (
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_TELEMETRY",
    "DISABLE_ERROR_REPORTING",
    "DISABLE_AUTOUPDATER",
)
CHECKPOINT = "<pageout-checkpoint"
SUMMARY = "<summary>Records were checked.</summary>"


def call(tool, **arguments):
    return Reply(thinking=f"I will use {tool}.", calls=[Call(tool, arguments)])


def pageout(tool, **arguments):
    return call(f"mcp__pageout__{tool}", **arguments)


def bash(command):
    return call("Bash", command=command)


def work(label, steps=8, lines=300):
    """Steps that print about 3,500 tokens each. No command holds a whole line of its output."""
    return [bash(f"seq -f '{label} pass {step} checked record %g and it is fine' {lines}") for step in range(steps)]


def line_of(label, step=0, record=150):
    return f"{label} pass {step} checked record {record} and it is fine"


def blocks(request, kind):
    contents = (message["content"] for message in request.body["messages"])
    return [block for content in contents if isinstance(content, list) for block in content if block["type"] == kind]


def last_result(request):
    content = blocks(request, "tool_result")[-1]["content"]
    return content if isinstance(content, str) else "\n".join(part["text"] for part in content)


def message_tokens(request):
    """By the scripted API's count."""
    return len(json.dumps(request.body["messages"], ensure_ascii=False)) // 4


def all_text(request):
    """The messages as the model reads them, with no JSON escapes."""
    return "\n".join(strings(request.body["messages"]))


def assert_valid(request):
    """Each call is answered in the next message and nowhere else, and the host had nothing to repair."""
    waiting = []
    for message in request.body["messages"]:
        parts = message["content"] if isinstance(message["content"], list) else []
        answered = [part["tool_use_id"] for part in parts[: len(waiting)] if part["type"] == "tool_result"]
        assert sorted(answered) == sorted(waiting)
        assert not any(part["type"] == "tool_result" for part in parts[len(waiting) :])
        waiting = [part["id"] for part in parts if part["type"] == "tool_use"]
    assert "(no content)" not in request.text
    assert "Tool result missing" not in request.text


class ClaudeCode(Sandbox):
    def __init__(self, root, api):
        super().__init__(
            root, ANTHROPIC_BASE_URL=api.url, ANTHROPIC_API_KEY="sk-ant-dummy", **dict.fromkeys(QUIET, "1")
        )
        # On a busy machine the server takes longer to start than the host would wait.
        self.env["MCP_CONNECT_TIMEOUT_MS"] = self.env["MCP_TIMEOUT"] = str(TIMEOUT * 1000)
        self.api = api
        self.command = [*host_command("claude-code"), "-p", "--output-format", "stream-json", "--verbose"]
        # Pageout's own tools are not in this list: `install` must have approved them.
        self.command += ["--allowedTools=Bash,Skill,Agent", "--input-format", "stream-json"]
        self.mod = self.home / ".claude" / "skills" / "pageout"
        self.pageout("install", "claude-code")

    @contextmanager
    def window(self, *flags):
        with (
            (self.home / f"{uuid.uuid4()}.stderr").open("w") as errors,
            self.start(
                [*self.command, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors
            ) as process,
        ):
            watchdog = threading.Timer(TIMEOUT, process.kill)
            watchdog.start()
            try:
                yield Window(process, self.api)
                process.stdin.close()
                process.stdout.read()
            finally:
                watchdog.cancel()
                process.kill()

    def say(self, prompt, *script, flags=()):
        """One turn in a process of its own."""
        with self.window(*flags) as window:
            return window.say(prompt, *script)

    def write(self, files):
        """Put files in the project, by their paths in it."""
        for name, text in files.items():
            (self.project / name).parent.mkdir(parents=True, exist_ok=True)
            (self.project / name).write_text(text)

    def configure(self, **settings):
        self.store.mkdir(exist_ok=True)
        (self.store / "config.toml").write_text(
            "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
        )


class Window:
    def __init__(self, process, api):
        self.process, self.api = process, api

    def send(self, prompt):
        self.process.stdin.write(json.dumps({"type": "user", "message": {"role": "user", "content": prompt}}) + "\n")
        self.process.stdin.flush()

    def say(self, prompt, *script):
        first = len(self.api.turns)
        self.api.queue(*script)
        self.send(prompt)
        events = self.until("result")
        turn = Turn(self.api.turns[first:], events)
        assert len(turn.requests) == len(script), f"the host made other requests than the script has: {events[-1]}"
        for request in turn.requests:
            assert_valid(request)
        return turn

    def until(self, kind):
        events = []
        for line in self.process.stdout:
            events.append(json.loads(line))
            if kind in (events[-1]["type"], events[-1].get("subtype")):
                return events
        raise AssertionError(f"Claude Code ended early, after {events[-3:]}")


class Turn:
    def __init__(self, requests, events):
        self.requests, self.events = requests, events
        self.session = events[-1]["session_id"]
        self.notices = [event["text"] for event in events if event.get("subtype") in ("ui_log", "notification")]

    @property
    def last(self):
        return self.requests[-1]
