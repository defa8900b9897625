import sqlite3
from contextlib import closing

import pytest

from pageout.errors import BadInput
from pageout.hosts.opencode.log.database import OpenCodeDatabase
from pageout.hosts.readers import logs_in
from pageout.session import Session
from support.host_logs import (
    EXPECTED,
    OPENCODE_MESSAGES,
    catch_up,
    exported,
    history,
    opencode_message,
    opencode_store,
    opencode_tool,
    save,
    texts,
    write_sample,
)

ASK = opencode_message("m1", "user", "Go")


@pytest.fixture
def store(tmp_path):
    return lambda *messages, **options: opencode_store(tmp_path / "open code #1.db", {"ses_1": messages}, **options)


def test_each_session_of_the_store_has_only_its_own_messages(tmp_path):
    path = opencode_store(tmp_path / "db", {"a": OPENCODE_MESSAGES, "b": [opencode_message("m9", "user", "Other")]})
    before = path.read_bytes()
    for log in logs_in(path):
        Session(log.session).catch_up(log)
    assert (exported("a"), exported("b")) == (EXPECTED, ["user: Other"])
    assert path.read_bytes() == before


def test_an_export_of_an_archived_session_adds_nothing(tmp_path, store):
    catch_up(store(*OPENCODE_MESSAGES))
    assert catch_up(write_sample(tmp_path, "opencode.json")).added == 0


def test_unfinished_parts_wait_until_they_are_finished(store):
    def reply(*parts, **time):
        return opencode_message("m2", "assistant", *parts, time=time)

    first, queued = opencode_tool("c1", output="one"), opencode_message("m3", "user", "Also this")
    assert history(store(ASK, reply({"type": "text", "text": "Wor", "time": {}}))) == ["user: Go"]
    started = ["user: Go", "assistant: Working", "call c1: bash {}"]
    assert history(store(ASK, reply("Working", first, opencode_tool("c2", "pending")), queued)) == started
    finished = store(ASK, reply("Working", first, opencode_tool("c2", "error", error="no"), completed=1), queued)
    assert catch_up(finished).added == 4
    assert history(finished) == [*started, "call c2: bash {}", "result c1: one", "error c2: no", "user: Also this"]


def test_a_reply_cut_off_by_a_crash_does_not_hold_back_later_turns(store):
    crashed = opencode_message("m2", "assistant", {"type": "text", "text": "Half"}, time={})
    later = opencode_message("m3", "user", "Again"), opencode_message("m4", "assistant", "Done")
    assert history(store(ASK, crashed, *later)) == ["user: Go", "assistant: Half", "user: Again", "assistant: Done"]


def test_undo_redo_and_a_new_prompt_each_move_the_current_branch(store):
    messages = [*OPENCODE_MESSAGES, opencode_message("m4", "user", "Wrong"), opencode_message("m5", "assistant", "Ok")]
    whole = history(store(*messages))
    assert history(store(*messages, revert={"messageID": "m4"})) == EXPECTED
    assert history(store(*messages)) == whole == [*EXPECTED, "user: Wrong", "assistant: Ok"]
    assert history(store(*OPENCODE_MESSAGES, opencode_message("m6", "user", "Right"))) == [*EXPECTED, "user: Right"]


def test_a_catch_up_reads_only_new_messages_and_does_not_wait_for_a_writer(store):
    path = store(*OPENCODE_MESSAGES)
    catch_up(path)
    store(*OPENCODE_MESSAGES, opencode_message("m4", "user", "More"))
    with closing(sqlite3.connect(path, isolation_level=None)) as host:
        host.executescript("pragma journal_mode = wal; update part set data = 'x' where message_id = 'm1'")
        host.execute("begin immediate")
        assert catch_up(path) == (1, 0)


def test_a_truncated_output_is_archived_whole_but_only_from_opencodes_own_folder(tmp_path, store):
    (tmp_path / "tool-output").mkdir()
    (tmp_path / "tool-output/tool_1").write_text("whole")
    (tmp_path / "private").write_text("secret")
    paths = [tmp_path / "tool-output/tool_1", tmp_path / "private", "../private", "..", "a\0b"]
    tools = [opencode_tool(f"c{n}", output="cut", metadata={"outputPath": str(path)}) for n, path in enumerate(paths)]
    assert texts(store(opencode_message("m", "assistant", *tools)), "result") == ["whole", *["cut"] * 4]


def test_attached_files_and_summaries_are_context(tmp_path):
    attached = {"type": "text", "text": "File body", "synthetic": True}
    image = {"type": "file", "mime": "image/png", "url": "data:image/png;base64,AAAA"}
    messages = [
        opencode_message("m1", "user", attached, "Look", image, {"type": "text", "text": "Hidden", "ignored": True}),
        opencode_message("m2", "user", {"type": "compaction"}),
        opencode_message("m3", "assistant", "Summary", summary=True),
    ]
    path = save(tmp_path / "export", {"info": {"id": "ses_1"}, "messages": messages})
    assert history(path) == ["user: File body", "user: Look", "user: image", "user: Summary"]
    assert texts(path, "user") == ["Look"]


def test_only_the_session_argument_that_the_plugin_added_is_left_out(store):
    calls = [("pageout_compact", "opencode:ses_1"), ("pageout_compact", "mine"), ("other", "opencode:ses_1")]
    parts = [
        opencode_tool(f"c{number}", input={"session": name}, output="ok") | {"tool": tool}
        for number, (tool, name) in enumerate(calls)
    ]
    archived = history(store(opencode_message("m", "assistant", *parts)))
    assert ["session" in call for call in archived[:3]] == [False, True, True]


def test_another_database_and_a_missing_session_are_refused(tmp_path, store):
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("create table t (a)")
    with pytest.raises(BadInput, match="opencode export"):
        logs_in(tmp_path / "other")
    with pytest.raises(BadInput, match="no session ses_2"):
        Session("s").catch_up(OpenCodeDatabase(store(ASK), "ses_2"))
