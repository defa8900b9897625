"""The local `Connection`: what is asked of all sessions together."""

import os
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path

from pageout import progress
from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.protocols import Store
from pageout.stores.local import folder
from pageout.stores.local.archive_file import ArchiveFile
from pageout.stores.local.chunk_index import LocalChunkIndex
from pageout.stores.local.index import transaction
from pageout.stores.local.indexing import indexed_sessions
from pageout.stores.local.session import LocalSession

# A younger half-written file may belong to a writer that is still at work.
_ABANDONED_SECONDS = 60


class LocalConnection:
    def __init__(self, store: Store, home: Path, db: sqlite3.Connection) -> None:
        self.store = store
        self._home = home
        self._db = db

    def session(self, name: str) -> LocalSession:
        return LocalSession(self._home, self._db, name)

    def sessions(self) -> list[SessionInfo]:
        """Any archive that the index does not cover is indexed first."""
        indexed = indexed_sessions(self._db)
        archives = self._archives()
        for stem in indexed.keys() | archives.keys():
            is_covered = stem in indexed and stem in archives and indexed[stem].size == archives[stem].st_size
            if not is_covered:
                self._index_again(stem, indexed)
            if stem in indexed and stem in archives:
                indexed[stem].updated = archives[stem].st_mtime
        return sorted(indexed.values(), key=lambda info: info.updated, reverse=True)

    def _archives(self) -> dict[str, os.stat_result]:
        archives = {}
        with os.scandir(folder.archives_folder(self._home)) as found:
            for file in found:
                if file.name.endswith(".jsonl"):
                    archives[file.name.removesuffix(".jsonl")] = file.stat()
        return archives

    def _index_again(self, stem: str, indexed: dict[str, SessionInfo]) -> None:
        progress.report("Rebuilding the index")
        name = indexed.pop(stem).name if stem in indexed else self._name_in_archive(stem)
        if not name:
            return
        info = self.session(name).info
        if info.size:
            indexed[stem] = info

    def _name_in_archive(self, stem: str) -> str | None:
        """The name of the session that this file belongs to. None for a stray file, such as a copy."""
        if not folder.is_stem(stem):
            return None
        for _, _, parsed in ArchiveFile(folder.archive_path(self._home, stem)).lines():
            if parsed.get("type") == "session" and folder.is_name_of(parsed["name"], stem):
                return str(parsed["name"])
        return folder.name_for_stem(stem)

    def sessions_with_stand_in(self, key: str) -> list[str]:
        sql = (
            "select name from marks indexed by by_stand_in join sessions on id = session"
            " where type = 'stand-in' and key = ? order by id desc"
        )
        return [name for (name,) in self._db.execute(sql, [key])]

    def chunk_index(self, sessions: Sequence[SessionInfo], kinds: Sequence[Kind], tool: str | None) -> LocalChunkIndex:
        return LocalChunkIndex(self._db, sessions, kinds, tool)

    def remove_unused_blobs(self, names: set[str]) -> None:
        if not names:
            return
        started = time.time()
        unused = set(names)
        for info in self.sessions():
            session = self.session(info.name)
            with session.writing():
                unused -= session.blob_names()
        for name in unused:
            path = folder.blob_path(self._home, name)
            # A writer touches a blob that it is about to name.
            if path.exists() and path.stat().st_mtime <= started:
                path.unlink()

    def purge(self) -> None:
        """Deleted rows linger in free pages, in the log and in full-text segments, so all three are rewritten."""
        with transaction(self._db):
            self._db.execute("insert into words (words) values ('delete-all')")
            self._db.execute("update sessions set worded = 0")
        self._db.execute("vacuum")
        self._empty_the_log()
        for leftover in folder.archives_folder(self._home).rglob("*.partial"):
            if leftover.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                leftover.unlink(missing_ok=True)

    def size(self) -> int:
        self._empty_the_log()
        return sum(path.stat().st_size for path in self._home.rglob("*") if path.is_file())

    def _empty_the_log(self) -> None:
        self._db.execute("pragma wal_checkpoint(truncate)")
