"""What a session's records add up to: its `SessionInfo`, outlines and marks. Each store only says where they go."""

from abc import ABC, abstractmethod
from string import ascii_lowercase, ascii_uppercase

from pageout.archive.records import LINK_CHARS, Outline, SessionInfo
from pageout.files import utf8
from pageout.logs.log import TITLE_ROW
from pageout.stores.lines import Parsed
from pageout.wires.fields import plain_text

# The types of the marks that tell of damage.
UNREADABLE_ENTRY = "unreadable entry"
HEALED_RECORD = "healed record"

ENTRY_FIELDS = ("type", "n", "parent", "hash", "kind", "aside", "tool", "row", "body", "healed")
"""All that is used of an entry's record, except for the session's title."""

_TITLE_CHARS = 100
_TO_SMALL_LETTERS = str.maketrans(ascii_uppercase, ascii_lowercase)


class Deriver(ABC):
    """Takes one session's records in order, and keeps `info` up to date."""

    def __init__(self, info: SessionInfo) -> None:
        self.info = info

    @abstractmethod
    def has_entry(self, number: int) -> bool:
        """Whether an entry was put, or a stand-in for a lost one."""

    @abstractmethod
    def newest_call(self, link: str) -> tuple[int, str]:
        """The number and tool of the newest call whose hash starts so, or 0 and no name."""

    @abstractmethod
    def put_entry(self, number: int, outline: Outline, record: Parsed) -> None:
        """Add or replace an entry. One that is lost has an empty record."""

    @abstractmethod
    def put_checkpoint(self, record: Parsed) -> None:
        """Add or replace a checkpoint."""

    @abstractmethod
    def put_mark(self, kind: str, key: str, value: object) -> None:
        """Add or replace a mark."""

    @abstractmethod
    def unmark_skipped_numbers(self) -> None:
        """Remove the marks of unreadable entries that were never put."""

    def mark_unreadable(self, number: int) -> None:
        self.put_mark(UNREADABLE_ENTRY, str(number), number)

    def add(self, record: Parsed, is_first: bool) -> None:
        # Nearly all are entries, and `match` is slow. A damaged one comes as an empty record.
        if record.get("type") == "entry":
            self._add_entry(record)
            return
        info = self.info
        match record:
            case {"type": "session", "name": name}:
                info.name = name
                info.project = record.get("project")
                info.host = record.get("host", "")
                if not is_first:
                    self.put_mark(HEALED_RECORD, "session", True)
            case {"type": "pruned", "at": at, "tokens": tokens}:
                self.put_mark("state", "pruned", {"at": at, "tokens": tokens})
            case {"type": "head", "n": int(head)}:
                self._stand_in_for_lost(head)
                if "last" in record:
                    # A fork copies one branch, so the numbers that it skipped are no damage.
                    self.unmark_skipped_numbers()
                info.head = head
                info.last = max(info.last, record.get("last", 0))
            case {"type": "expired", "through": int(through)}:
                info.expired = info.last = through
            case {"type": "checkpoint", "number": number, "at": at, "hash": _}:
                self._stand_in_for_lost(at)
                self.put_checkpoint(record)
                if "healed" in record:
                    self.put_mark(HEALED_RECORD, f"checkpoint {number}", True)
            case {"type": "row" | "state" | "stand-in" as kind, "key": key, "value": value}:
                self.put_mark(kind, key, value)

    def _add_entry(self, entry: Parsed) -> None:
        info = self.info
        number, kind = entry["n"], entry["kind"]
        is_aside = "aside" in entry
        if entry["parent"] != info.head:
            self._stand_in_for_lost(entry["parent"])
        for skipped in range(info.last + 1, number):
            self.mark_unreadable(skipped)
        call, tool = 0, storable(entry.get("tool", ""))
        if kind == "result":
            call, tool = self.newest_call(entry["hash"][:LINK_CHARS])
        self.put_entry(number, Outline(entry["parent"], is_aside, entry["hash"], kind, tool, call), entry)
        info.last = max(info.last, number)
        if "healed" in entry:
            self.mark_unreadable(number)
        elif not is_aside:
            info.head = number
        if "row" in entry:
            self.put_mark("row", entry["row"], number)
        is_hosts_title = is_aside and entry.get("row") == TITLE_ROW
        if is_hosts_title or kind == "note" or (kind == "user" and not info.title):
            title = _title(entry.get("block", ""))
            if title:
                info.title = title

    def _stand_in_for_lost(self, number: int) -> None:
        """If a record names an entry that has none, give that an outline, so that its branch holds together."""
        info = self.info
        if number <= info.expired or self.has_entry(number):
            return
        is_newest = number > info.last
        parent = info.head if is_newest else number - 1
        for lost in range(min(info.last + 1, number), number + 1):
            self.put_entry(lost, Outline(parent, aside=False, hash="", kind="other", tool="", call=0), {})
            self.mark_unreadable(lost)
            parent = lost
        if is_newest:
            info.head = info.last = number


def _title(block: object) -> str:
    match plain_text(block) or block:
        case {"title": str(text)} | {"summary": str(text)} | {"state": str(text)} | str(text):
            title = " ".join(text[: 2 * _TITLE_CHARS].split())
            if len(title) > _TITLE_CHARS:
                title = title[: _TITLE_CHARS - 1] + "…"
            return storable(title)
    return ""


def tool_key(tool: str) -> str:
    """A name matches a tool, with or without its server's prefix, if the tool's key ends with the name's."""
    return "_" + storable(tool).translate(_TO_SMALL_LETTERS)


def is_of_tool(outline: Outline | None, tool: str) -> bool:
    return outline is not None and tool_key(outline.tool).endswith(tool_key(tool))


def storable(text: str) -> str:
    """Escape lone surrogates, which no database takes."""
    if text.isascii():
        return text
    return utf8(text).decode()
