"""`compact` on an archive that may be damaged: heal what the messages still hold, go on, and say so."""

from collections.abc import Iterator, Sequence

from pageout.archive import checkpoint_healing, checkpoints, healing
from pageout.archive.damage import SEE_DOCTOR, damage_of, name_refs
from pageout.archive.provenance import Found, detach_checkpoint, find_checkpoint
from pageout.archive.records import CheckpointRecord
from pageout.archive.transcript import Transcript
from pageout.compaction.options import Options
from pageout.conversation.entry import Entry, Message
from pageout.operations.compact import Compaction, compact_history
from pageout.operations.viewing import histories_to_try
from pageout.protocols import Wire
from pageout.settings import Settings


def heal_and_compact(
    transcript: Transcript, messages: list[Message], wire: Wire, options: Options, settings: Settings
) -> Compaction:
    last_before = transcript.info.last
    healer = _Healer(transcript, messages, wire, options)
    if _may_be_damaged(transcript):
        healer.heal()
    result = compact_history(transcript, messages, wire, options, settings)
    is_compacted = result.status == "compacted"
    # Damage that left no trace shows only on reading, and this is the last chance to heal what is being dropped.
    if is_compacted and _is_live_part_damaged(transcript, result, last_before) and healer.heal():
        if options.keep_view:
            # Otherwise this would count as a retry, and get the same reply.
            transcript.connection.store.take_value("view", transcript.name)
        result = compact_history(transcript, messages, wire, options, settings)

    sentences = []
    if healer.healed:
        sentences.append(f"Damage to the archive was healed from these messages: {', '.join(healer.healed)}.")
    if is_compacted:
        sentences += _lasting_damage(transcript)
    if sentences:
        ending = f"Session: {result.session}"
        result.line = " ".join([result.line.removesuffix(ending).rstrip(), *sentences, ending])
    return result


def _may_be_damaged(transcript: Transcript) -> bool:
    """Cheap enough for every turn."""
    if not transcript.exists:
        return False
    noticed = transcript.stored.damage()
    if noticed.other_records or noticed.lacks_header or checkpoints.newest_lacks_record(transcript):
        return True
    return bool(transcript.not_whole(noticed.entries))


def _is_live_part_damaged(transcript: Transcript, result: Compaction, last_before: int) -> bool:
    """Read what earlier calls archived of the history that came in."""
    numbers: set[int] = set()
    after = 0
    previous = _compaction_before(transcript, result)
    if previous:
        after = previous.get("floor", previous["at"])
        numbers.update(place[1] for place in previous.get("layout", []) if place[1])
    for first, last in transcript.branch().after(after):
        numbers.update(range(first, min(last, last_before) + 1))
    if transcript.not_whole(numbers) or transcript.stored.damage().entries:
        return True
    return previous is not None and checkpoints.is_damaged(transcript, previous)


def _compaction_before(transcript: Transcript, result: Compaction) -> CheckpointRecord | None:
    for record in transcript.stored.checkpoints():
        if "layout" in record and checkpoints.id_of(record["number"]) != result.checkpoint:
            return record
    return None


def _lasting_damage(transcript: Transcript) -> list[str]:
    sentences = transcript.connection.store.damage()
    damage = damage_of(transcript, transcript.branch())
    if damage:
        sentences.insert(0, str(damage))
    if sentences:
        sentences.append(SEE_DOCTOR)
    return sentences


class _Healer:
    def __init__(self, transcript: Transcript, messages: list[Message], wire: Wire, options: Options) -> None:
        self._transcript = transcript
        self._messages = messages
        self._wire = wire
        self._options = options
        self.healed: list[str] = []
        """The names of what was healed."""
        self._changes_the_plan = False

    def heal(self) -> bool:
        """Whether it healed something that a compaction draws on."""
        self._changes_the_plan = False
        transcript = self._transcript
        for live in self._histories():
            with transcript.writing():
                if transcript.stored.damage().lacks_header:
                    transcript.heal_header()
                    self.healed.append("the session's first record")
                found = self._heal_checkpoint(live)
                self._heal_entries(live, found)
        return self._changes_the_plan

    def _histories(self) -> Iterator[list[Entry]]:
        """The caller's own, and what its model gets in place of it."""
        entries = self._wire.split(self._messages)
        detach_checkpoint(self._transcript, entries)
        yield entries
        for viewed in histories_to_try(self._transcript, self._messages, self._wire, self._options):
            if viewed.view and not viewed.view.is_repeat:
                yield viewed.history.entries

    def _heal_checkpoint(self, live: Sequence[Entry]) -> Found | None:
        """Gives the history's checkpoint, if it is this session's."""
        found = find_checkpoint(self._transcript, live)
        if not found:
            number = checkpoint_healing.heal_record(self._transcript, live)
            if number:
                self.healed.append(checkpoints.id_of(number))
                found = find_checkpoint(self._transcript, live)
        if not found or found.owner is not self._transcript:
            return None
        if checkpoint_healing.heal_text(found, live[found.index]):
            self.healed.append(checkpoints.id_of(found.record["number"]))
        return found

    def _heal_entries(self, live: Sequence[Entry], found: Found | None) -> None:
        damage = damage_of(self._transcript)
        if not damage:
            return
        numbers = healing.heal_entries(self._transcript, damage.entries, live, found)
        if numbers:
            self.healed.append(name_refs(numbers))
            self._changes_the_plan = True
        if found and healing.heal_rules(self._transcript, live[found.index]):
            self.healed.append("the model's rules")
            self._changes_the_plan = True
