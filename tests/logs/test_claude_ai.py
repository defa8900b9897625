import json
import tracemalloc
import zipfile

import pytest

from pageout import Session
from pageout.errors import BadInput
from pageout.hosts.readers import each_log, logs_in
from support.host_logs import EXPECTED, SAMPLES, catch_up, chat, chat_message, history, save, texts


def zipped(path, chats):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("users.json", "[]")
        archive.writestr("data/conversations.json", json.dumps(chats))
    return path


def test_the_zip_is_read_without_unpacking_it(tmp_path):
    assert history(zipped(tmp_path / "export", SAMPLES["claude-ai.json"])) == EXPECTED


def test_a_zip_that_was_cut_short_is_refused(tmp_path):
    path = zipped(tmp_path / "export", SAMPLES["claude-ai.json"])
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(BadInput, match="Download it again"):
        logs_in(path)


def test_a_large_export_is_read_one_chat_at_a_time(tmp_path):
    path = save(
        tmp_path / "export", [chat(f"c{n}", chat_message("1", "human", "] é\ud800 " * 8_000)) for n in range(200)]
    )
    tracemalloc.start()
    try:
        sessions = [log.session for log in each_log(path)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sessions == [f"c{n}" for n in range(200)]
    assert peak < path.stat().st_size / 3


def test_an_edited_prompt_replaces_the_first_attempt(tmp_path):
    links = [
        ("1", "human", "00000000-0000-4000-8000-000000000000"),
        ("2", "assistant", "1"),
        ("3", "human", "2"),
        ("4", "human", "2"),
    ]
    messages = [chat_message(name, sender, name, parent_message_uuid=parent) for name, sender, parent in links]
    assert history(save(tmp_path / "export", [chat("c", *messages)])) == ["user: 1", "assistant: 2", "user: 4"]


def test_an_old_export_has_its_text_attachments_and_calls_without_ids(tmp_path):
    attachments = [{"file_name": "a.txt", "extracted_content": "Body"}]
    use, result = {"type": "tool_use", "name": "repl", "input": {}}, {"type": "tool_result", "content": "4"}
    messages = (
        chat_message("1", "human", text="Sum", attachments=attachments),
        chat_message("2", "assistant", use, result),
    )
    path = save(tmp_path / "export", [chat("c", *messages)])
    assert history(path) == ["user: (attached a.txt)\nBody", "user: Sum", "call 2-0: repl {}", "result 2-0: 4"]
    assert texts(path, "user") == ["Sum"]


@pytest.fixture
def titled(tmp_path):
    message = chat_message("1", "human", "Who waters?", files=[{"file_name": "plot.png"}])
    return save(tmp_path / "export", [chat("c", message) | {"name": "Allotment rota"}])


def test_a_chat_keeps_its_title_once_and_the_names_of_its_uploads(titled):
    assert history(titled) == ["user: (attached plot.png)", "user: Who waters?"]
    assert catch_up(titled).added == 0
    assert [info.title for info in Session().sessions()] == ["Allotment rota"]
    assert len(Session("s").search("allotment").hits) == 1


@pytest.mark.parametrize("what", [["s"], ["--text", "Allotment"]])
def test_a_forgotten_title_does_not_come_back(shell, titled, what):
    catch_up(titled)
    shell.pageout("forget", "--yes", *what)
    catch_up(titled)
    assert not any("Allotment" in info.title for info in Session().sessions())
    assert not Session("s").search("allotment").hits


def test_the_manifest_says_which_files_to_import(tmp_path):
    manifest = {"total_files": 1, "data_files": [{"category": "conversations", "export_url": "https://example.com"}]}
    with pytest.raises(BadInput, match=r"manifest.*conversations-NNN\.zip"):
        logs_in(save(tmp_path / "manifest.json", manifest))
