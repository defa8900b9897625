"""Make or upgrade the schema `pageout`. `migrations/N.sql` leads to version N, and never changes once released."""

from pathlib import Path
from typing import Any

import psycopg

from pageout.errors import NewerFormat, StoreError

VERSION = 1
_MIGRATIONS = Path(__file__).with_name("migrations")
_OLDEST_SERVER = 14
_VERSIONS_PER_MAJOR = 10_000
_MIGRATION_LOCK = int.from_bytes(b"pageout")


def migrate(db: psycopg.Connection[Any], where: str) -> None:
    """Safe when several processes do it at once. It needs no superuser and no extension."""
    if _version(db, where) == VERSION:
        return
    _check_server(db, where)
    # Taken before the transaction begins, which then sees the tables that another process has made meanwhile.
    db.execute("select pg_advisory_lock(%s)", [_MIGRATION_LOCK])
    with db.transaction():
        _make_table_of_version(db)
        for version in range(_version(db, where) + 1, VERSION + 1):
            db.execute(_MIGRATIONS.joinpath(f"{version}.sql").read_bytes())
            db.execute("insert into pageout.versions values (%s)", [version])
    db.execute("select pg_advisory_unlock(%s)", [_MIGRATION_LOCK])


def _version(db: psycopg.Connection[Any], where: str) -> int:
    if not _value(db, "select to_regclass('pageout.versions')"):
        return 0
    version: int = _value(db, "select coalesce(max(version), 0) from pageout.versions")
    if version > VERSION:
        raise NewerFormat(
            f"The store at {where} has schema version {version}, and this Pageout knows up to {VERSION}. "
            "Nothing was changed. Upgrade Pageout."
        )
    return version


def _make_table_of_version(db: psycopg.Connection[Any]) -> None:
    # A role that was given the schema may lack the right to make one, which even `if not exists` asks for.
    if not _value(db, "select to_regnamespace('pageout')"):
        db.execute("create schema pageout")
    db.execute("create table if not exists pageout.versions (version integer primary key)")


def _check_server(db: psycopg.Connection[Any], where: str) -> None:
    major = db.info.server_version // _VERSIONS_PER_MAJOR
    if major < _OLDEST_SERVER:
        raise StoreError(f"The store at {where} is PostgreSQL {major}. Pageout needs {_OLDEST_SERVER} or later.")
    encoding = db.info.parameter_status("server_encoding")
    if encoding != "UTF8":
        raise StoreError(f"The database at {where} has the encoding {encoding}. Make one with `createdb -E UTF8`.")


def _value(db: psycopg.Connection[Any], sql: str) -> Any:
    return db.execute(sql).fetchall()[0][0]
