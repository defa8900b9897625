"""What every wire format does: messages to entries, and back."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pageout import limits
from pageout.conversation.entry import Entry, Message
from pageout.conversation.ties import NO_TIES, Ties
from pageout.errors import BadInput
from pageout.protocols import Wire
from pageout.wires.content import without_cache_marks
from pageout.wires.detection import UNDECIDED as UNDECIDED
from pageout.wires.detection import formats_shown
from pageout.wires.media import embedded_images

ROLES = ("user", "assistant", "system", "developer", "tool", "function")
# In the other roles, `name` is a tool's or a prompt's.
_SPEAKING_ROLES = ("user", "assistant")

BlockReader = Callable[[str, list[Any]], list[Any]]
"""Takes the role and blocks of each message in turn, and adds to a block what earlier ones say about it."""


class BaseWire(Wire):
    """The parts of a `Wire` that the formats share. A format adds `name`, `blocks`, `describe` and `join`."""

    name: str
    binds_reasoning = False

    @abstractmethod
    def blocks(self, message: Message) -> tuple[str, Message | None, list[Any]]:
        """A message's role, its own fields (None for a bare item) and its blocks."""

    @abstractmethod
    def describe(self, role: str, block: Any) -> Entry:
        """What a block says: its kind, text and call. `entry` adds where it came from."""

    @abstractmethod
    def join(self, entries: Iterable[Entry]) -> list[Message]:
        """Messages from entries of any format."""

    def entry(self, role: str, block: Any, head: Message | None, opens: bool) -> Entry:
        entry = self.describe(role, block)
        entry.format, entry.block, entry.head, entry.opens = self.name, block, head, opens
        if head and role in _SPEAKING_ROLES and isinstance(head.get("name"), str):
            entry.speaker = head["name"]
        if isinstance(block, dict):
            entry.still_running = block.get("status") == "running"
            if entry.kind == "other" and "tool_use_id" in block:
                entry.needs_server_call = True
        if len(entry.text) > limits.ENTRY_CHARS:
            raise BadInput(f"a block holds more than {limits.ENTRY_CHARS:,} characters; split it or save it to a file")
        return entry

    def claims(self, message: Message) -> bool:
        return all(name == self.name for name in formats_shown(message))

    def split(self, messages: Sequence[Message]) -> list[Entry]:
        entries: list[Entry] = []
        split_next = self.splitter()
        for index, message in enumerate(messages):
            try:
                entries += split_next(message)
            except BadInput as error:
                raise BadInput(f"messages[{index}] is not valid {self.name}: {str(error).rstrip('.')}.") from None
        return entries

    def splitter(self) -> Callable[[Message], list[Entry]]:
        return partial(self._split_message, self.block_reader())

    def block_reader(self) -> BlockReader | None:
        """A new reader, in a format whose blocks cannot all be understood alone."""
        return None

    def reads_messages_alone(self) -> bool:
        return self.block_reader() is None

    def _split_message(self, read: BlockReader | None, message: Message) -> list[Entry]:
        role, head, blocks = self.blocks(message)
        if role not in ROLES:
            raise BadInput("`role` must be user, assistant, system, developer or tool")
        if read:
            blocks = read(role, blocks)
        entries: list[Entry] = []
        # An empty message still needs an entry, to be joined again.
        for block in blocks or [None]:
            entries.append(self.entry(role, block, head, not entries))
        return entries

    def images(self, entry: Entry) -> list[tuple[str, str]]:
        return embedded_images(entry.block)

    def for_other_formats(self, entry: Entry) -> Entry:
        return entry

    def can_shorten(self, entry: Entry) -> bool:
        return True

    def alone(self, entry: Entry) -> Entry:
        if not entry.head:
            return replace(entry, opens=True)
        return replace(entry, head={"role": entry.role}, opens=True)

    def without_cache_mark(self, entry: Entry) -> Entry:
        block = without_cache_marks(entry.block)
        if block == entry.block:
            return entry
        if entry.shortened or not self.owns(entry):
            return replace(entry, block=block)
        # The text of a block that Pageout does not know holds all its strings, those of a mark too.
        return replace(entry, block=block, text=self.describe(entry.role, block).text)

    def ties(self, entry: Entry) -> Ties:
        if entry.needs_server_call:
            return Ties(ends=entry.call_id)
        return NO_TIES

    def outside_run(self, entry: Entry) -> Entry | None:
        if entry.needs_server_call or entry.kind not in ("call", "result"):
            return None
        return entry

    def after_edit(self, entry: Entry) -> Entry:
        return entry

    def as_first_call(self, call: Entry, turn: Sequence[Entry]) -> Entry:
        return call

    def owns(self, entry: Entry) -> bool:
        """Whether an entry's block is valid in this format as it stands."""
        if entry.format == self.name:
            return True
        return entry.format == UNDECIDED and self.takes_as_is(entry)

    def takes_as_is(self, entry: Entry) -> bool:
        """Whether an entry from a history of no particular format is valid in this one."""
        return entry.kind != "other"

    def head(self, entry: Entry) -> Message:
        """The fields, other than the content, of the message that an entry opens."""
        if self.owns(entry) and entry.head:
            return entry.head
        return {"role": entry.role}
