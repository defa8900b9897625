"""What applies throughout: pinned rules, the host's standing instructions, and the summariser's narratives."""

from collections.abc import Collection

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.renderer import quoted
from pageout.compaction.checkpoint.sections import Section, StoryShare
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger.importance import Turn
from pageout.compaction.past import Past
from pageout.conversation.entry import Entry
from pageout.conversation.refs import CHECKPOINT_OPENING

_UNVERIFIED = "Unverified: it looks like an earlier checkpoint, but is not in this store, so its refs may be wrong."
_OPENING_CHARS = 160
_LEAST_USEFUL_SHARE = 0.005


def add_pins(allocator: Allocator, past: Past) -> bool:
    """Whether the user's pins fit."""
    fits = all(allocator.put(Section.PINS, index, f"-{quoted(rule)}") for index, rule in enumerate(past.pins))
    lines = [(index, f"-{quoted(rule)}") for index, rule in enumerate(past.note.rules)]
    allocator.fill(Section.MODEL_RULES, reversed(lines))
    return fits


def add_briefings_of_request(
    allocator: Allocator, past: Past, shown: Collection[int], since: int, reserve: int
) -> None:
    """Skills that were loaded for the request, whole."""
    reserve = max(reserve, allocator.reserve_after(StoryShare.LEAD_UP))
    briefings = _briefings(past, shown)
    if since and not past.host_repeats_briefings:
        loaded = past.load(briefing["number"] for briefing in briefings if briefing["number"] > since)
        for number in sorted(loaded, reverse=True):
            _put(allocator, number, loaded[number].text, reserve)
    # A checkpoint that this store does not know proves nothing, but may be all that is left of the user's rules.
    unknown = [one["number"] for one in briefings if one["text"].lstrip().startswith(CHECKPOINT_OPENING)]
    for entry in past.load(unknown[-1:]).values():
        _put_excerpt(allocator, Section.BRIEFINGS, entry, f"[po:{entry.number}] {_UNVERIFIED}", reserve)


def add_other_briefings(allocator: Allocator, past: Past, shown: Collection[int]) -> None:
    if past.briefings_follow:
        return
    reserve = allocator.reserve_after(Section.BRIEFINGS.share)
    for briefing in reversed(_briefings(past, shown)):
        number = briefing["number"]
        if not allocator.has(Section.BRIEFINGS, number) and not _put(allocator, number, briefing["text"], reserve):
            _put(allocator, number, one_line(briefing["text"], _OPENING_CHARS), reserve)


def add_narratives(allocator: Allocator, past: Past) -> None:
    """They take their whole share, so that the rest of the plan does not depend on their length."""
    if not past.expects_narrative and not past.narratives:
        return
    reserve = allocator.reserve_after(Section.NARRATIVE.share)
    for entry in reversed(past.narratives):
        label = f"[po:{entry.block['first']}-{entry.block['last']}]"
        _put_excerpt(allocator, Section.NARRATIVE, entry, label, reserve)
    allocator.room = min(allocator.room, reserve)


def _briefings(past: Past, shown: Collection[int]) -> list[Turn]:
    return [briefing for briefing in past.ledger.dialogue.briefings if briefing["number"] not in shown]


def _put(allocator: Allocator, number: int, text: str, reserve: int) -> bool:
    return allocator.put(Section.BRIEFINGS, number, f"[po:{number}]{quoted(text)}", reserve, number)


def _put_excerpt(allocator: Allocator, section: Section, entry: Entry, label: str, reserve: int) -> None:
    if allocator.put(section, entry.number, label + quoted(entry.text), reserve, entry.number):
        return
    room = allocator.room - reserve - allocator.heading_size(section) - 2 * allocator.measure(label + quoted("\n\n "))
    if room > allocator.total * _LEAST_USEFUL_SHARE:
        text = excerpt(entry, entry.text, room, allocator.measure)
        allocator.put(section, entry.number, label + quoted(text), reserve, entry.number)
