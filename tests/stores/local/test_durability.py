"""Kills, concurrent writers, full disks and damaged files."""

import json
import os
import stat
import subprocess
import sys
from contextlib import ExitStack

import pytest

from pageout import Session, StoreError
from pageout.stores.local import index
from support import writer
from support.histories import archived, assistant, busywork, filler, step, stored_bytes, user
from support.stdio import Server, ToolFailed

posix = pytest.mark.skipif(os.name == "nt", reason="needs fork, limits and file modes")
WRITER = [sys.executable, writer.__file__]


@posix
@pytest.mark.slow
def test_two_hundred_kills_lose_no_acknowledged_entry_and_duplicate_none(own_store):
    done = subprocess.run([*WRITER, "kill", "200"], capture_output=True, text=True, timeout=280)
    assert (done.returncode, done.stderr) == (0, "")
    acknowledged = {name: int(n) for name, n in map(str.split, done.stdout.splitlines())}
    assert len(acknowledged) >= 10
    stored = 0
    for name in (f"victim-{n}" for n in range(20)):
        history = Session(name).export()
        assert history == [writer.turn(n) for n in range(len(history))]
        assert len(history) > acknowledged.get(name, -1)
        assert all(Session(name).search(f"turn {n} ").hits for n in range(len(history))[-2:])
        stored += len(history)
    assert len(archived(own_store)) == stored


@pytest.mark.slow
def test_eight_processes_create_and_share_a_store_while_one_is_killed(own_store):
    rounds, pipes = 12, {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        writers = [stack.enter_context(subprocess.Popen([*WRITER, f"w{n}", str(rounds)], **pipes)) for n in range(8)]
        assert [process.stdout.readline() for process in writers] == ["ready\n"] * 8
        for process in writers:
            process.stdin.close()
        victim, *survivors = writers
        assert [victim.stdout.readline() for _ in range(3)] == ["0\n", "1\n", "2\n"]
        victim.kill()
        assert [process.wait(280) for process in survivors] == [0] * 7

    history = [writer.turn(n) for n in range(rounds)]
    assert all(Session(f"own-w{n}").export() == history for n in range(1, 8))
    assert Session("same history").export(head=f"po:{rounds}") == history
    assert {row.name: row.last for row in Session().sessions()}["same history"] == rounds
    notes = [record["block"]["completed"][0] for record in archived(own_store) if record["kind"] == "note"]
    assert len(notes) == len(set(notes))
    assert set(notes) >= {f"w{w} did {n}" for w in range(8) for n in range(rounds if w else 3)}
    assert len({checkpoint.id for checkpoint in Session("same notes").checkpoints()}) >= len(notes) - 1


@posix
def test_what_compact_stores_is_synced_to_disk_before_it_returns(work, own_store, monkeypatch):
    def state_of(target):
        """A file's size, or a folder's names: a new file is safe only once its folder is synced too."""
        status = os.stat(target)  # noqa: PTH116 (a descriptor or a path)
        if stat.S_ISDIR(status.st_mode):
            return status.st_ino, frozenset(os.listdir(target))  # noqa: PTH208
        return status.st_ino, status.st_size

    def recording_fsync(descriptor, fsync=os.fsync):
        fsync(descriptor)
        synced.add(state_of(descriptor))

    synced = set()
    monkeypatch.setattr(os, "fsync", recording_fsync)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "abcd" * 2_000}}
    history = [user([image]), *busywork(8)]
    for budget, status in ((50_000, "unchanged"), (3_000, "compacted")):
        assert work.compact(history, budget_tokens=budget).status == status
        for folder in (own_store / "transcripts", own_store / "blobs"):
            assert [path for path in (folder, *folder.rglob("*")) if state_of(path) not in synced] == []


def test_a_half_written_last_line_is_ignored_then_replaced(work, own_store):
    work.compact([user("One.")])
    archive = next(own_store.glob("transcripts/*.jsonl"))
    with archive.open("ab") as file:
        file.write(b'{"type":"entry","n":2,"parent":1,"block":"Tw')
    assert work.export() == [user("One.")]
    work.compact([user("One."), assistant("Two.")])
    assert work.export() == [user("One."), assistant("Two.")]
    assert all(json.loads(line) for line in archive.read_bytes().splitlines())


def delete(path):
    for file in path.parent.glob(path.name + "*"):
        file.unlink()


def overwrite_all(path):
    path.write_bytes(b"not a database" * 1_000)


def overwrite_pages(path):
    data = path.read_bytes()
    path.write_bytes(data[:8_192] + b"\xa5" * (len(data) - 8_192))


@pytest.mark.parametrize("damage", [delete, overwrite_all, overwrite_pages, lambda path: path.write_bytes(b"")])
def test_a_deleted_or_corrupt_index_is_rebuilt_and_changes_no_result(tmp_path, damage):
    history, more = (
        [user("Never use green."), *step("Bash", {"command": "probe"}, "the port is 6439"), *busywork(10)],
        busywork(8),
    )

    def run(home, between):
        session = Session("work", home=home)
        context = session.compact(history, budget_tokens=3_000).messages
        session.checkpoint_write(["Probed"], "Paint")
        session.search("port")
        index.close_idle()
        between(index.index_path(home))
        return (
            str(Session(home=home).search("port", scope="all")),
            session.compact(context + more, budget_tokens=3_000).messages,
            session.export(),
        )

    rebuilt = run(tmp_path / "damaged", damage)
    assert rebuilt == run(tmp_path / "intact", lambda _: None)
    assert "6439" in rebuilt[0]


@posix
def test_a_running_server_survives_the_deletion_of_its_index(server, own_store):
    server.compact([user("The port is 6439.")], session="work")
    delete(index.index_path(own_store))
    Session("work").compact([user("The port is 6439."), assistant("The host is heron.")])
    assert "heron" in server.text("transcript_search", query="host", session="work")


@pytest.mark.parametrize("where", ["format", "archive"])
def test_a_store_from_a_newer_version_is_refused_untouched(work, own_store, where):
    work.compact([user("One.")])
    index.close_idle()
    archive = next(own_store.glob("transcripts/*.jsonl"))
    if where == "format":
        (own_store / "format").write_text("2\n")
    else:
        archive.write_bytes(archive.read_bytes().replace(b'"version":1', b'"version":2'))
        delete(index.index_path(own_store))
    before = stored_bytes(own_store if where == "format" else archive.parent)
    with pytest.raises(StoreError, match=r"format 2.*Upgrade"):
        work.compact([user("One."), assistant("Two.")])
    assert stored_bytes(own_store if where == "format" else archive.parent) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_gives_a_clear_error_drops_nothing_and_recovers(server, own_store):
    import resource

    history = [user("Go."), *busywork(2)]
    server.compact(history, session="work")
    archive = next(own_store.glob("transcripts/*.jsonl"))
    before = archive.read_bytes()
    history += step("Bash", {"command": "dump"}, filler("huge", 20_000)) + busywork(5)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (500_000, resource.RLIM_INFINITY))
    with pytest.raises(ToolFailed, match=r"Nothing was dropped\. Free disk space"):
        server.compact(history, session="work", budget_tokens=3_000)
    assert archive.read_bytes() == before
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    assert server.compact(history, session="work", budget_tokens=3_000)["status"] == "compacted"
    assert Session("work").export() == history


def obey_file_modes():
    """Root ignores them unless it gives up that capability."""
    if os.geteuid() == 0:
        import ctypes

        drop_from_bounding_set, override_file_modes = 24, 1
        ctypes.CDLL(None).prctl(drop_from_bounding_set, override_file_modes, 0, 0, 0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs file modes and prctl")
def test_a_read_only_store_gives_a_clear_error_and_drops_nothing(work, own_store):
    work.compact([user("Go.")])
    index.close_idle()
    paths = [own_store, *own_store.rglob("*")]
    for path in paths:
        path.chmod(0o500)
    with (
        Server(own_store, preexec_fn=obey_file_modes) as server,
        pytest.raises(ToolFailed, match="make the folder writable"),
    ):
        server.compact([user("Go."), *busywork(10)], session="work", budget_tokens=3_000)
    for path in paths:
        path.chmod(0o700)
    assert work.export() == [user("Go.")]
