import os
import random
import time

import pytest

from pageout import BadInput, Session
from support.eraser import picture
from support.histories import busywork, user

MEGABYTE = 2**20


def add(store, name, days_ago, content="Hello.", steps=1):
    add_history(store, name, days_ago, [user(content), *busywork(steps)])


def add_history(store, name, days_ago, history):
    Session(name).compact(history, trigger_tokens=10**7)
    then = time.time() - days_ago * 86_400
    os.utime(next(store.glob(f"transcripts/{name}-*.jsonl")), (then, then))


def megabyte_picture(seed):
    return [picture(random.Random(seed).randbytes(MEGABYTE // 2).hex())]


@pytest.mark.parametrize("dry_run", [True, False])
def test_one_large_old_session_goes_and_no_small_one(own_store, dry_run):
    add(own_store, "tiny", 100)
    add(own_store, "screenshots", 90, megabyte_picture(1) + megabyte_picture(2))
    for number in range(6):
        add(own_store, f"recent{number}", number, steps=10)
    assert Session().collect_garbage(max_bytes=MEGABYTE, dry_run=dry_run) == ["screenshots"]
    assert (Session().store_bytes() > MEGABYTE) == dry_run


def test_a_shared_blob_is_freed_only_with_its_last_session(own_store):
    for name, days_ago, seed in [("first", 9, 1), ("second", 8, 1), ("third", 7, 2)]:
        add(own_store, name, days_ago, megabyte_picture(seed))
    assert Session().collect_garbage(max_bytes=int(1.5 * MEGABYTE)) == ["first", "second"]


def test_no_more_equal_sessions_go_than_the_limit_needs(own_store):
    # One history for all, since `busywork` grows as its numbers gain digits.
    history = [user("Hello."), *busywork(40)]
    for number in range(12):
        add_history(own_store, f"s{number}", 50 - number, history)
        Session(f"s{number}").index_words()
    size = Session().store_bytes()
    removed = Session().collect_garbage(max_bytes=size // 2)
    assert removed == [f"s{number}" for number in range(len(removed))]
    assert size // 2 - size // 12 < Session().store_bytes() <= size // 2


USES = {
    "read": lambda: Session("used").read("po:1"),
    "read from another": lambda: Session("other").read("po:used:1"),
    "search": lambda: Session("used").search("nothing like it"),
    "hit of a wide search": lambda: Session().search("heron", scope="all"),
    "checkpoint_read": lambda: Session("used").checkpoint_read(),
    "export": lambda: Session("used").export(),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("limit", [{"days": 30}, {"max_bytes": int(1.5 * MEGABYTE)}], ids=["age", "size"])
def test_reading_or_searching_a_session_is_use(own_store, use, limit):
    add(own_store, "used", 90, [{"type": "text", "text": "A heron."}, *megabyte_picture(1)])
    add(own_store, "unused", 40, megabyte_picture(2))
    USES[use]()
    assert Session().collect_garbage(**limit) == ["unused"]


@pytest.mark.parametrize("limit", [{}, {"days": -1}, {"days": "3"}, {"max_bytes": float("nan")}, {"days": False}])
def test_a_limit_that_makes_no_sense_removes_nothing(own_store, limit):
    add(own_store, "old", 90)
    with pytest.raises(BadInput, match=r"days|max_bytes"):
        Session().collect_garbage(**limit)
    assert Session("old").export()
