import sqlite3
from contextlib import closing

import pytest

from pageout import Session
from pageout.stores.local.index import index_path
from support.histories import assistant, checkpoint_of, filler, size, step, user


@pytest.mark.slow
def test_after_ten_thousand_steps_the_context_and_the_ledger_are_flat_and_the_first_rule_is_there(own_store):
    """benchmarks/ times the same soak and follows its memory."""

    def ledger_bytes():
        with closing(sqlite3.connect(index_path(own_store))) as db:
            return db.execute("select max(length(ledger)) from ledgers").fetchone()[0]

    session, context, ledgers = Session("soak"), [user("Never touch the billing tables.")], []
    for n in range(10_000):
        edit = {"file_path": f"/app/module_{n % 900}.py", "old_string": f"value_{n}", "new_string": f"value_{n + 1}"}
        context += step("Edit", edit, "Edited.") if n % 2 else step("Bash", {"command": f"check {n}"}, filler(n, 6))
        context += [assistant(f"Part {n} is done."), user(f"Thanks. On to part {n + 1}.")] if n % 4 == 3 else []
        if n % 50 == 49:
            result = session.compact(context, budget_tokens=3_000)
            context = result.messages
            assert result.status == "compacted"
            assert size(context) <= 3_000
            assert "Never touch the billing tables." in checkpoint_of(context)
            ledgers.append(ledger_bytes())
    assert max(ledgers[140:]) <= 1.1 * max(ledgers[:140])
    assert session.read("po:3").text == filler(0, 6)
