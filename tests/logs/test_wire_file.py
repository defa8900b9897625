import pytest

from pageout.hosts.readers import logs_in
from pageout.session import Session
from support.host_logs import catch_up, exported, history, save, write_sample


def turns(*words):
    return [{"role": ("user", "assistant")[index % 2], "content": word} for index, word in enumerate(words)]


@pytest.mark.parametrize("name", ["anthropic.json", "anthropic.jsonl"])
@pytest.mark.parametrize(
    ("words", "added"),
    [("a b a", 0), ("a b a b", 1), ("a b", 0), ("a x a", 2), ("x b a", 3)],
    ids=["same", "grown", "shorter", "edited", "unrelated"],
)
def test_a_second_file_adds_what_differs_and_becomes_the_history(tmp_path, name, words, added):
    for folder in ("one", "two"):
        (tmp_path / folder).mkdir()
    first = write_sample(tmp_path / "one", name, turns("a", "b", "a"))
    catch_up(first)
    assert catch_up(write_sample(tmp_path / "two", name, turns(*words.split()))).added == added
    assert Session("s").export("anthropic") == turns(*words.split())
    assert history(first) == ["user: a", "assistant: b", "user: a"]


def test_cache_marks_and_the_list_form_do_not_make_a_message_new(tmp_path):
    catch_up(save(tmp_path / "log", turns("a", "b")))
    marked = [{"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}}]
    assert catch_up(save(tmp_path / "log", turns(marked, "b"))).added == 0


def test_two_images_in_the_same_place_are_told_apart(tmp_path):
    images = [
        [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}]
        for data in ("AAAA", "BBBB")
    ]
    results = [[{"type": "tool_result", "tool_use_id": "c", "content": image}] for image in images]
    for content in images + results:
        assert catch_up(save(tmp_path / "log", turns(content))).added == 1


@pytest.mark.parametrize(
    "body", [{"system": "Be brief", "messages": turns("a")}, {"model": "m", "instructions": "Be brief", "input": "a"}]
)
def test_a_request_bodys_system_prompt_comes_first(tmp_path, body):
    assert history(save(tmp_path / "log", body)) == ["system: Be brief", "user: a"]


def test_an_invalid_message_is_counted_and_the_rest_is_read(tmp_path):
    path = save(tmp_path / "log", [*turns("a"), 7, {"role": "user", "text": "x"}, {"type": "log"}, *turns("b")])
    assert catch_up(path) == (2, 3)


def test_an_imported_history_can_be_carried_on_through_compact(tmp_path):
    catch_up(save(tmp_path / "log", turns("a", "b")))
    Session("s").compact(turns("a", "b", "c"))
    assert exported("s") == ["user: a", "assistant: b", "user: c"]


def test_each_record_of_a_list_of_runs_is_a_session(tmp_path):
    runs = [
        {"tags": ["easy"], "trajectory": [{"role": "user", "content": "One"}]},
        {"tags": ["never started"]},
        {"system": "Be brief.", "messages": [{"role": "user", "content": "Three"}]},
    ]
    logs = logs_in(save(tmp_path / "runs.json", runs))
    assert [(log.session, Session(log.session).catch_up(log).added) for log in logs] == [("runs-1", 1), ("runs-3", 2)]
    assert exported("runs-1") == ["user: One"]
