"""Replace damaged entries with what the live messages still hold of them."""

from collections.abc import Sequence
from typing import Literal, cast

from pageout.archive.catch_up import follows_log
from pageout.archive.draft import Draft
from pageout.archive.fingerprints import fingerprint
from pageout.archive.provenance import Found
from pageout.archive.quotes import quoted_rules, quoted_turns
from pageout.archive.records import LINK_CHARS, EntryRecord
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry
from pageout.conversation.notes import Note, fold_notes, rule_key
from pageout.conversation.refs import Ref, ranges


def heal_entries(transcript: Transcript, damaged: list[int], live: Sequence[Entry], found: Found | None) -> list[int]:
    """Gives the numbers of those that were healed. Call it inside `writing`."""
    originals = _Originals(transcript, live, found).of(damaged)
    records = [_record(transcript, number, entry, "whole") for number, entry in originals.items()]
    if found:
        readable = transcript.entries(damaged)
        quotes = quoted_turns(live[found.index].text)
        for number in damaged:
            if number in quotes and number not in originals and number not in readable:
                records.append(_record(transcript, number, quotes[number], "quote"))
    transcript.append(records)
    return sorted(record["n"] for record in records)


def heal_rules(transcript: Transcript, checkpoint: Entry) -> bool:
    """Pin again the model's rules that a checkpoint lists and no readable note has. Call it inside `writing`."""
    draft = Draft(transcript)
    notes = draft.asides("note")
    listed = Note(rules=quoted_rules(transcript.packer.clean(checkpoint.text)))
    known = set(map(rule_key, fold_notes(notes).rules))
    # Folded, so that a rule that was retired since stays retired.
    lost = [rule for rule in fold_notes([listed.entry(), *notes]).rules if rule_key(rule) not in known]
    if lost:
        draft.add_note(Note(rules=lost))
        draft.commit()
    return bool(lost)


def _record(transcript: Transcript, number: int, entry: Entry, healed: Literal["whole", "quote"]) -> EntryRecord:
    hash_ = transcript.hash_of(number)
    if not hash_ and healed == "whole":
        hash_ = fingerprint(entry)
    position = {"type": "entry", "n": number, "parent": transcript.parent_of(number), "hash": hash_, "healed": healed}
    if not transcript.is_in_a_history(number):
        position["aside"] = True
    return cast(EntryRecord, {**position, **transcript.packer.pack(entry)})


class _Originals:
    """Finds damaged entries among the live ones: by their hash, or by their neighbours where that is lost too."""

    def __init__(self, transcript: Transcript, live: Sequence[Entry], found: Found | None) -> None:
        self._transcript = transcript
        self._live = live
        self._follows_log = follows_log(transcript)
        self._keys: list[str] = []
        """For each live entry, that of its original."""
        self._whole: dict[str, Entry] = {}
        """The live entries that are no receipts or excerpts."""
        for entry in live:
            self._add(entry)
        self._laid_out: dict[int, str] = {}
        if found:
            for hash_, number, kind, *_ in found.record.get("layout", []):
                self._laid_out[number] = self._key(hash_, kind)

    def _add(self, entry: Entry) -> None:
        given = fingerprint(entry)
        original = self._transcript.original_of(given)
        if original:
            self._keys.append(self._key(original, entry.kind))
            return
        self._keys.append(self._key(given, entry.kind))
        self._whole[self._keys[-1]] = entry

    def of(self, damaged: list[int]) -> dict[int, Entry]:
        originals = {}
        unknown = []
        for number in damaged:
            key = self._key_of(number)
            if key in self._whole:
                originals[number] = self._whole[key]
            elif not key:
                unknown.append(number)
        for run in ranges(unknown):
            originals |= self._between_neighbours(run)
        return originals

    def _between_neighbours(self, run: Ref) -> dict[int, Entry]:
        parent = self._transcript.parent_of(run.first)
        length = run.last - run.first + 1
        following = self._key_after(run.last)
        starts = [0]
        if parent:
            before = self._key_of(parent)
            starts = [index + 1 for index, key in enumerate(self._keys) if key == before]
        if following is not None:
            starts = [start for start in starts if self._keys[start + length : start + length + 1] == [following]]
        # With no neighbour, or with several places that fit, it would be a guess.
        if len(starts) != 1 or (not parent and following is None):
            return {}
        originals = {}
        for number, key in enumerate(self._keys[starts[0] : starts[0] + length], run.first):
            if key in self._whole:
                originals[number] = self._whole[key]
        return originals

    def _key_after(self, number: int) -> str | None:
        for child, parent, _, _, is_aside in self._transcript.stored.links_from(number):
            if parent == number and not is_aside:
                return self._key_of(child)
        return None

    def _key_of(self, number: int) -> str:
        hash_ = self._transcript.hash_of(number)
        if not hash_:
            return self._laid_out.get(number, "")
        return self._key(hash_, self._transcript.kind_of(number))

    def _key(self, hash_: str, kind: str) -> str:
        # Hosts reword results, so in their sessions a call or result is known by its call id alone.
        if self._follows_log and kind in ("call", "result"):
            return kind + hash_[:LINK_CHARS]
        return hash_
