import json
import sqlite3
from contextlib import closing

from pageout.hosts.readers import logs_in
from pageout.session import Session
from support.host_logs import catch_up, opencode_message, opencode_store

ENDED = {"created": 1, "completed": 2}


def add_tables(path, *messages, parts=(), revert=None):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript("""
            drop table if exists session_v2; drop table if exists session_message; drop table if exists session_part;
            create table session_v2 (id, directory, revert, time_created);
            create table session_message (id, session_id, type, seq, data);
            create table session_part (message_id, ordinal, data);
        """)
        database.execute("insert into session_v2 values ('ses_1', '/srv/app', ?, 1)", [json.dumps(revert)])
        for number, (kind, data) in enumerate(messages):
            text = data if isinstance(data, str) else json.dumps({"time": ENDED, **data})
            database.execute(
                "insert into session_message values (?, 'ses_1', ?, ?, ?)", [f"m{number}", kind, number, text]
            )
        for ordinal, part in enumerate(parts):
            database.execute("insert into session_part values (?, ?, ?)", [f"m{number}", ordinal, json.dumps(part)])
    return path


def asked(text):
    return "user", {"text": text}


def replied(text):
    return "assistant", {"content": [{"type": "text", "text": text}]}


def test_a_session_that_was_upgraded_goes_on_without_copies(tmp_path):
    old = [opencode_message("m0", "user", "Go"), opencode_message("m1", "assistant", "Gone")]
    path = opencode_store(tmp_path / "opencode.db", {"ses_1": old, "ses_2": []})
    Session("ses_1").catch_up(logs_in(path)[0])
    add_tables(path, asked("Go"), replied("Gone"), ("idle", {}), asked("More"))
    upgraded, left = logs_in(path)
    assert Session("ses_1").catch_up(upgraded).added == 1
    assert left.session == "ses_2"


def test_a_damaged_message_is_skipped_and_an_undone_one_is_left_out(tmp_path):
    messages = [asked("Go"), ("assistant", "{broken"), replied("Gone"), asked("Undone")]
    path = add_tables(tmp_path / "opencode.db", *messages, revert={"messageID": "m3"})
    assert catch_up(path).added == 2


def test_a_reply_may_have_its_parts_in_rows_of_their_own(tmp_path):
    reply = "assistant", {"content": []}
    path = add_tables(tmp_path / "opencode.db", asked("Go"), reply, parts=[{"type": "text", "text": "Looking"}])
    assert catch_up(path).added == 2


def test_a_reply_waits_until_all_of_its_text_has_come(tmp_path):
    def archive(text, **time):
        reply = "assistant", {"time": {"created": 1, **time}, "content": [{"type": "text", "text": text}]}
        return catch_up(add_tables(tmp_path / "opencode.db", asked("Go"), reply)).added

    assert archive("Look") == 1
    assert archive("Looking now", streamed=2) == 1


def test_kilos_database_is_kilos(tmp_path):
    for name in ("kilo", "opencode"):
        [log] = logs_in(opencode_store(tmp_path / f"{name}.db", {"ses_1": []}))
        assert log.host == name
