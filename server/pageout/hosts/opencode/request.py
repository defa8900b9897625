"""The plugin's question before each request: what replaces the beginning of this history?"""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pageout import limits
from pageout.archive.forgotten import Forgotten
from pageout.compaction.sizes import LEAST_FREED
from pageout.conversation.entry import Message
from pageout.hosts import requests
from pageout.hosts.opencode import finding, sizing, skills, timing
from pageout.hosts.opencode.check import stamp_of
from pageout.hosts.opencode.conversation import conversation_in
from pageout.hosts.opencode.history import new_message
from pageout.hosts.opencode.parts import text_part
from pageout.hosts.opencode.product import Product
from pageout.hosts.opencode.version2 import SUMMARY_MARK
from pageout.hosts.opencode.view import NO_REPLACEMENT, PluginView, Replacement
from pageout.session import Session

if TYPE_CHECKING:
    from pageout.operations.compact import Compaction

_COMPACTED_THROUGH = "compacted through"
_LEAST_HANDOFF_CHARS = 4_000


def answer(product: Product, payload: Mapping[str, Any]) -> dict[str, Any]:
    """The reply to the plugin, which sends the whole history."""
    request = Request(product, payload)
    if payload.get("as_summary"):
        return request.as_summary()
    if payload.get("for_summary"):
        return request.for_summary()
    return request.for_model()


class Request:
    def __init__(self, product: Product, payload: Mapping[str, Any]) -> None:
        name, conversation = payload["session_id"], conversation_in(payload)
        history = conversation.history
        self._product = product
        self._payload = payload
        self._name = name
        self._conversation = conversation
        self._history = history
        self._session = Session(name, project=payload.get("cwd"), host=product.name)
        # Taken before the view is read, so that a change in between is seen at the next check.
        self._stamp = stamp_of(self._session.store, name)
        self._factor = sizing.factor_for(history)
        self._saved = PluginView(self._session, history)
        self._view = self._saved.load()
        replaced = len(self._view.messages)
        self._settings = timing.settings_for(self._session.settings, product, payload, self._sent(), replaced)
        self._session.settings = self._settings
        self._line: str | None = None

    def for_model(self) -> dict[str, Any]:
        if not self._history:
            return self._reply()
        if not self._view.covered and any(part["type"] == "compaction" for part in self._history[0]["parts"]):
            self._saved.put_in_front(self._handoff())
            self._take_new_view()
            self._line = f"The checkpoint is back after {self._product.title}'s summary."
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

    def as_summary(self) -> dict[str, Any]:
        """What OpenCode 2 stores in place of its own summary. It hands the metadata back with the message."""
        forgotten = Forgotten(self._session.store)
        summary = self._handoff()
        loaded = []
        for skill in skills.loaded_in(self._history):
            text = forgotten.remove_from(skill.text)
            loaded.append({"text": text, "call_ids": skill.call_ids})
            if text not in summary:
                summary += f"\n\n{text}"
        return {"result": {"summary": summary, "metadata": {SUMMARY_MARK: {"skills": loaded}}}}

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
        return timing.is_due(self._settings, self._payload, self._sent(), len(self._view.messages))

    def _compact(self, **options: Any) -> "Compaction":
        self._catch_up()
        result = self._session.compact(self._saved.history.messages, **options)
        if result.status == "compacted":
            self._take_new_view()
        return result

    def _handoff(self) -> str:
        self._catch_up()
        # About an eighth of what the context held, so that a small model has room left.
        held = max(map(sizing.reported, self._history), default=0)
        if not held:
            held = sizing.message_tokens(self._sent(), 0, self._factor)
        chars = min(limits.REPLY_CHARS, max(_LEAST_HANDOFF_CHARS, held // 2))
        return self._session.handoff(chars)

    def _catch_up(self) -> None:
        log = finding.log_of(self._product, self._name)
        if log:
            self._session = Session(self._name, project=log.project, host=log.host, store=self._session.store)
            self._session.settings = self._settings
            self._session.catch_up(log)

    def _take_new_view(self) -> None:
        self._stamp = stamp_of(self._session.store, self._name)
        self._view = self._saved.load()
        self._session.remember(_COMPACTED_THROUGH, self._history[self._view.covered - 1]["info"]["id"])

    def _reply(self) -> dict[str, Any]:
        reply: dict[str, Any] = {"view": {}, "line": None, "stamp": self._stamp}
        if self._line:
            reply["line"] = f"Pageout: {self._line}"
        if self._view is not NO_REPLACEMENT:
            covered, messages = self._view
            through = self._history[covered - 1]["info"]["id"]
            reply["view"] = {"through": through, "messages": self._conversation.for_host(messages, covered)}
        return reply
