"""Recognise what a history shares with the archive, and draft the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from pageout import progress
from pageout.archive import alterations, foreign_refs
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.other_redaction import entry_like, is_excerpt_like
from pageout.archive.provenance import TRANSPARENT, Found, makers_of
from pageout.archive.records import LINK_CHARS, Layout, MarkRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry

_ENTRIES_PER_REPORT = 256
_KEPT_AS_ASIDES = (*TRANSPARENT, "sealed", "context")
_TEXT_KINDS = ("user", "context")
_MOST_PLACES_TO_RESUME = 8


def shared_part(transcript: Transcript, entries: Sequence[Entry], found: Found | None) -> tuple[int, int]:
    """Number the entries that are archived. Gives where the new ones start, and their parent."""
    return _Matcher(transcript, entries).match(found)


def follow(draft: Draft, entries: Sequence[Entry], found: Found | None) -> None:
    """Number `entries`, which are the truth: where they leave the archive, a branch starts."""
    matcher = _Matcher(draft.transcript, entries)
    start, draft.head = matcher.match(found)
    for mask, original in matcher.masks.items():
        draft.add_record(MarkRecord(type="stand-in", key=mask, value=original))
    if draft.head != draft.transcript.info.head:
        start += alterations.keep_last_request(draft, entries[start:])
    checkpoint_index = found.index if found else 0
    for index, entry in enumerate(entries[:start]):
        was_passed_over = not entry.number and entry.kind in _KEPT_AS_ASIDES
        if found and index == checkpoint_index:
            continue
        if was_passed_over or index < checkpoint_index:
            entry.number = draft.transcript.newest_hashed(fingerprint(entry))
            if not entry.number:
                entry.number = draft.add(entry, aside=True)
    if not found and all(entry.kind in TRANSPARENT for entry in entries[:start]):
        foreign_refs.step_past(draft, entries[start:])
    for index in range(start, len(entries)):
        if not index % _ENTRIES_PER_REPORT:
            progress.report("Archiving")
        entries[index].number = draft.add(_original(draft, entries[index]))


class _Tree:
    """The archive's entries from one on. Each hangs from its anchor: its nearest ancestor that is not transparent."""

    def __init__(self, transcript: Transcript, first: int) -> None:
        self.children: dict[tuple[int, str], int] = {}
        self.anchors = {0: 0}
        """The anchor of each transparent entry."""
        self._links = transcript.stored.links_from(first)
        for number, above, hash_, kind, aside in self._links:
            above = self.anchors.get(above, above)
            if not aside:
                self.children[above, hash_] = number
            if kind in TRANSPARENT:
                self.anchors[number] = above

    def below(self, anchor: int, *kinds: str) -> list[tuple[int, str]]:
        """The number and hash of the children of these kinds, newest first."""
        if not self._links or anchor == self._links[-1][0]:
            return []
        return [(number, hash_) for number, hash_, kind in reversed(self._by_anchor[anchor]) if kind in kinds]

    @cached_property
    def _by_anchor(self) -> dict[int, list[tuple[int, str, str]]]:
        by_anchor: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        for number, above, hash_, kind, aside in self._links:
            if not aside:
                by_anchor[self.anchors.get(above, above)].append((number, hash_, kind))
        return by_anchor


class _Matcher:
    """Numbers the entries of one history. Each step gives where the rest starts, and its parent."""

    def __init__(self, transcript: Transcript, entries: Sequence[Entry]) -> None:
        self._transcript = transcript
        self._entries = entries
        self.masks: dict[str, str] = {}
        """For each result that the caller has newly masked, its hash and that of its original."""

    def match(self, found: Found | None) -> tuple[int, int]:
        if found:
            return self._known_part(*self._compacted_part(found))
        start, parent = self._known_part(0, 0)
        model_has_spoken = any(entry.by_model for entry in self._entries[:start])
        if model_has_spoken or start == len(self._entries) or parent == self._transcript.info.head:
            return start, parent
        return self._after_dropped_steps(start, parent)

    def _compacted_part(self, found: Found) -> tuple[int, int]:
        """Match what the compaction put after its checkpoint."""
        layout = found.record.get("layout", [])
        before_window = found.record.get("floor", found.record["at"])
        parent = before_window
        position = 0
        start = found.index + 1
        for index in range(start, len(self._entries)):
            if position == len(layout):
                break
            entry = self._entries[index]
            matched = self._place_in_layout(index, layout, position, before_window)
            if matched is not None:
                entry.number = layout[matched][1]
                position = matched + 1
                start = index + 1
                parent = max(parent, entry.number)
            elif entry.kind not in TRANSPARENT and not alterations.is_reminder(entry):
                break
        is_complete = all(kind == "system" for _, _, kind in layout[position:])
        if is_complete:
            return start, found.record["at"]
        return start, parent

    def _place_in_layout(self, index: int, layout: Layout, position: int, before_window: int) -> int | None:
        """The caller may have removed system messages, reminders and older pairs. Any other gap is a rewind."""
        transcript = self._transcript
        given = fingerprint(self._entries[index])
        if given == layout[position][0]:
            return position
        original = transcript.original_of(given)
        for place in range(position, len(layout)):
            hash_, number, kind = layout[place]
            if given == hash_ or (original and original == transcript.hash_of(number)):
                return place
            if kind == "result" and self._is_mask_of(index, number, hash_):
                return place
            if is_excerpt_like(self._entries[index], hash_, kind):
                return place
            if entry_like(transcript, self._entries[index], [number]):
                return place
            may_be_missing = kind == "system" or 0 < number <= before_window
            if not may_be_missing and not (kind in _TEXT_KINDS and alterations.may_be_left_out(transcript, number)):
                break
        return None

    def _known_part(self, start: int, parent: int) -> tuple[int, int]:
        """Follow the archive's tree from `parent` for as long as the entries from `start` on are in it."""
        tree = _Tree(self._transcript, parent)
        anchor = tree.anchors.get(parent, parent)
        for index in range(start, len(self._entries)):
            entry = self._entries[index]
            number = tree.children.get((anchor, fingerprint(entry))) or self._altered_child(tree, anchor, index)
            if entry.kind not in TRANSPARENT:
                if not number and alterations.is_reminder(entry):
                    continue
                if not number:
                    break
                anchor = number
            comes_next = start == index and number > parent
            if number and (anchor == number or comes_next):
                entry.number = parent = number
                start = index + 1
        return start, parent

    def _altered_child(self, tree: _Tree, anchor: int, index: int) -> int:
        """The child that an entry stands for, or the one that it is behind text that the caller left out. Else 0."""
        given = fingerprint(self._entries[index])
        original = self._transcript.original_of(given)
        # A pruned history asks this for every receipt.
        if (anchor, original) in tree.children:
            return tree.children[anchor, original]
        for above in self._past_left_out_text(tree, anchor):
            number = tree.children.get((above, given)) or tree.children.get((above, original))
            if number:
                return number
            for number, hash_ in tree.below(above, "result"):
                if self._is_mask_of(index, number, hash_):
                    return number
        entry = self._entries[index]
        if entry.kind in TRANSPARENT:
            return 0
        # Release 0.1.0 archived a local shell's output as a block that it did not know.
        children = [number for number, _ in tree.below(anchor, entry.kind, "other")]
        if not children:
            return 0
        return entry_like(self._transcript, entry, children)

    def _past_left_out_text(self, tree: _Tree, anchor: int) -> Iterator[int]:
        waiting = [anchor]
        while waiting:
            anchor = waiting.pop()
            yield anchor
            for number, _ in tree.below(anchor, *_TEXT_KINDS):
                has_sequel = tree.below(number, "assistant", "call", *_TEXT_KINDS)
                if has_sequel and alterations.may_be_left_out(self._transcript, number):
                    waiting.append(number)

    def _is_mask_of(self, index: int, number: int, hash_: str) -> bool:
        """Only a result that the model has read can be masked. An unread one that differs is from a retry."""
        entry = self._entries[index]
        given = fingerprint(entry)
        is_of_same_call = entry.kind == "result" and given[:LINK_CHARS] == hash_[:LINK_CHARS]
        if not is_of_same_call or not any(later.by_model for later in self._entries[index:]):
            return False
        original = self._transcript.entries([number]).get(number)
        if original is None or not alterations.is_mask(entry, original, self._entries):
            return False
        if not self._transcript.original_of(given):
            self.masks[given] = self._transcript.hash_of(number)
        return True

    def _after_dropped_steps(self, start: int, parent: int) -> tuple[int, int]:
        """A sliding window drops the oldest steps. What is left of it then runs up to the end of the branch."""
        transcript, entries = self._transcript, self._entries
        first = next((entry for entry in entries[start:] if entry.kind not in TRANSPARENT), entries[start])
        branch = transcript.branch()
        places = [number for number, _ in transcript.stored.entries_hashed(fingerprint(first)) if number > parent]
        if not branch.passes(parent):
            return start, parent
        for number in sorted(filter(branch.passes, places))[-_MOST_PLACES_TO_RESUME:]:
            end, last = self._known_part(start, transcript.parent_of(number))
            has_reply = any(entry.by_model for entry in entries[start:end])
            if has_reply and not any(entry.by_model for entry in transcript.walk(branch.after(last))):
                return end, last
            for entry in entries[start:end]:
                entry.number = 0
        return start, parent


def _original(draft: Draft, entry: Entry) -> Entry:
    """A receipt or excerpt that turns up on a new branch, or in a fork, is archived as what it stands for."""
    if entry.kind == "call":
        return entry
    given = fingerprint(entry)
    is_known_here = bool(draft.transcript.original_of(given))
    holders = makers_of(draft.transcript, entry)
    if is_known_here:
        holders = chain([draft.transcript], holders)
    for holder in holders:
        original = holder.original_of(given)
        number = holder.newest_hashed(original) if original else 0
        if not number:
            continue
        if not is_known_here:
            draft.add_record(MarkRecord(type="stand-in", key=given, value=original))
        return holder.entries([number], media=True).get(number, entry)
    return entry


def layout_of(entries: Sequence[Entry]) -> Layout:
    return [[fingerprint(entry), entry.number, entry.kind] for entry in entries if entry.kind != "thinking"]


def stand_ins(transcript: Transcript, entries: Sequence[Entry]) -> list[MarkRecord]:
    """The records that are still needed to tie each shortened entry to its original."""
    records = []
    for entry in entries:
        if not (entry.shortened and entry.number):
            continue
        key = fingerprint(entry)
        if not transcript.original_of(key):
            records.append(MarkRecord(type="stand-in", key=key, value=transcript.hash_of(entry.number)))
    return records
