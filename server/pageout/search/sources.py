"""Tell what was said from what was read, and both from copies."""

from pageout.archive.chunks import Source
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Kind
from pageout.conversation.refs import CHECKPOINT_OPENING
from pageout.heuristics.actions import Action, action_of, own_tool
from pageout.heuristics.answers import holds_users_words
from pageout.heuristics.authorship import replaces_history

DIALOGUE: tuple[Kind, ...] = ("user", "assistant")
_SHORT_CHARS = 600
# A longer turn is mostly pasted.
_MOST_PROSE_CHARS = 30_000
_OPENING_CHARS = 400
_UNKNOWN_ACTION = Action("lookup", "")


class Sources:
    """Sorts entries that are read in order. It keeps what each call does, for the call's result."""

    def __init__(self, transcript: Transcript) -> None:
        self._transcript = transcript
        self._actions: dict[int, Action] = {}
        self._calls: dict[str, Entry] = {}
        self.files_shown: set[int] = set()
        """The results in which a host's own tool shows a file."""

    def of(self, entry: Entry) -> list[tuple[Kind, Source]]:
        """Each kind under which an entry is found, with its source. Pageout's own calls and replies have none."""
        if entry.kind == "call":
            self._calls[entry.call_id] = entry
            effect = self.action_of(entry).effect
            if effect == "own tool":
                return []
            return [("call", _source(entry, is_prose=effect in ("plan", "ask")))]
        if entry.kind == "result":
            return self._of_result(entry)
        if is_copy(entry):
            return [(entry.kind, Source.COPY)]
        return [(entry.kind, _source(entry, is_prose=entry.kind in (*DIALOGUE, "note")))]

    def action_of(self, call: Entry) -> Action:
        if call.number not in self._actions:
            self._actions[call.number] = action_of(call)
        return self._actions[call.number]

    def _of_result(self, result: Entry) -> list[tuple[Kind, Source]]:
        tool, call = self._call_of(result)
        if own_tool(tool):
            return []
        if holds_users_words(tool, result):
            return [("result", _source(result, is_prose=False)), ("user", _source(result, is_prose=True))]
        action = self._action_at(call)
        if action.effect == "read" and not action.shell:
            self.files_shown.add(result.number)
        return [("result", _source(result, is_prose=action.effect == "delegate"))]

    def _call_of(self, result: Entry) -> tuple[str, int]:
        """Its tool and its number. The store is asked only about a call that was not read here."""
        call = self._calls.pop(result.call_id, None)
        if call:
            return call.tool, call.number
        outline = self._transcript.stored.outline(result.number)
        if outline is None:
            return "", 0
        return outline.tool, outline.call

    def _action_at(self, number: int) -> Action:
        if number not in self._actions:
            for call in self._transcript.entries([number]).values():
                self.action_of(call)
        return self._actions.get(number, _UNKNOWN_ACTION)


def is_copy(entry: Entry) -> bool:
    """Whether it is a summary or a checkpoint."""
    if entry.kind in ("assistant", "call", "result"):
        return False
    return entry.kind == "narrative" or replaces_history(entry) or CHECKPOINT_OPENING in entry.text[:_OPENING_CHARS]


def _source(entry: Entry, is_prose: bool) -> Source:
    if is_prose and len(entry.text) <= _MOST_PROSE_CHARS:
        return Source.SAID
    if len(entry.text) <= _SHORT_CHARS:
        return Source.SHORT
    return Source.LONG
