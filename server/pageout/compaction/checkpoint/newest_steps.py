"""The newest calls and their results as lines of the story, for a checkpoint that has no messages after it."""

from pageout.compaction.checkpoint.events import Event
from pageout.compaction.checkpoint.story import Story
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger.uses import Use
from pageout.compaction.past import Past
from pageout.conversation.entry import Entry

_STEPS = 4
_MOST_CALLS = 24
_TARGET_CHARS = 300
_LEAST_USEFUL_CHARS = 120
_TOLD_AS_DIALOGUE = ("own tool", "todo", "plan", "ask")


def newest_uses(past: Past) -> tuple[list[Use], list[Use]]:
    """Those whose results the model has not read, and those of the few steps before. Newest last."""
    ledger = past.ledger
    turns = {turn["number"] for turn in ledger.dialogue.turns}
    unread, read = [], []
    for use in sorted(ledger.activity.uses.values(), key=lambda use: use["result"])[-_MOST_CALLS:]:
        if use["effect"] in _TOLD_AS_DIALOGUE or use["result"] in turns:
            continue
        if use["result"] > ledger.models_last_entry:
            unread.append(use)
        elif use["step"] > ledger.step - _STEPS and use["effect"] != "delegate":
            read.append(use)
    return unread, read


def tell_results(story: Story, past: Past, uses: list[Use], remark: str, reserve: int) -> None:
    """Small results stay whole, and the large ones share what is left."""
    allocator = story.allocator
    results = past.load(use["result"] for use in uses)
    by_size = sorted((use for use in uses if use["result"] in results), key=lambda use: use["result_chars"])
    for index, use in enumerate(by_size):
        room = (allocator.room - reserve) // (len(by_size) - index)
        event = _event(use, results[use["result"]], remark, room)
        if event:
            story.tell_whole(event, reserve)


def _event(use: Use, result: Entry, remark: str, chars: int) -> Event | None:
    facts = "; ".join(filter(None, [use["outcome"], remark]))
    label = f"Tool output of {one_line(use['tool'] + ' ' + use['target'], _TARGET_CHARS)}"
    if facts:
        label += f" ({facts})"
    chars -= len(label) + _LEAST_USEFUL_CHARS // 2
    text = result.text.strip() or "(empty)"
    if len(text) > chars:
        if chars < _LEAST_USEFUL_CHARS:
            return None
        text = excerpt(result, result.text, chars, len)
    return Event.whole(result.number, label, text, 0.0)
