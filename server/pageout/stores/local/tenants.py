"""The local `Tenants`: a folder for each tenant, and one SQLite file of tokens and limits."""

import hashlib
import os
import re
import sqlite3
import threading
import time
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any

from filelock import FileLock

from pageout import files
from pageout.protocols import Admission, Limits, Token
from pageout.stores.local import folder, index
from pageout.stores.local.store import LocalStore
from pageout.stores.tenant_names import checked_tenant

_BUSY_SECONDS = 5
_READABLE_CHARS = 32
_HASH_CHARS = 32
_COUNTED_FOLDERS = ("transcripts", "blobs", "views", "requests")
# A tenant's folder is measured again once this many times the length of the last measuring has passed.
_MEASURING_PAUSE_FACTOR = 50
_SCHEMA = """
create table if not exists tokens (hash text unique, tenant text, confined integer, label text, created integer);
create table if not exists tenants (name text primary key, requests_per_minute integer, quota_bytes integer);
"""


class LocalTenants:
    """Each process counts its own requests."""

    def __init__(self, home: Path) -> None:
        self._home = home
        self._file = folder.tenants_folder(home) / "tenants.sqlite"
        self._lock = threading.Lock()
        self._db: sqlite3.Connection | None = None
        self._requests: dict[str, tuple[int, int]] = {}
        """By tenant: the minute, and the requests in it."""
        self._measured: dict[str, tuple[float, int]] = {}
        """By tenant: when to measure again, and the bytes."""

    def store(self, tenant: str) -> LocalStore:
        return LocalStore(self._folder_of(tenant), tenant)

    def _folder_of(self, tenant: str) -> Path:
        """Inside the store whatever the name, and distinct where a disk ignores case or accents."""
        digest = hashlib.sha256(checked_tenant(tenant).encode()).hexdigest()[:_HASH_CHARS]
        readable = re.sub(r"[^a-z0-9]+", "-", tenant.lower())[:_READABLE_CHARS]
        return self._file.with_name(f"{readable}-{digest}".lstrip("-"))

    def admit_token(self, hash: str, minute: int) -> Admission | None:
        for tenant, confined in self._ask("select tenant, confined from tokens where hash = ?", [hash]):
            return self._admit(tenant, minute, bool(confined))
        return None

    def admit(self, tenant: str, minute: int) -> Admission:
        if tenant not in self._requests:
            self._add_tenant(tenant)
        return self._admit(tenant, minute, confined=False)

    def _admit(self, tenant: str, minute: int, confined: bool) -> Admission:
        return Admission(tenant, confined, self.limits(tenant), self._recent_bytes(tenant), self._count(tenant, minute))

    def _count(self, tenant: str, minute: int) -> int:
        with self._lock:
            counted_minute, requests = self._requests.get(tenant, (minute, 0))
            if minute > counted_minute:
                counted_minute, requests = minute, 0
            self._requests[tenant] = (counted_minute, requests + 1)
        return requests + 1

    def _recent_bytes(self, tenant: str) -> int:
        started = time.monotonic()
        due, used = self._measured.get(tenant, (started, 0))
        if started < due:
            return used
        used = self.used_bytes(tenant)
        took = time.monotonic() - started
        self._measured[tenant] = (started + took * _MEASURING_PAUSE_FACTOR, used)
        return used

    def add_token(self, token: Token) -> None:
        self._add_tenant(token.tenant)
        self._ask("insert into tokens values (?, ?, ?, ?, ?)", astuple(token))

    def _add_tenant(self, tenant: str) -> None:
        self._ask("insert or ignore into tenants (name) values (?)", [checked_tenant(tenant)])

    def tokens(self) -> list[Token]:
        if not self._file.exists():
            return []
        rows = self._ask("select * from tokens order by created, rowid")
        return [Token(hash, tenant, bool(confined), label, created) for hash, tenant, confined, label, created in rows]

    def revoke_token(self, hash: str) -> bool:
        return bool(self._ask("delete from tokens where hash = ? returning 1", [hash]))

    def limits(self, tenant: str) -> Limits:
        sql = "select requests_per_minute, quota_bytes from tenants where name = ?"
        checked_tenant(tenant)
        if self._db or self._file.exists():
            for row in self._ask(sql, [tenant]):
                return Limits(*row)
        return Limits()

    def set_limits(self, tenant: str, limits: Limits) -> None:
        self._ask("insert or replace into tenants values (?, ?, ?)", [checked_tenant(tenant), *astuple(limits)])

    def used_bytes(self, tenant: str) -> int:
        home = self._folder_of(tenant)
        with folder.explaining_faults(home):
            return sum(folder.bytes_under(home / name) for name in _COUNTED_FOLDERS)

    def names(self) -> list[str]:
        names = set()
        with folder.explaining_faults(self._home):
            for path in self._file.parent.glob(f"*/{folder.tenant_name_path(self._home).name}"):
                names.add(path.read_text("utf-8"))
        if self._file.exists():
            names.update(name for (name,) in self._ask("select name from tenants"))
        return sorted(names)

    def check(self) -> None:
        self._ask("select 1 from tokens limit 1")
        with folder.explaining_faults(self._home):
            folder.prepare(self._home)
            if not os.access(self._file.parent, os.W_OK):
                raise PermissionError(f"{self._file.parent} cannot be written")

    def close(self) -> None:
        with self._lock:
            if self._db:
                self._db.close()
            self._db = None
        index.close_idle()

    def _ask(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        with folder.explaining_faults(self._home, sqlite3.Error), self._lock:
            if self._db is None:
                self._db = self._open()
            return self._db.execute(sql, values).fetchall()

    def _open(self) -> sqlite3.Connection:
        files.make_folder(self._file.parent)
        with FileLock(self._file.with_suffix(".lock"), mode=0o600):
            # Closing any descriptor of a file drops the locks that SQLite holds on it in this process.
            if not self._file.exists():
                os.close(files.private_opener(str(self._file), os.O_CREAT | os.O_WRONLY))
            db = sqlite3.connect(self._file, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
            try:
                db.executescript(_SCHEMA)
            except sqlite3.Error:
                db.close()
                raise
            return db
