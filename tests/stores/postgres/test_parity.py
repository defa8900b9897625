"""PostgreSQL gives what the local store gives, whichever worker serves a call."""

import base64
import random

import pytest

from pageout import Session
from pageout.archive.chunks import Chunk
from pageout.archive.records import FileChange, Pin
from pageout.operations.check_store import check_store
from pageout.settings import Settings
from pageout.stores import default_store
from support.histories import assistant, busywork, filler, step, user
from support.postgres import query

WORDS = ["heron", "replica", "lexer", "café", "数据库", "parse_header", "O'Brien", "a\\b", "NUL\0here", "half\ud800"]
QUERIES = [*WORDS, "replic", "replcia", "which replica holds the heron?", "value 7919", "app.py"]
ODD = "NUL \0, half a pair \udcff, 'quotes' \\ 雪"


def image(rng):
    data = base64.b64encode(rng.randbytes(4_000)).decode()
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def turn(rng):
    said = " ".join(rng.sample(WORDS, 3))
    makers = [
        lambda: [assistant(f"I saw {said}. Shall I go on?"), user(f"Never touch the {said}.")],
        lambda: [assistant("Show me."), user([{"type": "text", "text": said}, image(rng)])],
        lambda: step("mcp__files__Read", {"file_path": "src/app.py"}, filler("app"), say=said),
        lambda: step("Edit", {"file_path": "src/app.py", "old_string": said, "new_string": "x"}, "Done."),
        lambda: step("Bash", {"command": "pytest"}, f"FAILED {said}", error=True),
        lambda: busywork(2),
    ]
    return rng.choice(makers)()


@pytest.mark.parametrize("seed", range(6))
def test_generated_sessions_give_the_same_replies(worker, tmp_path, seed):
    rng = random.Random(seed)
    local, workers = default_store(Settings(tmp_path)), [worker(), worker()]
    name, history, checkpoints = "work", [user("Fix the lexer.")], 0

    def both(call):
        expected = call(Session(name, store=local))
        assert repr(call(Session(name, store=rng.choice(workers)))) == repr(expected)
        return expected

    for count in range(1, 51):
        history += turn(rng)
        mode = rng.choice(["auto", "auto", "prune"])
        result = both(lambda one, history=history, mode=mode: one.compact(history, trigger_tokens=5_000, mode=mode))
        checkpoints += bool(result.checkpoint)
        # An odd seed keeps sending the full history.
        if not seed % 2:
            history = list(result.messages)
        if count % 7 == 0:
            both(lambda one: one.checkpoint_write([ODD], "Go on.", title=ODD).id)
            both(lambda one: one.search("heron"))
        if count % 11 == 0:
            history = history[:-2]
        if count % 20 == 0:
            name = f"fork-{count}"
        if count == 30:
            both(lambda one: one.forget_text("parse_header"))

    assert checkpoints > 1
    filters = [{}, {"scope": "all"}, {"role": "user"}, {"tool": "read", "scope": "all"}]
    found = [both(lambda one, q=q, f=f: one.search(q, **f)).hits for q in QUERIES for f in filters]
    assert sum(map(bool, found)) > len(QUERIES)
    both(lambda one: one.export())
    both(lambda one: one.export("openai-chat"))
    both(lambda one: one.checkpoint_read())
    both(lambda one: one.timeline())
    both(lambda one: [(info.name, info.title, info.head, info.last, info.size) for info in one.sessions()])
    assert both(lambda one: one.store.run(check_store)) == []


def test_any_text_comes_back_from_every_place(worker):
    def write(connection):
        session = connection.session("work")
        with session.writing():
            session.put_checkpoint_text(1, "NUL \0")
            session.append(
                [
                    {"type": "session", "version": 1, "name": "work", "project": ODD, "host": ODD},
                    {"type": "entry", "n": 1, "parent": 0, "hash": "a" * 24, "kind": "call", "role": "assistant"}
                    | {"tool": ODD, "row": ODD, "block": ODD},
                    {"type": "stand-in", "key": ODD * 500, "value": ODD},
                ]
            )
        session.add_to_search(1, [(Chunk(session.info.id, 1, 0, 0).id, "word")], [FileChange(ODD, 1, ODD)])

    def read(connection):
        session = connection.session("work")
        assert (session.info.project, session.info.host, session.checkpoint_text(1)) == (ODD, ODD, "NUL \0")
        assert (session.mark("row", ODD), session.mark("stand-in", ODD * 500)) == (1, ODD)
        assert connection.sessions_with_stand_in(ODD * 500) == ["work"]
        assert session.changes_to(ODD, 0, 5) == [FileChange(ODD, 1, ODD)]
        assert list(session.entries_holding(ODD)) == [1]
        assert connection.chunk_index([session.info], (), ODD).matching(["word", ODD], 5)

    worker().run(write)
    worker().change_pins([Pin(ODD * 500, ODD, ODD)], [])
    worker().put_call(ODD, "work", b"")
    worker().put_value("view", "work", b"")
    worker().run(read)
    assert worker().pins() == [Pin(ODD * 500, ODD, ODD)]
    assert worker().take_call(ODD) == worker().value("view", "work") == b""


def test_terms_of_any_length_and_number_are_found(worker):
    long = "数" * 5_000
    texts = [long + "a", long + "b", " ".join(f"term{n}" for n in range(200_000))]

    def find(connection):
        session = connection.session("work")
        ids = [Chunk(session.info.id, n, 0, 0).id for n in (1, 2, 3)]
        session.add_to_search(3, list(zip(ids, texts, strict=True)), [])
        chunks = connection.chunk_index([session.info], (), None)
        assert chunks.matching([long + "a"], 5) == ids[:1]
        assert chunks.starting_with(long, 5) == [ids[1], ids[0]]
        assert chunks.matching(["term0", "term199999"], 5) == ids[2:]

    Session("work").compact([user("a"), assistant("b"), user("c")])
    worker().run(find)


@pytest.mark.parametrize("harm", ["update pageout.records set line = line || 'x'", "delete from pageout.records"])
def test_an_edited_or_deleted_row_is_named_and_healed(url, worker, history, harm):
    Session("work").compact(history)
    query(url, f"{harm} where entry = 3")

    (problem,) = worker().run(check_store)
    assert "po:3 cannot be read" in problem
    assert (
        "healed from these messages: po:3" in Session("work", store=worker()).compact(history, budget_tokens=4_000).line
    )
    assert Session("work", store=worker()).export() == history
    assert worker().run(check_store) == []


def test_a_search_of_many_sessions_keeps_to_its_project(url, tmp_path):
    for number in range(50):
        Session(f"s{number}", project=tmp_path / f"project{number % 2}").compact([user(f"The heron is {number}.")])
    hits = Session(project=tmp_path / "project0").search("heron", scope="project", limit=30).hits
    assert {hit.session for hit in hits} == {f"s{number}" for number in range(0, 50, 2)}
