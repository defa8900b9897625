"""A forgotten session stays forgotten while its host goes on with it."""

import json

import pytest

from pageout import Session
from support import host_logs
from support.histories import assistant, busywork, step, stored_bytes, user
from support.host_logs import opencode_message, opencode_store, opencode_tool

NAME = "11111111-2222-4333-8444-555555555555"


class ClaudeCode:
    """Writes the log, and calls the hooks, as the host does."""

    def __init__(self, shell):
        self.shell = shell
        self.log = shell.home / ".claude" / "projects" / "project" / f"{NAME}.jsonl"
        self.live = []
        self.count = 0

    def say(self, *messages, **fields):
        for message in messages:
            parent = f"row{self.count}" if self.count else None
            self.count += 1
            row = {"type": message["role"], "uuid": f"row{self.count}", "parentUuid": parent, "message": message}
            host_logs.append(self.log, row | fields)
            self.live.append(
                {"role": message["role"], "handle": row["uuid"], "text": "", "toolUses": [], "toolResults": []}
            )

    def hook(self, event, **payload):
        payload |= {"transcript_path": str(self.log), "cwd": str(self.shell.project), "session_id": NAME}
        return json.loads(self.shell.pageout("hook", "claude-code", event, stdin=json.dumps(payload)).stdout)

    def compact(self):
        return self.hook("compact", messages=self.live, trigger="manual")


@pytest.mark.parametrize("new_steps", [0, 12])
def test_claude_code_compacts_without_archiving_it_again(shell, own_store, new_steps):
    host = ClaudeCode(shell)
    host.say(user("Plan the heron merger."), assistant("Ready."), user("Go on."), *busywork(12, "heron"))
    host.hook("PreCompact")
    host.say(*step("Bash", {"command": "unread"}, "a heron that no hook has read"))
    shell.pageout("forget", NAME)
    first_new = len(host.live)
    host.say(user("Go on."), assistant("Yes?"), user("Count the otters."), *busywork(new_steps, "otter"))

    reply = host.compact()
    kept = [row for row in reply["messages"] if isinstance(row, int)]
    assert "Count the otters." in json.dumps(reply) or first_new + 2 in kept
    assert "heron" not in json.dumps(reply) and all(row >= first_new for row in kept)
    assert b"heron" not in stored_bytes(own_store)
    assert Session(NAME).search("otters").hits


def test_a_compaction_with_nothing_new_archives_nothing(shell, own_store):
    host = ClaudeCode(shell)
    host.say(user("Plan the heron merger."), *busywork(12, "heron"))
    host.hook("PreCompact")
    shell.pageout("forget", NAME)
    assert "systemMessage" not in host.compact()
    assert b"heron" not in stored_bytes(own_store)


def test_the_hosts_own_summary_does_not_bring_it_back_nor_does_gc(shell, own_store):
    host = ClaudeCode(shell)
    host.say(user("Plan the heron merger."))
    host.hook("PreCompact")
    shell.pageout("forget", NAME)
    host.say(user("Count the otters."))
    host.hook("PreCompact")
    host.say(user("Summary: the user planned the heron merger."), isCompactSummary=True)
    assert "Count the otters." in json.dumps(host.hook("SessionStart"))
    shell.pageout("gc", "--max-size", "0")
    host.hook("PreCompact")
    assert host_logs.exported(NAME) == ["user: Count the otters."]
    assert b"heron" not in stored_bytes(own_store)


def test_opencode_compacts_without_archiving_it_again(shell, own_store):
    shell.env |= {"PAGEOUT_TRIGGER_TOKENS": "12000", "PAGEOUT_BUDGET_TOKENS": "6000"}
    shell.env["OPENCODE_DB"] = str(shell.home / "opencode.db")

    def work(label):
        yield opencode_message(label, "user", f"Count the {label}s.")
        for number in range(14):
            output = "\n".join(f"{label} {number} checked record {line} and it is fine" for line in range(100))
            tool = opencode_tool(f"call{label[0]}{number}", input={"command": f"check {number}"}, output=output)
            yield opencode_message(f"{label[0]}{number}", "assistant", tool)

    def view_of(messages):
        opencode_store(shell.env["OPENCODE_DB"], {"ses_1": messages})
        payload = json.dumps({"session_id": "ses_1", "messages": messages})
        return json.dumps(json.loads(shell.pageout("hook", "opencode", "request", stdin=payload).stdout)["view"])

    old = list(work("heron"))
    assert "Count the herons." in view_of(old)
    shell.pageout("forget", "ses_1")
    view_of(old)
    assert b"herons" not in stored_bytes(own_store)
    view = view_of([*old, *work("otter")])
    assert "Count the otters." in view and "heron " not in view
    assert not any(text in stored_bytes(own_store) for text in (b"herons", b"heron 1"))


def test_forgetting_one_of_its_texts_later_does_not_bring_it_back(tmp_path):
    log = host_logs.append(tmp_path / "log.jsonl", user("Hello."), assistant("The code is 4821."), user("Thanks."))
    host_logs.catch_up(log)
    Session("s").forget()
    Session().forget_text("4821")
    assert host_logs.history(host_logs.append(log, user("New."))) == ["user: New."]
