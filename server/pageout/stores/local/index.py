"""The SQLite index: its schema and connections. Everything in it can be derived from the archives."""

import atexit
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from pageout import files

_BUSY_SECONDS = 60
_SCHEMA = """
create table if not exists sessions (
    id integer primary key autoincrement, stem text unique, name text, project text, host text, title text,
    file text, indexed integer, head integer, last integer, expired integer, worded integer);
create table if not exists entries (
    session integer, n integer, parent integer, aside integer, hash text, kind text, tool text, call integer,
    body text, offset integer, length integer, primary key (session, n)) without rowid;
create index if not exists by_hash on entries (session, hash);
create index if not exists by_body on entries (session, body) where body is not null;
create index if not exists jumps on entries (session, n, parent, aside) where parent != n - 1 or aside;
create table if not exists marks (
    session integer, type text, key text, value text, primary key (session, type, key)) without rowid;
create index if not exists by_stand_in on marks (key) where type = 'stand-in';
create table if not exists checkpoints (
    session integer, number integer, at integer, hash text, offset integer, length integer,
    primary key (session, number)) without rowid;
create index if not exists by_checkpoint on checkpoints (session, hash, number);
create table if not exists changes (
    session integer, file text, n integer, path text, primary key (session, file, n)) without rowid;
create table if not exists ledgers (session integer, n integer, ledger blob, primary key (session, n));
create virtual table if not exists words using fts5 (
    text, content='', detail=none, columnsize=0, tokenize='ascii');
"""
SESSION_TABLES = ("entries", "marks", "checkpoints", "changes", "ledgers")

# Idle connections, by process and path, each with the identity of the file that it has open.
_idle: dict[tuple[int, Path], list[tuple[int, sqlite3.Connection]]] = {}
_MOST_STORES = 8


def index_path(home: Path) -> Path:
    # Releases with different schemas can share a store, each with its own index. Raise the number when the schema,
    # the terms or the ids of chunks change.
    return home / "index-3.sqlite"


@contextmanager
def connection(home: Path) -> Iterator[sqlite3.Connection]:
    path = index_path(home)
    identity, db = _take(path)
    try:
        yield db
    except sqlite3.Error:
        db.close()
        raise
    except BaseException:
        _put_back(path, identity, db)
        raise
    else:
        _put_back(path, identity, db)


def _put_back(path: Path, identity: int, db: sqlite3.Connection) -> None:
    if files.open_files_are_locked():
        # An idle connection would keep every other process from replacing a damaged index.
        db.close()
        return
    if len(_idle) > _MOST_STORES:
        close_idle()
    _idle.setdefault((os.getpid(), path), []).append((identity, db))


def _take(path: Path) -> tuple[int, sqlite3.Connection]:
    try:
        identity, db = _idle[os.getpid(), path].pop()
    except LookupError:
        return _open(path)
    if path.exists() and path.stat().st_ino == identity:
        return identity, db
    db.close()
    return _take(path)


def _open(path: Path) -> tuple[int, sqlite3.Connection]:
    # Switching a new file to WAL fails at once, without waiting, when another process does the same.
    with _creation_lock(path):
        if not path.exists():
            _remove(path)
            os.close(files.private_opener(str(path), os.O_CREAT | os.O_WRONLY))
        db = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            db.executescript("pragma synchronous = normal; pragma journal_size_limit = 8388608;")
            has_schema = db.execute("pragma user_version").fetchone()[0]
            if not has_schema:
                db.executescript(f"pragma journal_mode = wal; begin; {_SCHEMA} pragma user_version = 1; commit;")
        except sqlite3.Error:
            db.close()
            raise
        return path.stat().st_ino, db


def _creation_lock(path: Path) -> FileLock:
    return FileLock(path.with_suffix(".lock"), mode=0o600)


def _remove(path: Path) -> None:
    for suffix in ("", "-wal", "-shm"):
        files.when_not_in_use(partial(Path(f"{path}{suffix}").unlink, missing_ok=True))


def is_damage(error: sqlite3.Error) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or "no such table" in str(error)


def discard(home: Path) -> None:
    close_idle()
    with _creation_lock(index_path(home)):
        _remove(index_path(home))


@atexit.register
def close_idle() -> None:
    for key in [key for key in list(_idle) if key[0] == os.getpid()]:
        connections = _idle.pop(key, [])
        while connections:
            connections.pop()[1].close()


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("begin immediate")
    with db:
        yield
