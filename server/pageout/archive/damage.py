"""What of a session can no longer be read, in words for the user."""

from collections.abc import Iterable
from dataclasses import dataclass

from pageout.archive.branch import Branch
from pageout.archive.transcript import Transcript
from pageout.conversation.refs import ranges

SEE_DOCTOR = "Run `pageout doctor`."
_REFS_NAMED = 8


@dataclass(frozen=True)
class Damage:
    session: str
    entries: list[int]
    """Those that are not whole."""
    other_records: int

    def of_entries(self) -> "Damage":
        return Damage(self.session, self.entries, 0)

    def __bool__(self) -> bool:
        return bool(self.entries or self.other_records)

    def __str__(self) -> str:
        if not self:
            return ""
        lost = []
        if self.entries:
            lost.append(name_refs(self.entries))
        if self.other_records:
            lost.append(f"{self.other_records} of its other records")
        return f"The archive of session {self.session} is damaged: {' and '.join(lost)} cannot be read whole."


def damage_of(transcript: Transcript, within: Branch | range | None = None) -> Damage:
    """The damage that the store has noticed and that still holds. It is cheap for a sound session."""
    noticed = transcript.stored.damage()
    suspects = noticed.entries
    if within is not None:
        suspects = [number for number in suspects if _may_be_within(transcript, number, within)]
    return Damage(transcript.name, transcript.not_whole(suspects), noticed.other_records)


def _may_be_within(transcript: Transcript, number: int, within: Branch | range) -> bool:
    # A lost entry that nothing follows, such as a note, may have been on any branch.
    has_no_place = isinstance(within, Branch) and transcript.stored.outline(number) is None
    return has_no_place or number in within


def name_refs(numbers: Iterable[int]) -> str:
    runs = ranges(numbers)
    named = ", ".join(map(str, runs[:_REFS_NAMED]))
    left_out = sum(run.last - run.first + 1 for run in runs[_REFS_NAMED:])
    if left_out:
        return f"{named} and {left_out:,} more entries"
    return named
