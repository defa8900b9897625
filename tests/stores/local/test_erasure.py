"""`forget` and `gc` under kills, and beside writers."""

import os
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from pageout import Session, StoreError
from pageout.stores.local import index
from pageout.stores.local.session import LocalSession
from support import eraser
from support.histories import stored_bytes, user


@pytest.mark.skipif(os.name == "nt", reason="needs fork")
@pytest.mark.slow
def test_two_hundred_kills_leave_everything_or_after_a_second_run_nothing(tmp_path):
    command = [sys.executable, "-m", "support.eraser", tmp_path, "67", "67", "66"]
    done = subprocess.run(command, cwd=Path(eraser.__file__).parents[1], capture_output=True, text=True, timeout=280)
    assert (done.returncode, done.stderr) == (0, "")
    outcomes = done.stdout.splitlines()
    assert len(outcomes) == 200
    assert set(outcomes) == {f"{kind} {is_whole}" for kind in eraser.ERASURES for is_whole in (True, False)}


def test_a_blob_goes_even_if_the_clock_was_set_back(work, own_store):
    work.compact([user([eraser.picture(eraser.PICTURE)])])
    (blob,) = (own_store / "blobs").iterdir()
    os.utime(blob, (time.time() + 3600,) * 2)
    work.forget()
    assert not blob.exists()


@pytest.mark.parametrize("erase", [Session.forget, lambda session: session.forget_text("quagga")])
def test_an_erasure_waits_for_a_session_that_is_being_started(work, own_store, monkeypatch, erase):
    picture = eraser.picture(eraser.PICTURE)
    work.compact([user([picture])])
    about_to_append = threading.Event()

    def slow_append(session, records, append=LocalSession.append):
        about_to_append.set()
        time.sleep(0.3)
        append(session, records)

    monkeypatch.setattr(LocalSession, "append", slow_append)
    with ThreadPoolExecutor() as pool:
        writer = pool.submit(Session("new").compact, [user([picture, {"type": "text", "text": "A quagga."}])])
        about_to_append.wait()
        erase(work)
        writer.result()
    assert Session("new").export()[0]["content"][0] == picture
    assert (b"quagga" in stored_bytes(own_store)) == (erase is Session.forget)


def test_a_reader_that_holds_the_old_index_makes_it_an_error_and_a_second_run_finishes(work, own_store, monkeypatch):
    monkeypatch.setattr(index, "_BUSY_SECONDS", 0.01)
    work.compact([user("A quagga.")])
    with closing(sqlite3.connect(index.index_path(own_store), isolation_level=None)) as reader:
        reader.executescript("begin")
        reader.execute("select * from sessions").fetchall()
        with pytest.raises(StoreError, match="Run this again"):
            work.forget()
    work.collect_garbage(days=1)
    assert b"quagga" not in stored_bytes(own_store)
