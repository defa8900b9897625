import json
import os
import subprocess
import sys
import time

import pytest

from pageout import Session
from support.histories import assistant, busywork, checkpoint_of, step, stored_bytes, user

PRIVATE = 'Zanzibar "quokka" 77-xylophone'


def image(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data * 2_000}}


def write_log(path, texts):
    """A pi log, which grows as a host's does."""
    rows = [{"type": "session", "version": 3, "id": "chat", "cwd": str(path.parent)}]
    for n, text in enumerate(texts):
        message = {"role": "user", "content": [{"type": "text", "text": text}]}
        rows.append({"type": "message", "id": f"m{n}", "parentId": f"m{n - 1}" if n else None, "message": message})
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_forgotten_text_leaves_every_file_and_does_not_come_back(shell, server, own_store):
    failing = step("Bash", {"command": f"echo {'x' * 100} {PRIVATE}"}, f"Error: {PRIVATE}", error=True)
    history = [user(f"My code is {PRIVATE}, keep it safe."), *failing, *busywork(10)]
    context = server.compact(history, session="work", budget_tokens=4_000)["messages"]
    server.call("checkpoint_write", session="work", title=PRIVATE, completed=[PRIVATE], next_action="Go")
    assert "po:1" in server.text("transcript_search", session="work", query="zanzibar")
    shell.pageout("pin", f"Hide {PRIVATE}")

    shell.pageout("forget", "--text", "-", stdin=PRIVATE + "\n")
    assert not any(word in stored_bytes(own_store).lower() for word in (b"zanzibar", b"quokka", b"xylophon"))

    later = server.compact(context + busywork(8), session="work", budget_tokens=4_000)["messages"]
    shell.pageout("import", write_log(shell.project / "log.jsonl", [f"Again {PRIVATE}"]))
    assert "My code is [forgotten], keep it safe." in checkpoint_of(later)
    assert "po:1" in server.text("transcript_search", session="work", query="keep it safe")
    assert b"zanzibar" not in stored_bytes(own_store).lower()


def test_a_forgotten_session_is_gone_and_a_later_catch_up_brings_only_what_is_new(shell, own_store):
    log = shell.project / "log.jsonl"
    shell.pageout("import", write_log(log, [PRIVATE, "second"]))
    Session("chat").checkpoint_write([PRIVATE], "Go")
    shell.pageout("forget", "chat")
    assert b"zanzibar" not in stored_bytes(own_store).lower()
    assert Session("chat").read("po:1").origin == "expired"

    shell.pageout("import", write_log(log, [PRIVATE, "second", "third"]))
    shell.pageout("import", write_log(shell.project / "moved.jsonl", [PRIVATE, "second", "third"]))
    assert Session("chat").export() == [user([{"type": "text", "text": "third"}])]


def test_forgetting_a_session_removes_only_the_images_that_no_other_uses(shell, own_store):
    Session("gone").compact([user([image("mine"), image("ours")])])
    Session("stays").compact(kept := [user([image("ours")])])
    shell.pageout("forget", "gone")
    assert b"minemine" not in stored_bytes(own_store)
    assert Session("stays").export() == kept


@pytest.mark.parametrize("limit", [["--older-than", "30"], ["--max-size", "1.2"]], ids=["age", "size"])
def test_gc_removes_the_oldest_and_a_session_that_goes_on_is_archived_again(shell, own_store, limit):
    histories = {name: [user(f"I am {name}."), *busywork(200)] for name in ("old", "new")}
    for name, history in histories.items():
        Session(name).compact(history, trigger_tokens=10**6)
    long_ago = time.time() - 40 * 86_400
    os.utime(next(own_store.glob("transcripts/old-*.jsonl")), (long_ago, long_ago))

    assert json.loads(shell.pageout("gc", *limit, "--dry-run", "--json").stdout)["removed"] == ["old"]
    assert b"I am old." in stored_bytes(own_store)
    done = json.loads(shell.pageout("gc", *limit, "--json").stdout)
    assert done["removed"] == ["old"]
    assert done["bytes"] < 1.2 * 2**20
    assert Session("old").read("po:2").origin == "expired"
    assert Session("new").export() == histories["new"]

    Session("old").compact(again := [*histories["old"][:3], assistant("Back.")])
    assert Session("old").export() == again


def test_forgetting_a_word_of_the_wire_format_breaks_no_block(shell):
    def history():
        return [user("Use the tool."), *step("Bash", {"command": "tool"}, "a tool")]

    Session("before").compact(history())
    shell.pageout("forget", "--text", "tool")
    Session("after").compact(history())
    for name in ("before", "after"):
        _, call, result = Session(name).export()
        assert (call["content"][0]["type"], call["content"][0]["input"]) == ("tool_use", {"command": "[forgotten]"})
        assert result["content"][0]["tool_use_id"] == call["content"][0]["id"]


def test_text_that_holds_a_secret_can_be_forgotten(shell, own_store):
    url = "postgres://bob:" + "hunter22@db.internal.example/x"
    Session("work").compact([user(f"Connect to {url}")])
    shell.pageout("forget", "--text", url)
    assert b"db.internal" not in stored_bytes(own_store)


@pytest.mark.parametrize(("encoding", "works"), [("utf-16", True), ("utf-8-sig", True), ("utf-16-le", False)])
def test_standard_input_is_read_rightly_or_refused(work, encoding, works):
    work.compact([user("Call Zoë Quokka.")])
    command = [sys.executable, "-m", "pageout", "forget", "--text", "-"]
    done = subprocess.run(command, input="Zoë Quokka\r\n".encode(encoding), capture_output=True)
    assert (done.returncode == 0) == works
    assert work.read("po:1").text == ("Call [forgotten]." if works else "Call Zoë Quokka.")


def test_a_short_text_comes_with_the_way_to_leave_no_hash(shell, work):
    assert "--no-keep-out" in shell.pageout("forget", "--text", "4821").stderr
    assert work.store.forgotten_texts()
    shell.pageout("forget", "--text", "4821", "--no-keep-out")
    assert not work.store.forgotten_texts()
