"""After `forget` and `gc`, no row holds what was removed, and other tenants have all they had."""

from pathlib import Path

import pytest

from pageout import Session
from pageout.archive.records import Pin
from pageout.archive.transcript import ErasedMeanwhile
from support.histories import busywork, step, user
from support.postgres import query

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "QUJD" * 2_000}}
HISTORY = [
    user([{"type": "text", "text": "Never name the zanzibar merger."}, IMAGE]),
    *step("Write", {"file_path": "zanzibar.md", "content": "zanzibar"}, "Done."),
    *busywork(10),
]
ERASERS = {
    "session": Session.forget,
    "text": lambda session: session.forget_text("zanzibar"),
    "gc": lambda session: session.collect_garbage(days=0),
}


def fill(tenant):
    session = Session("work", tenant=tenant)
    session.compact(HISTORY, budget_tokens=4_000)
    session.checkpoint_write(["zanzibar"], "Go on.", title="zanzibar")
    assert session.search("zanzibar").hits
    return session


def tables_holding(url, text):
    """The planner's statistics count as one."""
    query(url, "analyze pageout.sessions, pageout.records, pageout.chunks, pageout.changes, pageout.list_items")
    tables = [
        name for (name,) in query(url, "select 'pageout.' || tablename from pg_tables where schemaname = 'pageout'")
    ]
    sql = "select 1 from {} as row where strpos(row::text, %s) > 0 or strpos(row::text, %s) > 0"
    return [name for name in [*tables, "pg_stats"] if query(url, sql.format(name), [text, text.encode().hex()])]


@pytest.mark.parametrize("eraser", ERASERS)
def test_no_row_holds_what_was_removed(url, eraser):
    session = fill("acme")
    if eraser != "gc":
        session.change_pins([Pin("Avoid zanzibar.", session="work")])
    holders = tables_holding(url, "zanzibar")
    assert len(holders) >= 5
    assert "pg_stats" not in holders
    ERASERS[eraser](session)
    assert tables_holding(url, "zanzibar") == []
    assert bool(query(url, "select 1 from pageout.blobs")) == (eraser == "text")


@pytest.mark.parametrize("eraser", ERASERS)
def test_other_tenants_keep_all(url, eraser):
    def state(session):
        return session.export(), session.checkpoint_read(), str(session.search("zanzibar")), session.store_bytes()

    others = [fill("other"), fill(None)]
    before = list(map(state, others))
    ERASERS[eraser](fill("acme"))
    assert list(map(state, others)) == before


@pytest.mark.parametrize("eraser", ERASERS)
def test_the_count_of_bytes_stays_exact(url, eraser):
    session = fill("acme")
    for _ in range(2):
        parts = ["select octet_length(line) from pageout.records"]
        parts += [
            f"select length(content) from pageout.{name}" for name in ("blobs", "checkpoint_texts", "small_values")
        ]
        assert session.store_bytes() == sum(size for (size,) in query(url, " union all ".join(parts)))
        ERASERS[eraser](session)


def test_a_damaged_row_loses_the_text_too(url):
    session = fill("acme")
    query(url, "update pageout.records set line = line || 'x' where entry = 1")
    session.forget_text("Never name")
    assert tables_holding(url, "Never name") == []


@pytest.mark.parametrize(
    "read", [lambda one: one.records(), lambda one: one.entry_records([1]), lambda one: one.jumps()]
)
def test_a_reader_does_not_take_an_erasure_for_the_end_of_the_records(worker, read):
    def read_late(connection):
        stored = connection.session("work")
        Session("work").forget_text("zanzibar")
        return list(read(stored))

    fill(None)
    with pytest.raises(ErasedMeanwhile):
        worker().run(read_late)


def test_gc_removes_the_least_used_until_the_tenant_fits(url):
    for name in ("read", "old", "new"):
        Session(name).compact([user("Go."), *busywork(10)])
    session = Session("read")
    session.read("po:1")
    limit = int(session.store_bytes() * 0.8)
    assert session.collect_garbage(max_bytes=limit) == ["old"]
    assert session.store_bytes() <= limit


def test_the_statement_in_the_docs_removes_a_forgotten_sessions_name(url):
    page = (Path(__file__).parents[3] / "docs" / "postgresql.md").read_text("utf-8")
    session = Session("billing", tenant="acme")
    session.compact(HISTORY)
    session.forget()
    assert tables_holding(url, "billing")
    query(url, page.partition("```sql")[2].partition("```")[0])
    assert tables_holding(url, "billing") == []
    assert session.store_bytes() == 0
