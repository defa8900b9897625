"""What the agent is about to work on: the caller's focus, and the names in the newest words of the dialogue."""

import re

from pageout.compaction.past import Past
from pageout.heuristics.names import names_in
from pageout.heuristics.stop_words import STOP_WORDS

_DISCUSSED_TEXTS = 3
_SCANNED_CHARS = 4_000
_FOCUS_WORD = re.compile(r"[\w./-]{4,}")
_FOCUS_CHARS = 500


class Topics:
    def __init__(self, past: Past, focus: str) -> None:
        self.focus = set(_FOCUS_WORD.findall(focus.lower()[:_FOCUS_CHARS])) - STOP_WORDS
        self._discussion = _discussion(past)
        self.discussed_names = names_in(self._discussion)

    def is_in_focus(self, text: str) -> bool:
        return bool(self.focus) and any(map(text.lower().__contains__, self.focus))

    def is_discussed(self, path: str) -> bool:
        return path.rpartition("/")[2] in self._discussion


def _discussion(past: Past) -> str:
    dialogue = past.ledger.dialogue
    remarks = past.load(text["number"] for text in dialogue.texts[-_DISCUSSED_TEXTS:])
    texts = [entry.text[:_SCANNED_CHARS] for entry in remarks.values()]
    texts += [turn["text"] for turn in dialogue.turns[-1:]]
    return "\n".join([*texts, past.note.next_action, past.note.state])
