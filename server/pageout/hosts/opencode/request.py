"""The plugin's question before each request: what replaces the beginning of this history?"""

from typing import TYPE_CHECKING, Any

from pageout import limits
from pageout.conversation.entry import Message
from pageout.hosts import requests
from pageout.hosts.opencode import finding, sizing
from pageout.hosts.opencode.history import is_reminder, new_message, text_part
from pageout.hosts.opencode.view import NO_REPLACEMENT, PluginView, Replacement
from pageout.hosts.sizing import LEAST_FREED
from pageout.session import Session

if TYPE_CHECKING:
    from pageout.operations.compact import Compaction

_COMPACTED_THROUGH = "compacted through"
_LEAST_HANDOFF_CHARS = 4_000


class Request:
    def __init__(self, name: str, history: list[Message]) -> None:
        self._name = name
        self._history = history
        self._session = Session(name, host="opencode")
        self._settings, self._factor = self._session.settings, sizing.factor_for(history)
        self._saved = PluginView(self._session, history)
        self._view = self._saved.load()
        self._line: str | None = None

    def for_model(self) -> dict[str, Any]:
        if not self._view.covered and any(part["type"] == "compaction" for part in self._history[0]["parts"]):
            self._saved.put_in_front(self._handoff())
            self._take_new_view()
            self._line = "The checkpoint is back after OpenCode's summary."
        options = requests.take(self._session)
        budget = max(1, round(self._settings.budget_tokens / self._factor))
        if options is not None:
            self._line = self._compact(trigger_tokens=0, **options).line
        elif self._lost_its_view():
            self._session.remember(_COMPACTED_THROUGH, None)
            self._line = self._compact(trigger_tokens=0, budget_tokens=budget).line
        elif self._is_due():
            result = self._compact(trigger_tokens=budget, budget_tokens=budget, least_freed=LEAST_FREED)
            if result.status == "compacted":
                self._line = result.line
        return self._reply()

    def for_summary(self) -> dict[str, Any]:
        """OpenCode's summariser gets the older part of the stored history, which may be many times its context."""
        if not self._view.covered and self._last_compacted():
            handoff = new_message({**self._history[0]["info"], "role": "user"}, 0, [text_part(self._handoff())])
            self._view = Replacement(len(self._history), [handoff])
        return self._reply()

    def _sent(self) -> list[Message]:
        return [*self._view.messages, *self._history[self._view.covered :]]

    def _lost_its_view(self) -> bool:
        """`pageout forget` removes a view. Unlike after an undo, what was compacted away must not come back."""
        if self._view.covered:
            return False
        through = self._last_compacted()
        return any(message["info"]["id"] == through for message in self._history)

    def _last_compacted(self) -> str | None:
        """The id of the last message that a view replaced. None in a forgotten session, which must stay forgotten."""
        through: str | None = self._session.recall(_COMPACTED_THROUGH)
        if through and any(info.name == self._name and not info.expired for info in self._session.sessions()):
            return through
        return None

    def _is_due(self) -> bool:
        if not self._settings.auto_compact or self._view.covered == len(self._history):
            return False
        size = sizing.message_tokens(self._sent(), len(self._view.messages), self._factor)
        return size >= self._settings.trigger_tokens

    def _compact(self, **options: Any) -> "Compaction":
        self._catch_up()
        result = self._session.compact(self._saved.history.messages, **options)
        if result.status == "compacted":
            self._take_new_view()
        return result

    def _handoff(self) -> str:
        self._catch_up()
        # About an eighth of what the context held, so that a small model has room left.
        chars = min(limits.REPLY_CHARS, max(_LEAST_HANDOFF_CHARS, max(map(sizing.reported, self._history)) // 2))
        return self._session.handoff(chars)

    def _catch_up(self) -> None:
        log = finding.log_of(self._name)
        if log:
            self._session = Session(self._name, project=log.project, host="opencode", store=self._session.store)
            self._session.catch_up(log)

    def _take_new_view(self) -> None:
        self._view = self._saved.load()
        self._session.remember(_COMPACTED_THROUGH, self._history[self._view.covered - 1]["info"]["id"])

    def _reply(self) -> dict[str, Any]:
        line = f"Pageout: {self._line}" if self._line else None
        if self._view is NO_REPLACEMENT:
            return {"view": {}, "line": line}
        through = self._history[self._view.covered - 1]["info"]["id"]
        return {"view": {"through": through, "messages": self._with_reminders()}, "line": line}

    def _with_reminders(self) -> list[Message]:
        """The view's messages, with the reminders that OpenCode added to the last request that it replaces."""
        messages = list(self._view.messages)
        covered = self._history[: self._view.covered]
        asked = _last_user_message(covered)
        target = _last_user_message(messages)
        if asked is None or target is None:
            return messages
        reminders = [text_part(part["text"]) for part in covered[asked]["parts"] if is_reminder(part)]
        messages[target] = {**messages[target], "parts": messages[target]["parts"] + reminders}
        return messages


def _last_user_message(messages: list[Message]) -> int | None:
    for index in reversed(range(len(messages))):
        if messages[index]["info"]["role"] == "user":
            return index
    return None
