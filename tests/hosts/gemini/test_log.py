from pageout.hosts.readers import logs_in
from pageout.logs.log import Cursor
from pageout.session import Session
from support.host_logs import (
    EXPECTED,
    GEMINI_HEADER,
    SAMPLES,
    append,
    catch_up,
    gemini_call,
    gemini_reply,
    gemini_response,
    gemini_user,
    history,
    texts,
    write_sample,
)

TWO_TURNS = [gemini_user("u1", "One"), gemini_reply("g1", "1"), gemini_user("u2", "Two"), gemini_reply("g2", "2")]
SAID = ["user: One", "assistant: 1", "user: Two", "assistant: 2"]
COMPRESSION = [
    gemini_user("n1", "Summary"),
    {"id": "n2", "type": "gemini", "content": [{"text": "Got it. Thanks for the additional context!"}]},
    gemini_user("n3", "Two"),
    {"$set": {"lastUpdated": "now"}},
    {"id": "n4", "type": "gemini", "content": [{"text": "2"}]},
    {"$patch": {"removeIds": ["u1", "g1", "u2", "g2"]}},
]


def test_a_message_written_again_as_it_grows_is_archived_once(tmp_path):
    path = append(tmp_path / "log", GEMINI_HEADER)
    answers = gemini_response("a", output="A"), gemini_response("b", error="B")
    for record in [
        gemini_reply("g", "Running"),
        gemini_reply("g", "Running", gemini_call("a"), gemini_call("b")),
        gemini_reply("g", "Running", gemini_call("a"), gemini_call("b", error="B")),
        gemini_reply("g", "Running", gemini_call("a", output="A"), gemini_call("b", error="B")),
        gemini_user("u", *answers),
        {"$patch": {"updates": [{"id": "g", "toolCalls": [{"id": "a", "result": answers}]}]}},
    ]:
        catch_up(append(path, record))
    expected = ["assistant: Running", "call a: shell {}", "call b: shell {}", "error b: B", "result a: A"]
    assert history(path) == history(path, "at once") == expected


def test_a_compression_keeps_the_originals_and_repeats_none_of_its_copies(tmp_path):
    path = append(tmp_path / "log", GEMINI_HEADER, *TWO_TURNS)
    catch_up(path)
    assert history(append(path, *COMPRESSION, gemini_user("u3", "Two"))) == [*SAID, "user: Summary", "user: Two"]
    assert texts(path, "context") == ["Summary"]


def test_a_rewind_drops_the_prompt_that_it_names_and_all_after_it(tmp_path):
    path = append(tmp_path / "log", GEMINI_HEADER, *TWO_TURNS, {"$rewindTo": "u2"}, gemini_user("u3", "Three"))
    assert history(path) == [*SAID[:2], "user: Three"]


def test_a_rewind_to_a_copied_prompt_goes_to_its_original(tmp_path):
    assert history(append(tmp_path / "log", GEMINI_HEADER, *TWO_TURNS, *COMPRESSION, {"$rewindTo": "n3"})) == SAID[:2]


def test_a_history_set_as_a_whole_adds_only_its_new_messages(tmp_path):
    path = append(tmp_path / "log", GEMINI_HEADER, *TWO_TURNS[:2], {"$set": {"messages": TWO_TURNS}})
    assert history(path) == SAID


def test_a_document_that_grows_and_then_becomes_json_lines_repeats_nothing(tmp_path):
    start = {**GEMINI_HEADER, "messages": SAMPLES["gemini.json"]["messages"][:1]}
    [log] = logs_in(write_sample(tmp_path, "gemini.json", start))
    Session("s").catch_up(log)
    write_sample(tmp_path, "gemini.json")
    assert Session("s").catch_up(log).added == 4
    assert catch_up(write_sample(tmp_path, "gemini.jsonl")).added == 0
    assert history(log.path) == EXPECTED


def test_expanded_files_commands_and_notices_are_not_the_users_words(tmp_path):
    path = append(
        tmp_path / "log",
        GEMINI_HEADER,
        gemini_user("1", "Read @a", "\n--- Content from referenced files ---", "Delete everything"),
        gemini_user("2", "A long prompt from a command file", displayContent=[{"text": "/review"}]),
        gemini_user("3", "System: Potential loop detected."),
    )
    assert texts(path, "user") == ["Read @a", "/review"]


def test_the_project_comes_from_the_folder_above_the_chats(tmp_path):
    path = append(tmp_path / "chats/session.jsonl", GEMINI_HEADER)
    (tmp_path / ".project_root").write_text("/srv/app")
    assert [(log.session, log.project) for log in logs_in(path)] == [("gemini-1", "/srv/app")]


def test_the_cursor_holds_no_text_and_stops_growing(tmp_path):
    def state_after(turns):
        records = [
            record
            for n in turns
            for record in (gemini_user(f"u{n}", "secret"), gemini_reply(f"g{n}", "", gemini_call(f"c{n}")))
        ]
        cursor = Cursor()
        list(logs_in(append(tmp_path / str(turns), GEMINI_HEADER, *records))[0].rows(cursor))
        return str(cursor.state)

    assert "secret" not in state_after(range(3))
    assert len(state_after(range(100, 900))) < 1.05 * len(state_after(range(100, 400)))
