"""A session's view, in OpenCode's own messages."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from pageout.archive.forgotten import Forgotten
from pageout.archive.views import Views
from pageout.archive.views.recipe import Kept
from pageout.conversation.entry import Entry, Message
from pageout.hosts.opencode import skills
from pageout.hosts.opencode.history import PluginHistory
from pageout.session import Session
from pageout.wires.anthropic import ANTHROPIC

_TEXT_FIELDS = ("text", "input", "output", "error", "title", "metadata")


class Replacement(NamedTuple):
    covered: int
    """How many of the host's messages it replaces."""
    messages: list[Message]


NO_REPLACEMENT = Replacement(0, [])


class PluginView:
    def __init__(self, session: Session, stored: Sequence[Message]) -> None:
        self._session = session
        self._stored = stored

    @cached_property
    def history(self) -> PluginHistory:
        return PluginHistory(self._stored)

    def load(self) -> Replacement:
        """What the session's view puts in place of the first messages, without text that the user had forgotten."""
        if self._session.store.value("view", self._session.name) is None:
            return NO_REPLACEMENT
        view = next(self._views().matching(), None)
        if view is None:
            return NO_REPLACEMENT
        # OpenCode replaces whole messages, so the view takes in the rest of those that were there when it was made.
        covered, end = self.history.end_of_turn(view.entries_covered, view.seen)
        kept = view.kept + self._as_they_are(range(view.entries_covered, end))
        rebuilt = self.history.rebuilt(kept, covered)
        skills.keep_whole(rebuilt, self._stored[:covered])
        forgotten = Forgotten(self._session.store)
        messages = []
        for message in rebuilt:
            messages.append({**message, "parts": [_scrub(part, forgotten) for part in message["parts"]]})
        return Replacement(covered, messages)

    def put_in_front(self, text: str) -> None:
        """Make a view that is this text and then the whole history."""
        everything = self._as_they_are(range(len(self.history.entries)))
        self._views().save([Kept(Entry("user", "user", text), None), *everything], None, {})

    def _as_they_are(self, indexes: range) -> list[Kept]:
        return [Kept(self.history.entries[index], index) for index in indexes]

    def _views(self) -> Views:
        return Views(self._session.store, self._session.name, self.history.messages, ANTHROPIC)


def _scrub(holder: Message, forgotten: Forgotten) -> Message:
    """A part, or a tool part's state. Its structure and its media stay."""
    texts = {field: forgotten.remove_within(holder[field]) for field in _TEXT_FIELDS if field in holder}
    if "state" in holder:
        texts["state"] = _scrub(holder["state"], forgotten)
    return holder | texts
