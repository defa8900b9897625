"""`compact` and the plan that `prune_preview` shares with it."""

from dataclasses import dataclass, field
from typing import Any

from pageout import progress
from pageout.archive import checkpoints, foreign_refs, provenance, recognition
from pageout.archive.catch_up import follows_log
from pageout.archive.draft import Draft
from pageout.archive.expiry import was_forgotten
from pageout.archive.forgotten_entries import locate_after_forgetting
from pageout.archive.forks import inherit
from pageout.archive.kept_spans import spans_kept
from pageout.archive.locating import locate
from pageout.archive.lost_stand_ins import learn_lost_stand_ins
from pageout.archive.provenance import Found
from pageout.archive.records import CheckpointFields, PrunedRecord
from pageout.archive.transcript import Transcript
from pageout.compaction import target
from pageout.compaction.calibration import calibrate
from pageout.compaction.options import Options
from pageout.compaction.outcome import Plan, Status
from pageout.compaction.past import Past
from pageout.compaction.pause import Pause, is_free_to_compact
from pageout.compaction.plan import PlanInput, make_plan
from pageout.compaction.prune import prune
from pageout.compaction.sizes import LEAST_FREED, Sizes
from pageout.conversation import tokens
from pageout.conversation.entry import Entry, Message
from pageout.conversation.notes import Note
from pageout.operations.load_past import load_past, save_ledger
from pageout.operations.narrate import add_narrative
from pageout.operations.reveal import revealer_for
from pageout.operations.viewing import Traced, Viewed, histories_to_try
from pageout.protocols import Wire
from pageout.settings import Settings
from pageout.wires import WIRES, History
from pageout.wires.anthropic import PLAIN_TEXT
from pageout.wires.caching import lifetime_in_request
from pageout.wires.parts import with_base64
from pageout.wires.tool_output import mark_tool_output

DRIVEN_BY_LOOP = "driven by a loop"
_STRUCTURED = ("status", "session", "messages", "tokens_before", "tokens_after")


@dataclass
class Compaction:
    status: Status
    """What this call did. Given a full history, `unchanged` comes with the last compaction plus what is new."""
    session: str
    messages: list[Message]
    """What to send."""
    tokens_before: int
    """The size that the trigger was applied to."""
    tokens_after: int
    line: str
    """What happened, in one line."""
    checkpoint: str | None = None
    """The id of the checkpoint that this call stored."""
    entries: list[Entry] = field(default_factory=list, repr=False)
    sources: list[int | None] = field(default_factory=list, repr=False)
    """For each of `entries`, its index among the entries of the caller's own messages, full or compacted.

    None for the checkpoint and for what came from the archive. An entry that is `shortened` has another text there.
    """
    head: int = field(default=0, repr=False)
    """The archived entry at which the history ends."""

    def structured(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _STRUCTURED}
        if self.status == "compacted":
            # What comes back from the archive may have been given as bytes.
            fields["messages"] = with_base64(self.messages)
        return fields


def compact_history(
    transcript: Transcript, messages: list[Message], wire: Wire, options: Options, settings: Settings
) -> Compaction:
    for viewed in histories_to_try(transcript, messages, wire, options):
        result = Compactor(transcript, viewed.history, options, settings).carry_out(viewed)
        if result.status == "compacted":
            break
    return result


class Compactor:
    """One call, from the history that came in to the plan for it."""

    def __init__(self, transcript: Transcript, history: History, options: Options, settings: Settings) -> None:
        self.transcript = transcript
        self.settings = settings.in_window(options.window)
        self.name = transcript.name
        self.wire, self.entries = history.wire, list(history.entries)
        provenance.detach_checkpoint(transcript, self.entries)
        if options.tool_output is not None:
            mark_tool_output(self.entries, options.tool_output)
        self._callers_mode = options.mode
        self._fixed = target.fixed_size(options, self.entries)
        self._defaults = self.settings.sizes_beside(self._fixed)
        self._options = target.with_own_call(options, self.entries, transcript.name, self._defaults)
        self._pause = _pause_before(history, options)
        self._keep = self._options.kept_numbers(transcript.name)
        self.tally = tokens.Tally(self.entries)
        self.found: Found | None = None
        self._draft = Draft(transcript)
        self._past: Past | None = None
        self._warning = ""
        self._not_forgotten = self.entries

    def carry_out(self, viewed: Viewed) -> Compaction:
        self._archive()
        plan = self.plan(may_summarise=True)
        if plan.status != "compacted":
            return self._not_compacted(plan, viewed)
        progress.report("Saving the checkpoint")
        before, after = self.tally.size, tokens.total(plan.entries)
        checkpoint_id = self._record(plan, [before, after])
        kept = viewed.in_callers_terms(plan.entries, _sources(plan.entries, viewed.history.entries))
        if self._options.keep_view:
            with self.transcript.writing():
                viewed.save(kept, plan, checkpoint_id, before)
        line = self._compacted_line(before, after, checkpoint_id)
        return self._result("compacted", self.wire.join(plan.entries), kept, before, after, line, checkpoint_id)

    def recognise(self, found: Found | None) -> None:
        """Number the entries, and draft those that are new."""
        self.found = found
        self._draft = Draft(self.transcript)
        for entry in self.entries:
            entry.number = 0
        if self.entries and was_forgotten(self.transcript) and follows_log(self.transcript):
            self._not_forgotten = locate_after_forgetting(self._draft, self.entries, found)
        elif self.entries and follows_log(self.transcript):
            locate(self._draft, self.entries, found)
        elif self.entries:
            recognition.follow(self._draft, self.entries, found)
        self._keep = foreign_refs.own_numbers(self._draft, self._keep)
        if self._options.notes.strip():
            self._draft.add_note(Note(summary=self._options.notes))

    def plan(self, may_summarise: bool) -> Plan:
        options, sizes = self._in_own_tokens()
        budget = target.hard_budget(options, sizes)
        if target.is_switched_off(options, self.settings):
            return self._unchanged("automatic compaction is off")
        if not self.entries:
            return self._unchanged("below the trigger")
        least_freed = options.least_freed
        if not target.is_due(options, self.tally, sizes):
            if not self._is_free_to_compact(budget):
                return self._unchanged("below the trigger")
            least_freed = max(least_freed, LEAST_FREED)
        if options.mode == "prune":
            plan = self._prune(budget, may_summarise)
        elif self._was_just_compacted() and self.tally.size <= budget:
            return self._unchanged("nothing was added since the last compaction")
        else:
            plan = self._make_plan(target.aim(options, self.entries, self.tally, sizes), may_summarise)

        if plan.status == "cannot_fit" and self.tally.size <= budget:
            return self._unchanged("too small to gain")
        if plan.status == "cannot_fit":
            return Plan("cannot_fit", self.entries, plan.reason)
        if plan.status == "compacted" and tokens.total(plan.entries) >= self.tally.size * (1 - least_freed):
            return self._unchanged("too little would be freed")
        return plan

    def _archive(self) -> None:
        with self.transcript.writing():
            learn_lost_stand_ins(self.transcript, self.entries)
            self.recognise(self._checkpoint_after_forking())
            if self.entries and not self.transcript.state(DRIVEN_BY_LOOP):
                self._draft.set_state(DRIVEN_BY_LOOP, True)
            self._draft.commit()

    def _checkpoint_after_forking(self) -> Found | None:
        """A history that another session compacted brings its past along."""
        found = provenance.find_checkpoint(self.transcript, self.entries)
        owner = found.owner if found else provenance.owner_of(self.transcript, self.entries)
        if owner is self.transcript or follows_log(self.transcript):
            return found
        _, head = recognition.shared_part(owner, self.entries, found)
        inherit(self.transcript, owner, head, found.record if found else None)
        return provenance.find_checkpoint(self.transcript, self.entries)

    def _is_free_to_compact(self, budget: int) -> bool:
        return self._pause is not None and is_free_to_compact(self._pause, self.tally.size, budget, self.settings)

    def _unchanged(self, reason: str) -> Plan:
        return Plan("unchanged", self.entries, reason)

    def _in_own_tokens(self) -> tuple[Options, Sizes]:
        """The options and the default sizes. Where the provider's usage is given, they came in its model's tokens."""
        options = self._options
        if not options.reported_tokens:
            return options, self._defaults
        calibration = calibrate(options, self.entries, self.tally.size, self._last_compacted_at())
        defaults = self.settings.sizes_beside(round(self._fixed * calibration.factor) + calibration.unseen)
        return calibration.own_options(options), calibration.own_defaults(defaults)

    def _last_compacted_at(self) -> int:
        pruned = self.transcript.state("pruned") or {"at": 0}
        checkpoint_at = self.found.record["at"] if self.found else 0
        return int(max(pruned["at"], checkpoint_at))

    def _was_just_compacted(self) -> bool:
        return self.found is not None and self.found.record["at"] == self._draft.head

    def _prune(self, budget: int, may_summarise: bool) -> Plan:
        plan = prune(self._not_forgotten, self._options.keep_steps, self._keep, self.wire)
        if not self._options.budget_tokens or tokens.total(plan.entries) <= budget:
            return plan
        # The loop's budget binds, whichever mode its model asked for.
        if self._callers_mode == "auto":
            return self._make_plan(budget, may_summarise)
        return Plan("cannot_fit", self.entries, "receipts alone do not reach the budget; use mode auto")

    def _make_plan(self, budget: int, may_summarise: bool) -> Plan:
        options = self._options
        preamble, live = self._around_checkpoint()
        if self.settings.summariser and may_summarise:
            self._warning = add_narrative(self._draft, live, options, self.settings)
        progress.report("Planning")
        self._past = past = load_past(self._draft)
        past.session = self.name
        past.expects_narrative = self.settings.summariser
        # Plain text has no format of its own; calls that come back from the archive need the caller's.
        if self.wire is PLAIN_TEXT:
            self.wire = WIRES.get(past.ledger.format, PLAIN_TEXT)
        reveal = revealer_for(self.transcript, self.entries, self.found)
        given = PlanInput(
            live, past, self.wire, reveal, budget, options.keep_steps, self._keep, options.focus, preamble
        )
        return make_plan(given)

    def _around_checkpoint(self) -> tuple[list[Entry], list[Entry]]:
        """What the caller put before the old checkpoint, and the rest without that checkpoint."""
        if not self.found:
            return [], self._not_forgotten
        if follows_log(self.transcript):
            checkpoint = self.entries[self.found.index]
            return [], [entry for entry in self._not_forgotten if entry is not checkpoint]
        return self.entries[: self.found.index], self.entries[self.found.index + 1 :]

    def _not_compacted(self, plan: Plan, viewed: Viewed) -> Compaction:
        messages, kept = viewed.history.messages, viewed.as_it_is()
        size = self.tally.size
        if plan.status == "unchanged" and viewed.view and viewed.view.is_repeat:
            # A retry gets the same reply, since its caller may never have seen the first.
            before, checkpoint_id = viewed.view.about["tokens_before"], viewed.view.about["checkpoint"]
            line = self._compacted_line(before, size, checkpoint_id)
            return self._result("compacted", messages, kept, before, size, line, checkpoint_id)
        verdict = "Unchanged" if plan.status == "unchanged" else "Cannot fit, so nothing was dropped"
        subject = "The last compaction plus what is new" if viewed.view else "The history"
        line = f"{verdict}: {plan.reason}. {subject} has {size:,} tokens. Session: {self.name}"
        return self._result(plan.status, messages, kept, size, size, line, None)

    def _compacted_line(self, before: int, after: int, checkpoint_id: str | None) -> str:
        line = f"Compacted {before:,} to {after:,} tokens"
        if checkpoint_id:
            line += f", checkpoint {checkpoint_id}"
        return f"{line}; the rest is archived. {self._warning}Session: {self.name}"

    def _result(
        self,
        status: Status,
        messages: list[Message],
        kept: Traced,
        before: int,
        after: int,
        line: str,
        checkpoint_id: str | None,
    ) -> Compaction:
        return Compaction(status, self.name, messages, before, after, line, checkpoint_id, *kept, self._draft.head)

    def _record(self, plan: Plan, sizes: list[int]) -> str | None:
        """Store what it takes to recognise the result when it is sent again. Gives the checkpoint's id."""
        with self.transcript.writing():
            stand_ins = recognition.stand_ins(self.transcript, plan.entries)
            cut = [entry for entry in plan.entries if entry.shortened]
            shortened = [entry.number for entry in cut]
            left = list(map(tokens.cost, cut))
            if not plan.checkpoint or not self._past:
                pruned = PrunedRecord(
                    type="pruned", at=self._draft.head, tokens=sizes, shortened=shortened, shortened_tokens=left
                )
                self.transcript.append([*stand_ins, pruned])
                return None
            after_checkpoint = list(map(id, plan.entries)).index(id(plan.checkpoint)) + 1
            fields = CheckpointFields(
                by="pageout",
                at=self._draft.head,
                tokens=sizes,
                shortened=shortened,
                shortened_tokens=left,
                shortened_spans=spans_kept(self._draft, cut),
                quoted=sorted(plan.quoted),
                floor=self._entry_before(plan.window),
                last=self._draft.last,
                layout=recognition.layout_of(plan.entries[after_checkpoint:]),
            )
            checkpoint_id = checkpoints.save(
                self.transcript, plan.checkpoint_on_disk, fields, sent=plan.checkpoint.text, also=stand_ins
            )
        save_ledger(self.transcript, self._past.ledger)
        return checkpoint_id

    def _entry_before(self, window: list[Entry]) -> int:
        on_branch = [entry.number for entry in window if entry.number and self._draft.branch.passes(entry.number)]
        if not on_branch:
            return self._draft.head
        return self.transcript.parent_of(min(on_branch))


def _pause_before(history: History, options: Options) -> Pause | None:
    if options.idle_seconds is None:
        return None
    return Pause(options.idle_seconds, options.cache_seconds or lifetime_in_request(history.messages))


def _sources(planned: list[Entry], live: list[Entry]) -> list[int | None]:
    """A pair from the archive is the live entry only if it reads the same: that may be an earlier excerpt."""
    by_block: dict[int, int] = {}
    by_number: dict[int, int] = {}
    for position, entry in enumerate(live):
        if isinstance(entry.block, dict):
            by_block[id(entry.block)] = position
        if entry.number:
            by_number[entry.number] = position
    sources: list[int | None] = []
    for entry in planned:
        index = by_block.get(id(entry.block), by_number.get(entry.number))
        if index is not None and not entry.shortened and entry.text != live[index].text:
            index = None
        sources.append(index)
    return sources
