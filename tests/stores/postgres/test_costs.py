"""What calls cost, in round trips, commits and pages read."""

import pytest

from pageout import Session
from pageout.settings import load_settings
from pageout.stores import open_tenants
from pageout.stores.postgres import pool
from support.histories import busywork, step, user
from support.postgres import query


def transactions(url):
    """How many have written so far."""
    return int(query(url, "select pg_snapshot_xmax(pg_current_snapshot())::text")[0][0])


@pytest.mark.parametrize("sends_full_history", [False, True])
def test_a_turn_takes_two_round_trips_and_one_commit(url, history, statements, sends_full_history):
    compacted = Session("work").compact(history, budget_tokens=4_000).messages
    messages = history if sends_full_history else compacted
    commits = []
    for turn in range(3):
        messages = [*messages, *step("Bash", {"command": "date"}, f"turn {turn}")]
        statements.clear()
        before = transactions(url)
        assert Session("work").compact(messages).status == "unchanged"
        assert len(statements) == 2
        commits.append(transactions(url) - before)
    # Autovacuum may commit too.
    assert min(commits) == 1


def test_a_turn_after_another_workers_takes_no_more(worker, history, statements):
    workers = [worker(), worker()]
    for turn in range(6):
        history += step("Bash", {"command": "date"}, f"turn {turn}")
        statements.clear()
        Session("work", store=workers[turn % 2]).compact(history)
    assert len(statements) == 2


@pytest.mark.parametrize("is_archived", [False, True])
def test_a_compaction_takes_no_round_trip_for_each_entry(worker, statements, is_archived):
    history = [user("Go."), *busywork(300, lines=10)]
    if is_archived:
        Session("work", store=worker()).compact(history)
    statements.clear()
    assert Session("work", store=worker()).compact(history, budget_tokens=8_000).status == "compacted"
    assert len(statements) < 25


def test_admitting_a_request_takes_one_round_trip(url, statements):
    open_tenants(load_settings()).admit("acme", 1)
    assert len(statements) == 1


def test_a_search_reads_no_other_tenants_chunks(url, history, statements):
    def chunks_read():
        statements.clear()
        assert Session("work", tenant="t0").search("value", scope="all").hits
        read = 0
        with pool.Pool(url, 1).connect() as db:
            for sql, values in statements:
                if "from pageout.chunks" in sql:
                    plan = db.execute(f"explain (analyze, format json) {sql}", values).fetchone()[0][0]["Plan"]
                    read += rows_from_index(plan)
        return read

    def rows_from_index(plan):
        if plan.get("Index Name") == "chunks_by_term":
            return plan["Actual Rows"]
        return sum(map(rows_from_index, plan.get("Plans", [])))

    Session("work", tenant="t0").compact(history)
    alone = chunks_read()
    for number in range(1, 10):
        Session("work", tenant=f"t{number}").compact(history)
        Session("work", tenant=f"t{number}").index_words()
    assert chunks_read() == alone > 0
