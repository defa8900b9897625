"""Runs: tools that the provider runs, programs and approvals, whose blocks are valid only together."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pageout.conversation.entry import Entry
from pageout.conversation.steps import Step
from pageout.conversation.ties import Ties
from pageout.protocols import Wire


@dataclass(eq=False)
class Run:
    name: str
    start: Entry
    first_step: int
    last_step: int
    is_replayed: bool
    end: Entry | None = None
    needed_by: set[int] = field(default_factory=set)
    """The steps with a block that cannot stand without `start`."""


class Runs:
    """The runs of a history. Steps are given by their index."""

    def __init__(self, steps: list[Step], wire: Wire) -> None:
        self._wire = wire
        self._all: list[Run] = []
        self._open: dict[str, Run] = {}
        self._newest_by_setting: dict[str, Run] = {}
        last_request = 0
        for index, step in enumerate(steps):
            for entry in step:
                self._follow(entry, index)
                if entry.kind == "user":
                    last_request = index
        self.running: dict[str, Run] = {}
        """Those that the next request goes on with, by name."""
        for name, run in self._open.items():
            is_recent = run.last_step == len(steps) - 1 or run.last_step > max(last_request, run.first_step)
            if is_recent or run.start.answered == "later":
                self.running[name] = run

    def _follow(self, entry: Entry, step: int) -> None:
        ties = self._wire.ties(entry)
        if ties.within in self._open:
            self._open[ties.within].last_step = step
        if ties.starts:
            self._open[ties.starts] = Run(ties.starts, entry, step, step, ties.is_replayed)
            self._all.append(self._open[ties.starts])
        if ties.ends not in self._open:
            return
        run = self._open.pop(ties.ends)
        run.end, run.last_step = entry, step
        if not self._wire.outside_run(entry):
            run.needed_by.add(step)
        if ties.setting:
            self._newest_by_setting[ties.setting] = run

    def first_replayed_step(self) -> int | None:
        """Where the oldest run starts that the provider will resume from the history."""
        starts = [run.first_step for run in self.running.values() if run.is_replayed]
        return min(starts, default=None)

    def needed_by(self, step: int) -> list[Run]:
        """Those that started before a step, which is not valid without their start."""
        needed = []
        for run in self._all:
            is_running = self.running.get(run.name) is run
            if run.first_step < step and (is_running or step in run.needed_by):
                needed.append(run)
        return needed

    def with_settings(self) -> list[Run]:
        """Those whose outcome set something that still holds, newest first."""
        return sorted(self._newest_by_setting.values(), key=lambda run: -run.last_step)

    def mend(self, kept: Iterable[Entry]) -> dict[int, Entry | None]:
        """For each of the kept entries that has lost the rest of its run, by id: what stands for it, if anything."""
        tied = [(entry, self._wire.ties(entry)) for entry in kept]
        ended = {run.name for run in self._all if run.end}
        lost_ends = ended - {ties.ends for _, ties in tied} - self.running.keys()
        started: set[str] = set()
        changes: dict[int, Entry | None] = {}
        for entry, ties in tied:
            if ties.starts in lost_ends:
                changes[id(entry)] = None
            elif _lacks_start(entry, ties, started, ended):
                changes[id(entry)] = self._wire.outside_run(entry)
            elif ties.starts:
                started.add(ties.starts)
            elif entry.kind == "other" and not entry.needs_server_call:
                started.add(entry.call_id)
        return changes


def _lacks_start(entry: Entry, ties: Ties, started: set[str], ended: set[str]) -> bool:
    if ties.within and ties.within not in started:
        return True
    is_end = ties.ends in ended or entry.needs_server_call
    return is_end and ties.ends not in started
