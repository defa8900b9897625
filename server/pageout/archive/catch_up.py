"""Archive the part of a host's log that is new."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import NamedTuple

from pageout import progress
from pageout.archive import checkpoints, row_keys
from pageout.archive.draft import Draft
from pageout.archive.expiry import was_forgotten
from pageout.archive.fingerprints import fingerprint, fingerprint_once
from pageout.archive.forks import inherit
from pageout.archive.lost_stand_ins import learn_lost_stand_ins
from pageout.archive.provenance import Found, find_checkpoint
from pageout.archive.records import MarkRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.kept_out import keeping_out
from pageout.logs.log import START, TITLE_ROW, Cursor, Log, Row

_UNSUMMARISED = "unsummarised-compactions"
# Larger batches import faster, and take more memory.
_BATCH_CHARS = 4_000_000
_BATCH_ROWS = 2_000
_ROWS_READ_AHEAD, _BYTES_READ_AHEAD = 100, 200_000
_MOST_ROWS_KNOWN = 20_000
FOLLOWS_LOG = "follows log"


OnCommit = Callable[[Draft], None]
"""Gets each batch of entries once it is stored."""


class CaughtUp(NamedTuple):
    added: int
    unreadable: int


def catch_up(transcript: Transcript, log: Log, on_commit: OnCommit | None = None) -> CaughtUp:
    """Archive a log's new rows. They are known by key, so an interrupted run is simply repeated."""
    with transcript.writing():
        cursor_key = f"{row_keys.CURSOR_PREFIX}{log.path}"
        saved = transcript.state(cursor_key)
        cursor = Cursor(**saved) if saved else Cursor()
        cursor_before = asdict(cursor)
        last_before = transcript.info.last
        reads_from_start = not saved or not log.is_truth or log.is_rewritten
        if reads_from_start and was_forgotten(transcript) and transcript.forgotten.version:
            _mark_forgotten_rows_under_new_keys(transcript, log)
        intake = _Intake(transcript, log, on_commit)
        for row in _read_ahead(log, cursor):
            intake.take(row)
        intake.take_title()
        draft = intake.draft
        if vars(cursor) != cursor_before and (transcript.exists or draft.last):
            draft.set_state(cursor_key, vars(cursor))
        if log.is_truth and draft.last and not follows_log(transcript):
            draft.set_state(FOLLOWS_LOG, True)
        intake.commit()
    return CaughtUp(draft.last - last_before, cursor.unreadable)


def _read_ahead(log: Log, cursor: Cursor) -> Iterator[Row]:
    """The log's rows. The processor is faster at one job for a while than at two by turns."""
    held: list[Row] = []
    start = cursor.offset
    for row in log.rows(cursor):
        held.append(row)
        if len(held) >= _ROWS_READ_AHEAD or cursor.offset - start > _BYTES_READ_AHEAD:
            yield from held
            held, start = [], cursor.offset
    yield from held


def follows_log(transcript: Transcript) -> bool:
    """Whether a host's log, rather than the messages that are passed in, decides what the session holds."""
    return bool(transcript.state(FOLLOWS_LOG))


def unsummarised_compactions(transcript: Transcript) -> list[int]:
    """The entries after which the host compacted without logging a summary."""
    return list(transcript.state(_UNSUMMARISED) or ())


def _mark_forgotten_rows_under_new_keys(transcript: Transcript, log: Log) -> None:
    """A key that is a hash changes when text in or before its row is forgotten. The row must still not be read."""
    with keeping_out(None):
        old_keys = [row.key for row in log.rows(Cursor())]
    marks = []
    for old_key, row in zip(old_keys, log.rows(Cursor()), strict=False):
        if transcript.head_after_row(old_key) == 0 and transcript.head_after_row(row.key) is None:
            marks.append(MarkRecord(type="row", key=row.key, value=0))
    transcript.append(marks)


class _Intake:
    def __init__(self, transcript: Transcript, log: Log, on_commit: OnCommit | None) -> None:
        self.transcript = transcript
        self.log = log
        self.draft = Draft(transcript)
        self._heads: dict[str, int] = {}
        """The head after each recent row, among them all that are not committed yet."""
        self._committed_rows = 0
        self._knows_every_row = not transcript.exists
        self._on_commit = on_commit
        self._expected: list[str] = []
        """The hashes of what a compaction put after its checkpoint, the next one last."""
        self._was_forgotten = was_forgotten(transcript)

    def take(self, row: Row) -> None:
        if row.is_compaction:
            self._note_compaction(row.after or START)
            return
        if self._was_read(row.key):
            return
        if row.after is not None:
            self._rewind(row.after)
        for place, entry in enumerate(row.entries, 1 - len(row.entries)):
            # Every entry has a key, so that a kill in the middle of a row repeats none of it. The last has the row's.
            key = row.key
            if key and place:
                key = f"{row.key} #{place}"
                if self._was_read(key):
                    continue
            if not self._is_from_compaction(entry) and not self._may_retell_forgotten(entry):
                self._add(entry, key)
        if row.key and row.key not in self._heads:
            self._heads[row.key] = self.draft.head
            self.draft.add_record(MarkRecord(type="row", key=row.key, value=self.draft.head))
        chars = self.draft.chars + self.transcript.packer.unsaved_chars
        if chars > _BATCH_CHARS or len(self._heads) - self._committed_rows > _BATCH_ROWS:
            self._flush()

    def _note_compaction(self, key: str) -> None:
        self._flush()
        head = self._head_after(key)
        known = unsummarised_compactions(self.transcript)
        if head and head not in known:
            self.draft.set_state(_UNSUMMARISED, [*known, head])

    def take_title(self) -> None:
        """Call it after the rows: a conversation with no entries is not stored."""
        title = self.log.title()
        if title and self.draft.head and not self._was_forgotten and not self._was_read(TITLE_ROW):
            self.draft.add(title, aside=True, row=TITLE_ROW)

    def _add(self, entry: Entry, key: str) -> None:
        number = self._archived_under_lost_key(entry, key)
        if number:
            self.draft.head = number
            self.draft.add_record(MarkRecord(type="row", key=key, value=number))
        else:
            number = self.draft.add(entry, row=key, hash_=fingerprint_once(entry))
        self._heads[key] = number

    def _archived_under_lost_key(self, entry: Entry, key: str) -> int:
        """`forget --text` and some hosts change keys that are hashes, so their rows are known by their entries."""
        keys_change = self.transcript.forgotten.version or (self.log.is_rewritten and not self._knows_every_row)
        if not keys_change or not row_keys.is_hash(key):
            return 0
        for number, _ in self.transcript.stored.entries_hashed(fingerprint(entry)):
            if self.transcript.is_in_a_history(number) and self.transcript.parent_of(number) == self.draft.head:
                return number
        return 0

    def _may_retell_forgotten(self, entry: Entry) -> bool:
        """The host's summaries and Pageout's old checkpoints are made of what was forgotten, and are host text."""
        return self._was_forgotten and (entry.kind == "context" or checkpoints.looks_like_one(entry))

    def commit(self) -> None:
        self.draft.commit()
        if self._on_commit:
            self._on_commit(self.draft)

    def _flush(self) -> None:
        self.commit()
        self.draft = Draft(self.transcript)
        if len(self._heads) > _MOST_ROWS_KNOWN:
            self._heads = {}
            self._knows_every_row = False
        self._committed_rows = len(self._heads)
        progress.report("Reading the host's log")

    def _rewind(self, key: str) -> None:
        head = 0 if key == START else self._head_after(key)
        if head is None:
            return
        if head <= self.transcript.info.expired:
            head = 0
        self.draft.head = head

    def _was_read(self, key: str) -> bool:
        return bool(key) and self._head_after(key) is not None

    def _head_after(self, key: str) -> int | None:
        if self._knows_every_row or key in self._heads:
            return self._heads.get(key)
        return self.transcript.head_after_row(key)

    def _is_from_compaction(self, entry: Entry) -> bool:
        """Hosts log what a compaction put back: the checkpoint and the shortened results."""
        if checkpoints.looks_like_one(entry):
            found = find_checkpoint(self.transcript, [entry])
            if found:
                self._go_on_from(found)
                return True
        if self._expected and self._expected[-1] == fingerprint(entry):
            self._expected.pop()
            return True
        # A session that this reading began has had nothing shortened.
        if self._knows_every_row or "po:" not in entry.text:
            return False
        learn_lost_stand_ins(self.transcript, [entry])
        return bool(self.transcript.original_of(fingerprint(entry)))

    def _go_on_from(self, found: Found) -> None:
        is_own = found.owner is self.transcript
        is_fork = not is_own and not self.draft.head
        if is_fork:
            self._flush()
            self._knows_every_row = False
            inherit(self.transcript, found.owner, found.record["at"], found.record)
            self.draft = Draft(self.transcript)
        has_kept_steps_without_ids = not self.log.is_truth or (is_fork and self.log.is_rewritten)
        if not has_kept_steps_without_ids:
            return
        if is_own:
            self.draft.head = found.record["at"]
        self._expected = [hash_ for hash_, *_ in reversed(found.record.get("layout", []))]
