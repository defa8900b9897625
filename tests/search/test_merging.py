"""Each large write leaves a segment in the full-text table, and every search reads them all."""

import json
import sqlite3
from contextlib import closing

from pageout import Session
from pageout.stores.local import index
from support.histories import assistant, user
from support.real_hosts import Sandbox

SESSIONS = 20


def long_chat(number):
    return [turn(f"Step {n} of walrus{number}.") for n in range(120) for turn in (user, assistant)]


def segments(store):
    with closing(sqlite3.connect(index.index_path(store))) as db:
        return db.execute("select count(distinct segid) from words_idx").fetchone()[0]


def test_an_import_of_many_sessions_leaves_one_segment(tmp_path):
    box = Sandbox(tmp_path / "box")
    names = [f"chat{number}.json" for number in range(SESSIONS)]
    for number, name in enumerate(names):
        (box.project / name).write_text(json.dumps(long_chat(number)))
    box.pageout("import", *names)
    assert segments(box.store) == 1
    assert "po:chat3:240" in box.pageout("search", "Step 119 of walrus3", "--all").stdout


def test_so_does_a_search_that_has_to_index_them(own_store):
    for number in range(SESSIONS):
        Session(f"chat{number}").compact(long_chat(number))
    assert Session().search("walrus3", scope="all").hits[0].session == "chat3"
    assert segments(own_store) == 1
