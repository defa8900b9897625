"""What every `Store` must do. These tests use only the protocol: add an implementation to `support.postgres.STORES`."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from pageout import BadInput, Session
from pageout.archive.chunks import KINDS, Chunk
from pageout.archive.records import FileChange, Outline, Pin
from pageout.settings import Settings
from pageout.stores import default_store
from support.histories import busywork, user
from support.postgres import STORES, url_of

BLOB, OTHER_BLOB = "a" * 40, "b" * 40


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    """An empty store."""
    made = default_store(Settings(tmp_path / "contract", store=url_of(request)))
    yield made
    made.close()


def header(name):
    return {"type": "session", "version": 1, "name": name, "project": "/project", "host": "test"}


def entry(n, text="text", kind="user", **fields):
    return {"type": "entry", "n": n, "parent": n - 1, "hash": f"{n:024x}", "kind": kind, "role": "user"} | {
        **fields,
        "block": {"text": text},
    }


def checkpoint(number, hash_="c0"):
    return {"type": "checkpoint", "hash": hash_, "by": "model", "at": 1, "number": number}


def mark(kind, key, value):
    return {"type": kind, "key": key, "value": value}


def ask(store, question, name="work"):
    return store.run(lambda connection: question(connection.session(name)))


def change(store, action, name="work"):
    def locked(session):
        with session.writing():
            action(session)

    ask(store, locked, name)


def append(store, *records, name="work"):
    change(store, lambda session: session.append(records if session.info.size else [header(name), *records]), name)


def sessions(store):
    return store.run(lambda connection: connection.sessions())


def index(store, texts, name="work", kind="user"):
    """Make entries 1, 2, ... searchable by these terms."""

    def add(session):
        chunks = [(Chunk(session.info.id, n, 0, KINDS.index(kind)).id, text) for n, text in enumerate(texts, 1)]
        session.add_to_search(len(texts), chunks, [])

    ask(store, add, name)


def matching(store, terms, names=("work",), kinds=(), tool=None, limit=10, **options):
    def find(connection):
        infos = {info.id: info for info in connection.sessions() if info.name in names}
        found = connection.chunk_index(list(infos.values()), kinds, tool).matching(terms, limit, **options)
        return [(infos[chunk.session].name, chunk.number) for chunk in map(Chunk.of, found)]

    return store.run(find)


def test_a_session_without_records_is_empty_and_not_listed(store):
    def look(session):
        return session.info.size, session.outline(1), [*session.records(), *session.entries_holding("x")]

    assert ask(store, look) == (0, None, [])
    assert sessions(store) == []


@pytest.mark.parametrize("name", ["", " ", "two\nlines", "x" * 10_000])
def test_a_bad_name_is_refused(store, name):
    with pytest.raises(BadInput, match="session name"):
        ask(store, lambda session: session.info, name)


def test_names_that_look_alike_are_different_sessions(store):
    names = ["work", "Work", "../work", "wörk", "work'; --"]
    for name in names:
        append(store, entry(1, name), name=name)
    for name in names:
        assert ask(store, lambda session: list(session.records()), name) == [header(name), entry(1, name)]
    assert {info.name for info in sessions(store)} == set(names)


def test_records_come_back_as_they_were_with_any_text(store):
    records = [entry(1, 'NUL \0, half a pair \ud800, "quotes"\n雪'), mark("state", "k\ud800", [1.5]), checkpoint(1)]
    append(store, *records[:1])
    append(store, *records[1:])
    assert ask(store, lambda session: list(session.records())) == [header("work"), *records]
    assert ask(store, lambda session: session.mark("state", "k\ud800")) == [1.5]


def test_info_adds_up_the_records(store):
    append(store, entry(1, "Fix  the\nlexer"), entry(2, "Thanks"), entry(3, kind="system", aside=True))
    (info,) = sessions(store)
    assert (info.name, info.project, info.host, info.title) == ("work", "/project", "test", "Fix the lexer")
    assert (info.head, info.last, info.expired) == (2, 3, 0)
    assert info.size > 0 and info.updated > 0
    append(store, {"type": "head", "n": 1, "last": 9})
    assert ask(store, lambda session: (session.info.head, session.info.last)) == (1, 9)


def test_entries_are_read_by_number_and_by_range(store):
    append(store, *map(entry, range(1, 6)))
    assert ask(store, lambda session: list(session.entry_records([4, 99, 2]))) == [entry(2), entry(4)]
    assert ask(store, lambda session: list(session.entry_records_between(3, 4))) == [entry(3), entry(4)]


def test_the_tree_is_known_without_reading_entries(store):
    append(store, entry(1), entry(2, body="b"), entry(3, parent=1, body="b"), entry(4, kind="system", aside=True))
    assert ask(store, lambda session: session.jumps()) == [(3, 1, False), (4, 3, True)]
    assert ask(store, lambda session: session.jumps_of_kind("system")) == [4]
    links = [(3, 1, entry(3)["hash"], "user", False), (4, 3, entry(4)["hash"], "system", True)]
    assert ask(store, lambda session: session.links_from(3)) == links
    assert ask(store, lambda session: (session.newest_with_body("b"), session.newest_with_body("c"))) == (3, 0)


def test_a_result_is_tied_to_its_call_by_the_start_of_its_hash(store):
    link = "f" * 12
    call = entry(1, kind="call", hash=link + "0" * 12, tool="mcp__files__Read")
    append(store, call, entry(2), entry(3, kind="result", hash=link + "1" * 12))
    outline = Outline(parent=2, aside=False, hash=link + "1" * 12, kind="result", tool="mcp__files__Read", call=1)
    assert ask(store, lambda session: session.outline(3)) == outline
    assert sorted(ask(store, lambda session: session.entries_hashed(link))) == [(1, "call"), (3, "result")]
    tools = ["read", "mcp__files__Read", "ead", "files"]
    assert ask(store, lambda session: [session.is_of_tool(3, tool) for tool in tools]) == [True, True, False, False]
    index(store, ["port"] * 3)
    assert matching(store, ["port"], tool="READ") == [("work", 3), ("work", 1)]


def test_the_newest_mark_of_a_kind_and_key_counts(store):
    pruned = {"type": "pruned", "at": 1, "tokens": [9, 3], "shortened": []}
    append(store, entry(1, row="r"), mark("state", "k", 1), mark("state", "k", 2), mark("row", "k", 0), pruned)
    keys = [("state", "k"), ("row", "k"), ("stand-in", "k"), ("row", "r"), ("state", "pruned")]
    values = [2, 0, None, 1, {"at": 1, "tokens": [9, 3]}]
    assert ask(store, lambda session: [session.mark(*key) for key in keys]) == values


def test_sessions_are_found_by_their_stand_ins_newest_first(store):
    for name, kind in [("old", "stand-in"), ("other", "state"), ("new", "stand-in")]:
        append(store, mark(kind, "receipt", "original"), name=name)
    assert store.run(lambda connection: connection.sessions_with_stand_in("receipt")) == ["new", "old"]


def test_writers_take_turns_and_see_each_others_entries(store):
    append(store, entry(1))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: change(store, lambda one: one.append([entry(one.info.last + 1)])), range(24)))
    assert ask(store, lambda session: list(session.records()))[1:] == list(map(entry, range(1, 26)))


def test_checkpoints_are_listed_newest_first_and_found_by_number_or_hash(store):
    records = [checkpoint(number, f"c{number % 2}") for number in range(1, 46)]
    append(store, *records)
    assert ask(store, lambda session: list(session.checkpoints())) == records[::-1]
    assert ask(store, lambda session: list(session.checkpoints(number=7))) == [records[6]]
    assert ask(store, lambda session: list(session.checkpoints(hash="c1"))) == records[::-2]


def test_checkpoint_texts_are_read_and_removed(store):
    def texts():
        found = ask(store, lambda session: [session.checkpoint_text(number) for number in (1, 2)])
        assert [asyncio.run(store.read_checkpoint("work", number)) for number in (1, 2)] == found
        return found

    for number in (1, 2):
        change(store, lambda session, number=number: session.put_checkpoint_text(number, f"# Café {number}\n"))
        append(store, checkpoint(number))
    assert texts() == ["# Café 1\n", "# Café 2\n"]
    change(store, lambda session: session.remove_checkpoint_texts(1))
    assert texts() == [None, "# Café 2\n"]
    change(store, lambda session: session.remove_checkpoint_texts())
    assert texts() == [None, None]
    assert len(ask(store, lambda session: list(session.checkpoints()))) == 2


def test_only_the_ledgers_put_last_are_kept(store):
    append(store, entry(1))
    for through in (9, 3, 5):
        ask(store, lambda session, through=through: session.put_ledger(through, b"\0%d" % through, keep=2))
    assert ask(store, lambda session: session.ledgers()) == [(5, b"\x005"), (3, b"\x003")]


def test_chunks_are_matched_by_terms_within_sessions_and_kinds(store):
    for name, kind in [("work", "user"), ("between", "user"), ("last", "assistant")]:
        append(store, *(entry(n, kind=kind) for n in (1, 2, 3)), name=name)
        index(store, ["run cafe", "run port", "port"], name, kind)
    assert matching(store, ["run"]) == [("work", 2), ("work", 1)]
    assert matching(store, ["cafe", "port"], limit=2) == [("work", 3), ("work", 2)]
    assert matching(store, ["run", "port"], require_all=True) == [("work", 2)]
    assert matching(store, ["cafe"], names=["work", "last"]) == [("last", 1), ("work", 1)]
    assert matching(store, ["cafe"], names=["work", "last"], kinds=["assistant"]) == [("last", 1)]
    assert matching(store, ["not"]) == matching(store, []) == []


def test_terms_are_compared_exactly(store):
    terms = ["run", "runs", "§run", "4¦run", "café", "cafe", "数据", "数", "¿", "किताब", "007", "7"]
    append(store, *map(entry, range(1, len(terms) + 1)))
    index(store, terms)
    for number, term in enumerate(terms, 1):
        assert matching(store, [term]) == [("work", number)]


def test_chunks_are_matched_within_a_range_of_ids_and_by_a_prefix(store):
    append(store, *map(entry, (1, 2, 3, 4)))
    index(store, ["port", "port portal", "port sport", "port §portal"])

    def find(connection):
        (info,) = connection.sessions()
        ids = [Chunk(info.id, n, 0, KINDS.index("user")).id for n in (1, 2, 3, 4)]
        chunks = connection.chunk_index([info], (), None)
        assert chunks.matching(["port"], 10, within=range(ids[1], ids[3])) == [ids[2], ids[1]]
        assert chunks.starting_with("porta", 10) == [ids[1]]
        assert chunks.starting_with("po", 2) == [ids[3], ids[2]]

    store.run(find)


def test_entries_are_added_to_the_search_once(store):
    append(store, *map(entry, (1, 2, 3)))
    changes = [FileChange("a.py", n, "src/a.py") for n in (1, 2, 3)]

    def race(connection):
        first, second = connection.session("work"), connection.session("work")
        first.add_to_search(3, [], changes)
        second.add_to_search(2, [(Chunk(second.info.id, 1, 0, 1).id, "late")], [])
        return second.info.searchable, second.changes_to("a.py", 1, 5), second.changes_to("a.py", 0, 1)

    assert store.run(race) == (3, changes[:0:-1], changes[2:])
    assert matching(store, ["late"]) == []


@pytest.mark.parametrize("text", ["art of a wor", 'a "b"\n\\c', "数据库", "100%_"])
def test_exact_text_is_found_newest_first(store, text):
    append(store, entry(1, f"p{text}d"), entry(2, "nothing"), entry(3, text))
    found = ask(store, lambda session: list(session.entries_holding(text)))
    assert [number for number in dict.fromkeys(found) if number != 2] == [3, 1]


def test_replaced_records_leave_nothing_that_can_be_asked_for(store):
    append(store, entry(1, "heron", row="r"), checkpoint(1))
    index(store, ["heron"])
    ask(store, lambda session: session.put_ledger(1, b"heron", keep=1))
    (before,) = sessions(store)
    stub = [header("work"), {"type": "expired", "through": 1}]
    change(store, lambda session: session.replace_records(stub))
    store.run(lambda connection: connection.purge())

    def leftovers(session):
        return [*session.checkpoints(), *session.ledgers(), *session.entries_holding("heron"), *session.links_from(0)]

    assert ask(store, leftovers) == matching(store, ["heron"]) == []
    assert ask(store, lambda session: (list(session.records()), session.mark("row", "r"))) == (stub, None)
    (after,) = sessions(store)
    assert (after.title, after.expired, after.searchable, after.updated) == ("", 1, 0, before.updated)


def test_a_replacement_that_fails_changes_nothing(store):
    def failing():
        yield header("work")
        raise KeyError("halfway")

    append(store, entry(1))
    with pytest.raises(KeyError):
        change(store, lambda session: session.replace_records(failing()))
    assert ask(store, lambda session: list(session.records())) == [header("work"), entry(1)]


def test_only_blobs_that_no_record_names_are_removed(store):
    store.put_blob(BLOB, "kept")
    store.put_blob(OTHER_BLOB, "x" * 500_000)
    append(store, entry(1, "", blobs=[[["block", "text"], BLOB]]))
    assert ask(store, lambda session: session.blob_names()) == {BLOB}
    before = store.run(lambda connection: connection.size())
    store.run(lambda connection: connection.remove_unused_blobs())
    assert store.blob(BLOB) == "kept"
    assert store.run(lambda connection: connection.size()) < before


def test_a_footprint_has_the_records_the_checkpoints_and_each_blob(store):
    store.put_blob(BLOB, "x" * 50_000)
    append(store, entry(1, "", blobs=[[["block", "text"], BLOB]]), checkpoint(1))
    before = ask(store, lambda session: session.footprint())
    change(store, lambda session: session.put_checkpoint_text(1, "y" * 9_000))
    assert before.blobs == {BLOB: 50_000}
    assert 0 < before.own <= ask(store, lambda session: session.footprint()).own - 9_000


def test_an_eraser_learns_whether_the_last_one_finished(store):
    def erase(connection, fails=False):
        with connection.erasing() as was_interrupted:
            if fails:
                raise KeyError("halfway")
            return was_interrupted

    assert not store.run(erase)
    with pytest.raises(KeyError):
        store.run(lambda connection: erase(connection, fails=True))
    assert [store.run(erase), store.run(erase)] == [True, False]


def wait_for_writers(connection):
    connection.wait_for_writers()


def wait_for_erasers(connection):
    with connection.erasing():
        pass


@pytest.mark.parametrize(
    ("hold", "wait"),
    [
        (lambda connection: connection.session("new").writing(), wait_for_writers),
        (lambda connection: connection.erasing(), wait_for_erasers),
    ],
)
def test_an_eraser_waits_for_writers_and_other_erasers(store, hold, wait):
    holding, order = threading.Event(), []

    def work(connection):
        with hold(connection):
            holding.set()
            time.sleep(0.1)
            order.append("held")

    with ThreadPoolExecutor() as pool:
        pool.submit(store.run, work)
        assert holding.wait(60)
        store.run(wait)
        order.append("waited")
    assert order == ["held", "waited"]


def test_a_purge_removes_checkpoint_texts_that_have_no_record(store):
    append(store, entry(1), checkpoint(1))
    for number in (1, 2):
        change(store, lambda session, number=number: session.put_checkpoint_text(number, "text"))
    store.run(lambda connection: connection.purge())
    assert ask(store, lambda session: [session.checkpoint_text(1), session.checkpoint_text(2)]) == ["text", None]


def test_erasing_damaged_records_leaves_sound_ones(store):
    append(store, entry(1, "heron"))
    store.run(lambda connection: connection.erase_damaged_records_holding(["heron"]))
    assert ask(store, lambda session: list(session.records())) == [header("work"), entry(1, "heron")]


def test_a_ledger_of_replaced_records_is_not_cached(store):
    def late(session):
        change(store, lambda other: other.replace_records([header("work")]))
        session.put_ledger(1, b"heron", keep=1)
        return session.ledgers()

    append(store, entry(1))
    assert ask(store, late) == ask(store, lambda session: session.ledgers()) == []


def test_a_read_is_remembered_until_the_sessions_values_are_erased(store):
    store.note_read("work")
    assert (store.last_read("work"), store.last_read("other")) == (pytest.approx(time.time(), abs=60), 0)
    store.erase_values_of("work")
    assert store.last_read("work") == 0


def test_a_small_value_is_replaced_and_taken_once(store):
    store.put_value("request", "work", b"old")
    store.put_value("request", "work", b"\0\xffnew")
    assert store.value("view", "work") is store.value("request", "other") is None
    assert store.value("request", "work") == b"\0\xffnew"
    assert [store.take_value("request", "work") for _ in range(2)] == [b"\0\xffnew", None]
    store.put_call("../call", "work", b"log")
    assert [store.take_call(call) for call in ("other", "../call", "../call")] == [None, b"log", None]


@pytest.mark.parametrize(
    "erase", [lambda store: store.erase_values_of("one"), lambda store: store.erase_values_if(b"one".__eq__)]
)
def test_small_values_are_erased_by_session_or_by_content(store, erase):
    for name in ("one", "two"):
        store.put_value("request", name, name.encode())
        store.put_value("view", name, name.encode())
        store.put_call(f"call of {name}", name, name.encode())
    erase(store)
    for name, left in [("one", None), ("two", b"two")]:
        assert [store.value("request", name), store.value("view", name), store.take_call(f"call of {name}")] == [
            left
        ] * 3


def test_pins_keep_their_order_and_are_held_once(store):
    first, second, third = Pin("One."), Pin("Two.", "/project"), Pin("Two.", session="work")
    store.change_pins([first, second, first], [])
    store.change_pins([third, second], [first])
    assert store.pins() == [second, third]


def test_forgotten_texts_add_up(store):
    texts = [{"opening": "ab", "length": length, "salt": "00", "hash": "ff"} for length in (4, 5)]
    for text in texts:
        store.add_forgotten_texts([text])
    assert store.forgotten_texts() == texts
    store.remove_forgotten_texts(texts[:1])
    assert store.forgotten_texts() == texts[1:]


def test_forgotten_texts_that_are_added_at_once_are_all_kept(store):
    texts = [{"opening": "ab", "length": length, "salt": "00", "hash": "ff"} for length in range(4, 20)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda text: store.add_forgotten_texts([text]), texts))
    assert sorted(store.forgotten_texts(), key=lambda text: text["length"]) == texts


def test_a_session_keeps_all_in_the_store_that_it_is_given(store, own_store):
    session = Session("work", store=store)
    history = [user("The replica port is 6439."), *busywork(10)]
    assert session.compact(history, budget_tokens=3_000).status == "compacted"
    assert session.export() == history
    assert [hit.ref for hit in session.search("replica").hits] == ["po:1"]
    assert not own_store.exists()


@pytest.mark.parametrize("forget", [Session.forget, lambda session: session.forget_text("heron merger")])
def test_forget_erases_entries_and_small_values(store, forget):
    session = Session("work", store=store)
    session.compact([user("Plan the heron merger.")])
    store.put_value("request", "work", b'{"focus": "the heron merger"}')
    store.put_value("view", "work", b"encrypted")
    store.put_call("call", "work", b'["/projects/heron merger"]')
    store.put_value("request", "other", b"{}")
    forget(session)
    assert not session.search("heron").hits
    assert [store.value("request", "work"), store.value("view", "work"), store.take_call("call")] == [None] * 3
    assert store.value("request", "other") == b"{}"


def test_a_healed_record_replaces_its_entry_and_leaves_the_head(store):
    append(store, entry(1, "old"), entry(2))
    index(store, ["old", "text"])
    ask(store, lambda session: session.put_ledger(2, b"ledger", keep=2))
    append(store, entry(1, "new", healed="whole"))
    assert ask(store, lambda session: [record["block"]["text"] for record in session.entry_records([1])]) == ["new"]
    assert ask(store, lambda session: (session.info.head, session.info.searchable, session.ledgers())) == (2, 0, [])


def test_a_sound_store_tells_of_no_damage(store):
    append(store, entry(1), entry(2), checkpoint(1))
    assert ask(store, lambda session: session.damage(reread=True)) == ([], 0, False)
    assert store.damage() == []
    assert store.blob(BLOB) is None
