"""The local `Connection`: what is asked of all sessions together."""

import os
import sqlite3
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from pageout import progress
from pageout.archive.records import SessionInfo
from pageout.conversation.entry import Kind
from pageout.errors import StoreError
from pageout.protocols import Store
from pageout.stores.local import erasure, folder
from pageout.stores.local.archive_file import ArchiveFile
from pageout.stores.local.chunk_index import LocalChunkIndex, merge_segments
from pageout.stores.local.index import index_path, transaction
from pageout.stores.local.indexing import indexed_sessions
from pageout.stores.local.session import LocalSession

_LOG_ATTEMPTS = 5
_LOG_PAUSE_SECONDS = 0.2


class LocalConnection:
    def __init__(self, store: Store, home: Path, db: sqlite3.Connection) -> None:
        self.store = store
        self._home = home
        self._db = db

    def session(self, name: str, will_write: bool = False) -> LocalSession:
        return LocalSession(self._home, self._db, name)

    def sessions(self) -> list[SessionInfo]:
        """Any archive that the index does not cover is indexed first."""
        indexed = indexed_sessions(self._db)
        archives = self._archives()
        # Oldest first, so that a rebuilt index has the newest sessions under the highest ids.
        by_age = sorted(archives, key=lambda stem: archives[stem].st_mtime)
        for stem in [*(indexed.keys() - archives.keys()), *by_age]:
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
        archive = ArchiveFile(folder.archive_path(self._home, stem))
        name = indexed.pop(stem).name if stem in indexed else archive.session_name()
        if not name:
            return
        info = self.session(name).info
        if info.size:
            indexed[stem] = info

    def sessions_with_stand_in(self, key: str) -> list[str]:
        sql = (
            "select name from marks indexed by by_stand_in join sessions on id = session"
            " where type = 'stand-in' and key = ? order by id desc"
        )
        return [name for (name,) in self._db.execute(sql, [key])]

    def chunk_index(self, sessions: Sequence[SessionInfo], kinds: Sequence[Kind], tool: str | None) -> LocalChunkIndex:
        return LocalChunkIndex(self._db, sessions, kinds, tool)

    def speed_up_search(self) -> None:
        merge_segments(self._db)

    def erasing(self) -> AbstractContextManager[bool]:
        return erasure.erasing(self._home)

    def wait_for_writers(self) -> None:
        erasure.wait_for_writers(self._home)

    def erase_damaged_records_holding(self, texts: Sequence[str]) -> None:
        erasure.blank_damaged_lines(self._home, texts)

    def remove_unused_blobs(self) -> None:
        erasure.remove_unused_blobs(self._home)

    def purge(self) -> None:
        """Deleted rows linger in free pages, in the log and in full-text segments, so all three are rewritten."""
        # Opening a session drops the rows of an archive that a killed eraser had replaced.
        for info in self.sessions():
            self.session(info.name)
        erasure.remove_unrecorded_checkpoints(self._home)
        erasure.remove_half_written_files(self._home)
        self._remove_other_indexes()
        with transaction(self._db):
            self._db.execute("insert into words (words) values ('delete-all')")
            self._db.execute("update sessions set worded = 0")
        self._db.execute("vacuum")
        if not self._empty_the_log():
            raise StoreError("Another process keeps the index open, so it still holds removed text. Run this again.")

    def _remove_other_indexes(self) -> None:
        """Those of other releases, which build them again."""
        for path in self._home.glob("index-*.sqlite*"):
            if not path.name.startswith(index_path(self._home).name):
                path.unlink(missing_ok=True)

    def size(self) -> int:
        self._empty_the_log()
        return folder.bytes_under(self._home)

    def _empty_the_log(self) -> bool:
        """SQLite waits for readers and writers, but not for another process that is emptying the log."""
        for _ in range(_LOG_ATTEMPTS):
            is_busy, _, _ = self._db.execute("pragma wal_checkpoint(truncate)").fetchone()
            if not is_busy:
                return True
            time.sleep(_LOG_PAUSE_SECONDS)
        return False
