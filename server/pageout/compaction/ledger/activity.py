"""The part of the ledger that holds what was done: calls, how they ended, and what still runs."""

import re
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, TypedDict

from pageout.compaction.ledger import todos
from pageout.compaction.ledger.files import Files, key_of, mark_at_risk, touch
from pageout.compaction.ledger.uses import CHANGES_A_FILE, Use, new_use, quote_for, repeat_key
from pageout.conversation.entry import Entry
from pageout.heuristics import background
from pageout.heuristics.actions import action_of
from pageout.heuristics.outcomes import (
    EXIT_0,
    INTERRUPTED,
    REJECTED,
    RUNNING,
    UNKNOWN,
    is_failure,
    outcome_of,
    went_wrong,
)

_MOST_USES = 600
_MOST_WAITING = 200
_MOST_RUNNING = 40
_MOST_PATHS = 20
_MOST_KINDS_OF_DEED = 100
_REF = re.compile(r"po:(\d{1,12})(?:-(\d{1,12}))?")
_REF_REACH = 400
_ID_WORD = re.compile(r"[\w-]+")
_SHORTEST_UNLABELLED_ID = 5


class Waiting(TypedDict):
    """A call that has no result yet."""

    key: str
    use: Use
    paths: list[str]
    at_risk: list[str]
    arguments: Any
    """Only those of a to-do list or a question."""
    in_background: bool
    polls: str
    """The id of the running work that it names."""


@dataclass
class Activity:
    uses: dict[str, Use] = field(default_factory=dict)
    """Oldest first. A repeated call replaces its earlier run."""
    uses_forgotten: int = 0
    """How many, other than deeds, have gone to keep the ledger bounded."""
    waiting: dict[str, Waiting] = field(default_factory=dict)
    running: dict[str, str] = field(default_factory=dict)
    """For the id of each command or agent that was not seen to end, the key of the use that started it."""
    deed_counts: dict[str, list[int]] = field(default_factory=dict)
    """For each tool, how many deeds it did in the whole session, and the first and the last of them."""
    files: Files = field(default_factory=dict)
    todo_list: todos.Todos = field(default_factory=dict)
    todo_number: int = 0
    """The call that last changed the to-do list."""

    def add_call(self, call: Entry, step: int, turn: int) -> Use:
        action = action_of(call)
        use = new_use(call, action, step, turn)
        self.waiting[call.call_id] = Waiting(
            key=repeat_key(call, action),
            use=use,
            paths=list(action.paths[:_MOST_PATHS]),
            at_risk=list(action.at_risk[:_MOST_PATHS]),
            arguments=call.arguments if action.effect in ("todo", "ask") else None,
            in_background=background.runs_in_background(call),
            polls="" if action.shell or action.paths else self._polled_id(call),
        )
        _trim(self.waiting, _MOST_WAITING)
        return use

    def add_result(self, result: Entry) -> Waiting | None:
        """Gives the call that it answers."""
        waiting = self.waiting.pop(result.call_id, None)
        if not waiting:
            return None
        use = waiting["use"]
        use["result"], use["result_chars"] = result.number, len(result.text)
        use["chars"] += len(result.text)
        use["outcome"] = outcome_of(use["tool"], use["effect"], result)
        if waiting["polls"] in self.running:
            self._follow_poll(waiting, result)
        else:
            self._follow_start(waiting, result)
        if use["outcome"] not in (RUNNING, REJECTED, INTERRUPTED):
            use["quote"] = quote_for(use, result.text)
        self._follow_effect(waiting, result)
        earlier = self.uses.pop(waiting["key"], None)
        if earlier:
            use["repeats"] = earlier["repeats"] + 1
        self.uses[waiting["key"]] = use
        if len(self.uses) > _MOST_USES:
            self.uses_forgotten += self.uses.pop(self._least_needed_use())["effect"] != "deed"
        return waiting

    def end_running(self, running_id: str, outcome: str, output: str) -> Use | None:
        """Give the use that started this work its outcome."""
        started = self.uses.get(self.running.pop(running_id, ""))
        if started:
            started["outcome"] = outcome
            started["quote"] = quote_for(started, output)
        return started

    def _polled_id(self, call: Entry) -> str:
        if not self.running:
            return ""
        for name, value in call.arguments_object.items():
            is_labelled = "id" in name.lower()
            for word in _ID_WORD.findall(str(value)[:_REF_REACH]):
                if word in self.running and (is_labelled or len(word) >= _SHORTEST_UNLABELLED_ID):
                    return str(word)
        return ""

    def _follow_start(self, waiting: Waiting, result: Entry) -> None:
        use = waiting["use"]
        if use["outcome"] != RUNNING and not waiting["in_background"]:
            return
        if went_wrong(use["outcome"]) or use["outcome"] == EXIT_0:
            return
        use["outcome"] = RUNNING
        running_id = background.running_id(result, waiting["in_background"]) or f"po:{result.number}"
        self.running[running_id] = waiting["key"]
        _trim(self.running, _MOST_RUNNING)

    def _follow_poll(self, waiting: Waiting, result: Entry) -> None:
        """A poll that sees the work end gives that work its outcome. The poll itself did nothing."""
        poll = waiting["use"]
        ending = background.reported_status(result)
        has_exit_code = poll["outcome"] == EXIT_0 or poll["outcome"].startswith("failed (")
        if has_exit_code:
            ending = poll["outcome"]
        elif background.stops_work(poll["tool"]) and not is_failure(poll["outcome"]):
            ending = background.STOPPED
        if ending:
            self.end_running(waiting["polls"], ending, result.text)
        poll["effect"], poll["outcome"] = "search", UNKNOWN

    def _follow_effect(self, waiting: Waiting, result: Entry) -> None:
        use = waiting["use"]
        use["files"] = [self._touch(path, use) for path in waiting["paths"]]
        if waiting["at_risk"] and use["outcome"] != REJECTED:
            mark_at_risk(self.files, waiting["at_risk"], use["call"])
        if use["effect"] == "deed" and use["outcome"] != REJECTED:
            count, first, _ = self.deed_counts.get(use["tool"], [0, result.number, 0])
            self.deed_counts[use["tool"]] = [count + 1, first, result.number]
            _trim(self.deed_counts, _MOST_KINDS_OF_DEED)
        elif use["effect"] == "todo" and not went_wrong(use["outcome"]):
            self.todo_list = todos.updated(self.todo_list, waiting["arguments"], result)
            self.todo_number = use["call"]
        elif use["effect"] == "own tool":
            self._follow_paging(use, result)

    def _touch(self, path: str, use: Use) -> str:
        key = key_of(self.files, path)
        if went_wrong(use["outcome"]):
            if key in self.files:
                touch(self.files, key, path, use["step"])
            return key
        file = touch(self.files, key, path, use["step"])
        if use["effect"] in CHANGES_A_FILE:
            file["changed"] = use["call"]
            file["edits"] += 1
        elif use["effect"] == "read":
            file["read"] = use["result"]
        return key

    def _follow_paging(self, paging: Use, result: Entry) -> None:
        """What the agent got back from the archive is likely to be needed again."""
        ref = _REF.search(paging["target"]) or _REF.search(result.text, 0, _REF_REACH)
        if not ref:
            return
        numbers = range(int(ref[1]), int(ref[2] or ref[1]) + 1)
        for key, use in list(self.uses.items()):
            if use["result"] in numbers or use["call"] in numbers:
                use["paged_in"] = paging["step"]
                self.uses[key] = self.uses.pop(key)
        if paging["target"].startswith("po:"):
            paging["paged_in"] = paging["step"]

    def _least_needed_use(self) -> str:
        """A deed cannot be had again by looking, so deeds outlast other calls."""
        for key, use in islice(self.uses.items(), _MOST_USES * 3 // 4):
            if use["effect"] != "deed" and use["outcome"] != RUNNING:
                return key
        return next(iter(self.uses))


def _trim(items: dict[str, Any], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]
