"""`compact` and the plan that `prune_preview` shares with it."""

from dataclasses import dataclass, field
from typing import Any

from pageout import progress
from pageout.archive import checkpoints, provenance, recognition
from pageout.archive.catch_up import follows_log
from pageout.archive.draft import Draft
from pageout.archive.forks import inherit
from pageout.archive.locating import locate
from pageout.archive.provenance import Found
from pageout.archive.records import CheckpointFields, PrunedRecord
from pageout.archive.transcript import Transcript
from pageout.compaction import options as thresholds
from pageout.compaction.options import Defaults, Options
from pageout.compaction.outcome import Plan, Status
from pageout.compaction.past import Past
from pageout.compaction.plan import PlanInput, make_plan
from pageout.compaction.prune import prune
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.conversation.notes import Note
from pageout.operations.load_past import load_past, save_ledger
from pageout.operations.narrate import add_narrative
from pageout.redaction.placeholders import Revealer
from pageout.settings import Settings
from pageout.wires import WIRES, History
from pageout.wires.anthropic import PLAIN_TEXT

DRIVEN_BY_LOOP = "driven by a loop"


@dataclass
class Compaction:
    status: Status
    session: str
    messages: list[Message]
    tokens_before: int
    tokens_after: int
    line: str
    """What happened, in one line."""
    checkpoint: str | None = None
    """The id of the checkpoint that this call stored."""
    entries: list[Entry] = field(default_factory=list, repr=False)
    sources: list[int | None] = field(default_factory=list, repr=False)
    """For each of `entries`, its index in the input. None for the checkpoint and for what came from the archive."""

    def structured(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("status", "session", "messages", "tokens_before", "tokens_after")
        }


class Compactor:
    """One call, from the history that came in to the plan for it."""

    def __init__(self, transcript: Transcript, history: History, options: Options, settings: Settings) -> None:
        self.transcript, self.settings = transcript, settings
        self.messages, self.wire, self.entries = history
        provenance.detach_checkpoint(transcript, entries := self.entries)
        self.options = options.with_own_call(entries, transcript.name)
        self.name, self.callers_mode = transcript.name, options.mode
        self.keep = self.options.kept_numbers(transcript.name)
        self.tally = tokens.Tally(entries)
        self.draft = Draft(transcript)
        self.found: Found | None = None
        self.memory: Past | None = None
        self.warning = ""

    def recognise(self, found: Found | None) -> None:
        """Number the entries, and draft those that are new."""
        self.found, self.draft = found, Draft(self.transcript)
        for entry in self.entries:
            entry.number = 0
        if self.entries:
            number = locate if follows_log(self.transcript) else recognition.follow
            number(self.draft, self.entries, found)
        if self.options.notes.strip():
            self.draft.add_note(Note(summary=self.options.notes))

    def archive(self) -> None:
        with self.transcript.writing():
            found = provenance.find_checkpoint(self.transcript, self.entries)
            owner = found.owner if found else provenance.owner_of(self.transcript, self.entries)
            if owner is not self.transcript and not follows_log(self.transcript):
                _, head = recognition.shared_part(owner, self.entries, found)
                inherit(self.transcript, owner, head, found.record if found else None)
                found = provenance.find_checkpoint(self.transcript, self.entries)
            self.recognise(found)
            if self.entries and not self.transcript.state(DRIVEN_BY_LOOP):
                self.draft.set_state(DRIVEN_BY_LOOP, True)
            self.draft.commit()

    def plan(self, may_summarise: bool) -> Plan:
        options = self.options
        defaults = Defaults(self.settings.trigger_tokens, self.settings.budget_tokens)
        budget = thresholds.hard_budget(options, defaults)
        if not self.entries or not thresholds.is_due(options, self.tally, defaults):
            return self._unchanged("below the trigger")
        if options.mode == "prune":
            plan = prune(self.entries, options.keep_steps, self.keep, self.wire)
            if options.budget_tokens and tokens.total(plan.entries) > budget:
                plan = Plan("cannot_fit", self.entries, "receipts alone do not reach the budget; use mode auto")
                # The loop's budget binds, whichever mode its model asked for.
                plan = self._assembled(budget, may_summarise) if self.callers_mode == "auto" else plan
        elif self._just_compacted() and self.tally.size <= budget:
            return self._unchanged("nothing was added since the last compaction")
        else:
            plan = self._assembled(thresholds.aim(options, self.entries, self.tally, defaults), may_summarise)
        if plan.status == "cannot_fit":
            return (
                self._unchanged("too small to gain")
                if self.tally.size <= budget
                else Plan("cannot_fit", self.entries, plan.reason)
            )
        if plan.status == "compacted" and tokens.total(plan.entries) >= self.tally.size * (1 - options.least_freed):
            return self._unchanged("too little would be freed")
        return plan

    def _unchanged(self, reason: str) -> Plan:
        return Plan("unchanged", self.entries, reason)

    def _just_compacted(self) -> bool:
        return self.found is not None and self.found.record["at"] == self.draft.head

    def _assembled(self, budget: int, may_summarise: bool) -> Plan:
        preamble, live = [], self.entries
        if self.found:
            preamble, live = live[: self.found.index], live[self.found.index + 1 :]
        if follows_log(self.transcript):
            preamble, live = [], preamble + live
        if self.settings.summariser and may_summarise:
            self.warning = add_narrative(self.draft, live, self.options, self.settings)
        progress.report("Planning")
        self.memory = memory = load_past(self.draft)
        memory.session, memory.expects_narrative = self.name, self.settings.summariser
        # Plain text has no format of its own; calls that come back from the archive need the caller's.
        if self.wire is PLAIN_TEXT:
            self.wire = WIRES.get(memory.ledger.format, PLAIN_TEXT)
        reveal = Revealer(entry.text for entry in self.entries)
        steps, focus = self.options.keep_steps, self.options.focus
        return make_plan(PlanInput(live, memory, self.wire, reveal, budget, steps, self.keep, focus, preamble))

    def carry_out(self) -> Compaction:
        self.archive()
        plan = self.plan(may_summarise=True)
        name = self.name
        if plan.status != "compacted":
            verb = "Unchanged" if plan.status == "unchanged" else "Cannot fit, so nothing was dropped"
            line = f"{verb}: {plan.reason}. The history has {self.tally.size:,} tokens. Session: {name}"
            return Compaction(
                plan.status,
                name,
                self.messages,
                self.tally.size,
                self.tally.size,
                line,
                None,
                self.entries,
                list(range(len(self.entries))),
            )
        progress.report("Saving the checkpoint")
        after = tokens.total(plan.entries)
        checkpoint_id = self._record(plan, after)
        saved = f", checkpoint {checkpoint_id}" if checkpoint_id else ""
        sizes = f"{self.tally.size:,} to {after:,} tokens"
        line = f"Compacted {sizes}{saved}; the rest is archived. {self.warning}Session: {name}"
        output = self.wire.join(plan.entries)
        return Compaction(
            "compacted", name, output, self.tally.size, after, line, checkpoint_id, plan.entries, self._sources(plan)
        )

    def _record(self, plan: Plan, after: int) -> str | None:
        """Store what it takes to recognise the result when it is sent again."""
        with self.transcript.writing():
            stand_ins = recognition.stand_ins(self.transcript, plan.entries)
            shortened = [entry.number for entry in plan.entries if entry.shortened]
            sizes = [self.tally.size, after]
            if not plan.checkpoint or not self.memory:
                pruned = PrunedRecord(type="pruned", at=self.draft.head, tokens=sizes, shortened=shortened)
                self.transcript.append([*stand_ins, pruned])
                return None
            start = next(index for index, entry in enumerate(plan.entries) if entry is plan.checkpoint)
            first = min((e.number for e in plan.window if e.number and self.draft.branch.passes(e.number)), default=0)
            fields = CheckpointFields(
                by="pageout",
                at=self.draft.head,
                tokens=sizes,
                shortened=shortened,
                floor=self.transcript.parent_of(first) if first else self.draft.head,
                last=self.draft.last,
                layout=recognition.layout_of(plan.entries[start + 1 :]),
            )
            checkpoint_id = checkpoints.save(
                self.transcript, plan.checkpoint_on_disk, fields, sent=plan.checkpoint.text, also=stand_ins
            )
        save_ledger(self.transcript, self.memory.ledger)
        return checkpoint_id

    def _sources(self, plan: Plan) -> list[int | None]:
        """A pair from the archive is the live entry only if it reads the same: that may be an earlier excerpt."""
        by_block = {id(entry.block): index for index, entry in enumerate(self.entries) if isinstance(entry.block, dict)}
        by_number = {entry.number: index for index, entry in enumerate(self.entries) if entry.number}
        indexes = (by_block.get(id(entry.block), by_number.get(entry.number)) for entry in plan.entries)
        return [
            index if index is not None and (entry.shortened or entry.text == self.entries[index].text) else None
            for entry, index in zip(plan.entries, indexes, strict=True)
        ]
