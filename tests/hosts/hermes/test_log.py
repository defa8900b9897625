"""Hermes's database, with the rewrites that only its gateway and its terminal interface make."""

import json
import sqlite3
import time
from contextlib import closing

import pytest

from pageout import Session
from support.histories import stored_bytes
from support.real_hosts import Sandbox, as_json

SUMMARY = "[CONTEXT COMPACTION — REFERENCE ONLY] Earlier turns were compacted into the summary below. It was slow."
END = "\n\n--- END OF CONTEXT SUMMARY — respond to the message below, not the summary above ---"
TABLES = """
    create table sessions (id primary key, source default 'cli', model_config, parent_session_id, started_at,
                           end_reason, cwd, title);
    create table messages (id integer primary key autoincrement, session_id, role, content, tool_call_id, tool_calls,
                           timestamp, active default 1, compacted default 0);
"""


class Database(Sandbox):
    def __init__(self, root):
        super().__init__(root)
        self.path = self.home / ".hermes" / "state.db"
        self.path.parent.mkdir()
        with closing(sqlite3.connect(self.path)) as database:
            database.executescript(TABLES)
        self.clock = time.time() + 60
        self.insert("sessions", id="h-1", started_at=self.clock, cwd=str(self.project))

    def execute(self, statement, *values):
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(statement, values)

    def insert(self, table, **row):
        self.execute(f"insert into {table} ({','.join(row)}) values ({','.join('?' * len(row))})", *row.values())

    def write(self, *messages, session="h-1", step=1.0):
        self.clock += 1
        for message in messages:
            self.clock += step
            row = {"timestamp": self.clock, **message}
            if "tool_calls" in row:
                row["tool_calls"] = json.dumps(row["tool_calls"])
            self.insert("messages", session_id=session, **row)

    def compact(self, *messages):
        self.execute("update messages set active = 0, compacted = 1 where active")
        self.write(*messages, step=1e-6)

    def replace(self, *messages):
        self.execute("delete from messages")
        self.write(*messages, step=1e-6)

    def hook(self, event, messages, session="h-1"):
        payload = {"session_id": session, "cwd": ".", "tokens": 20_000, "reported": 0, "messages": messages}
        return as_json(self.pageout("hook", "hermes", event, stdin=json.dumps(payload)))

    def imported(self):
        return sum(session["added"] for session in as_json(self.pageout("import", "hermes", "--json"))["sessions"])

    def texts(self, session="h-1"):
        return [entry["text"] for entry in Session(session, home=self.store).timeline()["entries"].values()]


@pytest.fixture
def hermes(tmp_path):
    return Database(tmp_path)


def user(text):
    return {"role": "user", "content": text}


def reply(text):
    return {"role": "assistant", "content": text}


def read(number, lines=300):
    function = {"name": "read_file", "arguments": json.dumps({"path": f"part{number}.log"})}
    call = {"id": f"c{number}", "type": "function", "function": function}
    text = "\n".join(f"worker {number} finished batch {line}" for line in range(lines))
    return [{**reply(""), "tool_calls": [call]}, {"role": "tool", "tool_call_id": call["id"], "content": text}]


def long_turn():
    return [
        user("Why is it slow?"),
        *(message for number in range(12) for message in read(number)),
        reply("The index."),
    ]


def test_words_that_are_said_again_are_no_copies(hermes):
    turn = [user("Go on."), reply("Done.")]
    hermes.write(*turn, *turn)
    for _ in range(2):
        hermes.compact(turn[0], reply(SUMMARY + END), *turn)
        hermes.write(*turn)
        hermes.imported()
    assert hermes.texts() == ["Go on.", "Done."] * 2 + [SUMMARY] + ["Go on.", "Done."] * 2


def test_a_summary_that_is_joined_to_a_message_is_the_hosts_text(hermes):
    hermes.write(user("Go on."), reply("Done."))
    joined = f"[PRIOR CONTEXT — for reference]\nDone.\n\n[END OF PRIOR CONTEXT — SUMMARY BELOW]\n\n{SUMMARY}{END}"
    hermes.compact(user("Go on."), reply(joined))
    hermes.imported()
    assert hermes.texts() == ["Go on.", "Done.", SUMMARY]
    assert Session("h-1", home=hermes.store).timeline()["entries"][3]["kind"] == "context"


def test_results_that_were_only_shortened_are_copies(hermes):
    hermes.write(user("Read it."), *read(1))
    hermes.compact(user("Read it."), *read(1, lines=1))
    assert hermes.imported() == 3


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_a_retry_that_deletes_all_that_was_compacted_adds_only_the_new_reply(hermes, is_forgotten):
    hermes.write(*long_turn())
    kept = hermes.hook("compact", long_turn())["messages"]
    hermes.compact(*kept)
    hermes.write(user("Add it."), reply("Added."))
    assert hermes.imported() == 2
    if is_forgotten:
        hermes.pageout("forget", "h-1", "--yes")
    hermes.replace(*kept)
    hermes.write(user("Add it."), reply("Added, with a test."))
    assert hermes.imported() == 1
    assert hermes.texts()[-1] == "Added, with a test."
    assert (b"Why is it slow?" in stored_bytes(hermes.store)) is not is_forgotten


def test_a_forgotten_session_stays_so_when_a_text_of_it_is_forgotten_too(hermes):
    turn = [user("The vault code is heron-4821."), reply("The ledger is noted.")]
    hermes.write(*turn)
    hermes.imported()
    hermes.pageout("forget", "h-1", "--yes")
    hermes.pageout("forget", "--text", "heron-4821", "--yes")
    hermes.write(user("Go on."))
    assert hermes.imported() == 1
    assert b"ledger is noted" not in stored_bytes(hermes.store)


def test_an_undone_turn_leaves_the_branch(hermes):
    hermes.write(user("One."), reply("First."), user("Two."), reply("Second."))
    hermes.imported()
    hermes.execute("update messages set active = 0 where id > 2")
    hermes.write(user("Three."))
    assert hermes.imported() == 1
    assert hermes.texts() == ["One.", "First.", "Three."]


def test_what_the_plugin_archived_without_the_database_is_not_archived_again(hermes):
    kept = hermes.hook("compact", long_turn(), session="h-2")["messages"]
    hermes.hook("end", [*kept, user("Add it."), reply("Added.")], session="h-2")
    hermes.insert("sessions", id="h-2", started_at=hermes.clock)
    hermes.write(*long_turn(), session="h-2")
    hermes.execute("update messages set active = 0, compacted = 1")
    hermes.write(*kept, session="h-2", step=1e-6)
    hermes.write(user("Add it."), reply("Added."), user("Ship it."), session="h-2")
    assert hermes.imported() == 1


def test_a_branch_and_a_subagent_are_sessions_of_their_own(hermes):
    hermes.write(*long_turn())
    kept = hermes.hook("compact", long_turn())["messages"]
    hermes.execute("update sessions set end_reason = 'compression'")
    for name, config in [("next", {}), ("branch", {"_branched_from": "h-1"}), ("helper", {"_delegate_from": "h-1"})]:
        hermes.insert(
            "sessions", id=name, parent_session_id="h-1", started_at=hermes.clock + 1, model_config=json.dumps(config)
        )
        if name != "helper":
            hermes.write(*kept, session=name, step=1e-6)
        hermes.write(user(f"Said in {name}."), session=name)
    assert hermes.imported()
    assert sorted(info.name for info in Session(home=hermes.store).sessions()) == ["branch", "h-1", "helper"]
    *past, last = hermes.texts()
    assert (len(past), last) == (len(long_turn()), "Said in next.")
    assert hermes.texts("branch") == [*past, "Said in branch."]
    assert hermes.texts("helper") == ["Said in helper."]
    assert {info.project for info in Session(home=hermes.store).sessions()} == {str(hermes.project)}


def test_an_old_database_under_another_name_is_read_and_a_bad_row_is_counted(hermes):
    for column in ("active", "compacted"):
        hermes.execute(f"alter table messages drop column {column}")
    hermes.execute("alter table sessions drop column cwd")
    parts = "\0json:" + json.dumps([{"type": "text", "text": "See this."}])
    hermes.write(user(parts), {"role": "session_meta"}, user("\0json:{"), reply("Seen."))
    copy = hermes.path.rename(hermes.project / "backup.sqlite")
    before = copy.read_bytes()
    assert hermes.pageout("import", str(copy)).stdout == "h-1: 2 new entries, 1 unreadable line skipped.\n"
    assert hermes.texts() == ["See this.", "Seen."]
    assert copy.read_bytes() == before


def test_with_a_damaged_database_import_says_so_and_the_plugin_archives_its_messages(hermes):
    hermes.path.write_bytes(b"SQLite format 3\0 and then rubbish" * 100)
    assert "cannot be read as Hermes's database" in hermes.pageout("import", "hermes", check=False).stderr
    hermes.hook("end", [user("One."), reply("First.")])
    assert hermes.texts() == ["One.", "First."]


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_prompt_with_an_image_is_one_turn_whether_or_not_it_was_saved_before_the_compaction(hermes, is_saved):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    prompt = {**user([{"type": "text", "text": "See this."}, image]), "_db_persisted": is_saved}
    hermes.write(*long_turn(), *[user("See this.\n[screenshot]")] * is_saved)
    assert hermes.hook("compact", [*long_turn(), prompt])["messages"]
    assert sum("See this." in text for text in hermes.texts()) == 1
