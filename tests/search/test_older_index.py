"""The index of another release holds other terms and ids."""

import sqlite3
from contextlib import closing

from pageout import Session
from pageout.stores.local import index
from support.histories import user


def test_an_older_releases_index_is_not_read_and_forgetting_deletes_it(work, own_store):
    work.compact([user("The walrus is asleep.")])
    Session("other").compact([user("The otter is awake.")])
    work.index_words()
    index.close_idle()
    older = index.index_path(own_store).rename(own_store / "index-1.sqlite")
    with closing(sqlite3.connect(older)) as db, db:
        db.execute("insert into words (words) values ('delete-all')")

    assert [hit.ref for hit in work.search("sleeping walruses", scope="all").hits] == ["po:1"]
    assert older.exists()
    Session("other").forget()
    assert not older.exists()
