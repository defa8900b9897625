"""What holds for every reader."""

import copy
import json
import random
import tracemalloc

import pytest

from pageout import limits
from pageout.errors import BadInput
from pageout.hosts.readers import logs_in
from pageout.logs import documents
from pageout.session import Session
from support.host_logs import (
    EXPECTED,
    OPENCODE_MESSAGES,
    PI_HEADER,
    SAMPLES,
    append,
    as_lines,
    catch_up,
    chat,
    chat_message,
    codex_header,
    codex_says,
    exported,
    history,
    opencode_store,
    pi_says,
    save,
    texts,
    write_sample,
)

LINE_FORMATS = [name for name in SAMPLES if name.endswith(".jsonl")]
WRONG_VALUES = [None, True, -1, 1.5, "", "\ud800\0", [], [None], [[]], {}, {"type": []}, [{"type": "text", "text": 1}]]
SAVED_AS = {
    "written": lambda data: data,
    "with a BOM": lambda data: b"\xef\xbb\xbf" + data,
    "CRLF": lambda data: data.replace(b"\n", b"\r\n"),
    "with blank lines": lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
    "with no last newline": bytes.rstrip,
    "unescaped": lambda data: data.replace(b"\\u00e9", "é".encode()),
}


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_conversation_however_it_was_saved(tmp_path, name, saved_as):
    path = tmp_path / "no-telling-name"
    path.write_bytes(SAVED_AS[saved_as](write_sample(tmp_path, name).read_bytes()))
    assert catch_up(path).unreadable == 0
    assert history(path) == EXPECTED
    assert catch_up(write_sample(tmp_path, name)).added == 0


@pytest.mark.parametrize("count", [24, 25, 26, 499])
def test_one_row_tells_a_claude_code_log_after_many_that_do_not(tmp_path, count):
    snapshots = [{"type": "file-history-snapshot", "messageId": str(number)} for number in range(count)]
    prompt = {"type": "user", "uuid": "1", "parentUuid": None, "message": {"role": "user", "content": "Hello."}}
    (log,) = logs_in(append(tmp_path / "log.jsonl", *snapshots, prompt))
    assert log.host == "claude-code"


@pytest.mark.parametrize("name", [name for name in SAMPLES if name not in LINE_FORMATS])
def test_a_document_on_one_line_is_read(tmp_path, name):
    assert history(append(tmp_path / name, SAMPLES[name])) == EXPECTED


@pytest.mark.parametrize("name", LINE_FORMATS)
def test_a_log_read_while_it_is_written_gives_each_entry_once(tmp_path, name):
    path, data = tmp_path / name, as_lines(SAMPLES[name])
    added = 0
    for end in [*range(data.index(b"\n"), len(data), 23), len(data)]:
        path.write_bytes(data[:end])
        caught_up = catch_up(path)
        added += caught_up.added
        assert caught_up.unreadable == 0
    assert history(path) == EXPECTED
    assert added == catch_up(path, "at once").added


@pytest.mark.parametrize("name", LINE_FORMATS)
def test_unreadable_lines_are_counted_and_the_rest_is_read(tmp_path, name, monkeypatch):
    monkeypatch.setattr(limits, "LOG_LINE_BYTES", 5_000)
    first, *rest = SAMPLES[name]
    bad = [
        b"not json",
        b"[1]",
        b'{"cut": "sho',
        b'{"a": "\xff"}',
        b'{"a":' + b"[" * 4_000,
        b'{"a": "%s"}' % (b"x" * 9_000),
    ]
    path = tmp_path / name
    path.write_bytes(as_lines([first]) + b"\n".join(bad) + b"\n" + as_lines(rest))
    assert catch_up(path).unreadable == len(bad)
    assert history(path) == EXPECTED


@pytest.mark.parametrize("name", ["codex.jsonl", "gemini.jsonl", "pi.jsonl"])
def test_unknown_record_types_are_skipped_and_not_counted(tmp_path, name):
    first, *rest = SAMPLES[name]
    path = append(tmp_path / name, first, {"id": "x", "type": "invented", "payload": 1, "metadata": 1}, *rest)
    assert catch_up(path).unreadable == 0
    assert history(path) == EXPECTED


@pytest.mark.parametrize("words", [["one"], ["one", "TWO"], ["ONE", "two"], ["other", "and", "longer"]])
def test_a_replaced_log_becomes_the_current_history(tmp_path, words):
    path = append(tmp_path / "log", codex_header(), codex_says("user", "one"), codex_says("user", "two"))
    catch_up(path)
    # Hosts replace a file by renaming a new one over it.
    append(tmp_path / "new", codex_header(), *(codex_says("user", word) for word in words)).replace(path)
    assert history(path) == [f"user: {word}" for word in words]


def test_a_catch_up_reads_only_the_new_part(tmp_path):
    path = write_sample(tmp_path, "codex.jsonl")
    catch_up(path)
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b'{"type": "response_item"'))
        file.write(b"damaged")
    assert catch_up(append(path, codex_says("user", "More"))) == (1, 0)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\x1f\x8b\x08", "compressed"),
        (b"```json\n[]\n```", "other text"),
        *((data, "no conversation") for data in (b"[]", b"{}", b'[{"a": 1}]', b'{"a": 1}\n{"a": 2}\n')),
    ],
)
def test_a_file_of_no_known_format_is_refused_with_the_cause_and_the_known_ones(tmp_path, data, cause):
    (tmp_path / "log").write_bytes(data)
    with pytest.raises(BadInput, match=f"{cause}.*Codex"):
        logs_in(tmp_path / "log")


@pytest.mark.parametrize("name", ["opencode.json", "claude-ai.json", "pi.jsonl", "gemini.jsonl", "codex.jsonl"])
def test_the_text_of_an_unknown_role_is_never_the_users(tmp_path, name):
    path = write_sample(tmp_path, name)
    path.write_text(path.read_text().replace('"user"', '"narrator"').replace('"human"', '"narrator"'))
    assert texts(path, "user") == []


def test_a_document_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "DOCUMENT_BYTES", 200)
    for path in write_sample(tmp_path, "opencode.json"), append(tmp_path / "one line", SAMPLES["opencode.json"]):
        with pytest.raises(BadInput, match="JSON Lines"):
            logs_in(path)
    with pytest.raises(BadInput, match="larger than"):
        logs_in(save(tmp_path / "chats", [chat("c", chat_message("1", "human", "x" * 2**21))]))


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def damaged(value, chance):
    """A copy for each place in `value`, with something of the wrong type there."""
    for index in range(len(list(places(value)))):
        for wrong in chance.sample(WRONG_VALUES, 2):
            changed = copy.deepcopy(value)
            holder, key = list(places(changed))[index]
            holder[key] = wrong
            yield changed


def is_archived(path, session):
    """False where the file is refused. Any other error fails the test."""
    try:
        logs = logs_in(path)
    except BadInput:
        return False
    added = sum(Session(session, project=log.project).catch_up(log).added for log in logs)
    return bool(added and json.dumps(Session(session).export("anthropic")))


@pytest.mark.parametrize("name", SAMPLES)
def test_a_wrong_type_anywhere_seldom_costs_the_whole_file(tmp_path, name):
    copies = enumerate(damaged(SAMPLES[name], random.Random(name)))
    archived = [is_archived(write_sample(tmp_path, name, value), f"s{index}") for index, value in copies]
    assert sum(archived) > 0.7 * len(archived)


def test_a_wrong_type_in_opencodes_store_costs_only_its_message(tmp_path):
    for index, parts in enumerate(damaged(OPENCODE_MESSAGES[1]["parts"], random.Random(1))):
        messages = [OPENCODE_MESSAGES[0], {**OPENCODE_MESSAGES[1], "parts": parts}, OPENCODE_MESSAGES[2]]
        found = history(opencode_store(tmp_path / "opencode.db", {"ses_1": messages}), f"s{index}")
        assert (found[0], found[-1]) == (EXPECTED[0], EXPECTED[-1])


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_cut_anywhere_gives_its_beginning_or_a_clear_error(tmp_path, name):
    path = write_sample(tmp_path, name)
    data = path.read_bytes()
    for end in random.Random(name).sample(range(len(data)), 15):
        path.write_bytes(data[:end])
        if is_archived(path, f"s{end}"):
            found = history(path, f"s{end}")
            assert found == EXPECTED[: len(found)]


def test_a_log_with_more_rows_than_one_import_holds_can_rewind_to_its_start(tmp_path):
    turns = [pi_says("user", f"turn{number}", link=(str(number + 1), str(number))) for number in range(24_000)]
    path = append(tmp_path / "pi.jsonl", PI_HEADER, *turns, turns[0], pi_says("user", "Again", link=("x", "1")))
    assert Session("s").import_log(logs_in(path)[0]).added == 24_001
    assert exported("s") == ["user: turn0", "user: Again"]
    assert [info.searchable for info in Session().sessions()] == [24_001]


def test_a_log_of_screenshots_is_not_held_in_memory_whole(tmp_path):
    chance = random.Random(1)
    path = tmp_path / "screenshots.jsonl"
    for number in range(100):
        source = {"type": "base64", "media_type": "image/png", "data": chance.randbytes(150_000).hex()}
        message = {"role": "user", "content": [{"type": "image", "source": source}]}
        append(path, {"type": "user", "uuid": f"row-{number}", "parentUuid": None, "message": message})
    tracemalloc.start()
    try:
        assert catch_up(path).added == 100
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < path.stat().st_size / 2
