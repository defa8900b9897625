"""The part of the ledger that holds what was done: calls, how they ended, and the agent's plan."""

import re
from dataclasses import dataclass, field
from typing import Any, TypedDict
from zlib import crc32

from pageout.compaction.excerpts import one_line
from pageout.compaction.ledger import todos
from pageout.compaction.ledger.files import Files, key_of, touch
from pageout.conversation.entry import Entry
from pageout.heuristics.actions import Action, Effect, action_of
from pageout.heuristics.outcomes import OK, REJECTED, RUNNING, background_process, failure_line, outcome_of, went_wrong

_MOST_USES, _MOST_WAITING, _MOST_ANSWERS, _MOST_PATHS = 500, 200, 20, 20
_TARGET_CHARS = 400
_RANGE_KEYS = ("offset", "limit", "view_range", "start_line", "end_line", "startLine", "pages")
_REF = re.compile(r"po:(\d{1,12})(?:-(\d{1,12}))?")


class Use(TypedDict):
    """A call and its result."""

    call: int
    result: int
    step: int
    turn: int
    tool: str
    effect: Effect
    target: str
    shell: bool
    files: list[str]
    whole: bool
    """It shows or replaces all of its file."""
    outcome: str
    quote: str
    chars: int
    repeats: int
    paged_in: int
    """The step at which the agent last got it back from the archive, or 0."""


class Waiting(TypedDict):
    """A call that has no result yet."""

    key: str
    use: Use
    paths: list[str]
    todos: Any
    polls: str


@dataclass
class Activity:
    uses: dict[str, Use] = field(default_factory=dict)
    """Oldest first. A repeated call replaces its earlier run."""
    waiting: dict[str, Waiting] = field(default_factory=dict)
    processes: dict[str, str] = field(default_factory=dict)
    """The key of the use that started each command that is still running."""
    answers: list[Use] = field(default_factory=list)
    files: Files = field(default_factory=dict)
    todo_list: todos.Todos = field(default_factory=dict)
    plan: Use | None = None

    def add_call(self, call: Entry, step: int, turn: int) -> None:
        action = action_of(call)
        arguments = call.arguments if isinstance(call.arguments, dict) else {}
        part = [arguments[key] for key in _RANGE_KEYS if arguments.get(key)]
        reads_all = action.effect == "read" and not part and action.paths == (action.target,)
        use = Use(
            call=call.number, result=0, step=step, turn=turn, tool=call.tool, effect=action.effect,
            target=action.target[:_TARGET_CHARS], shell=action.shell, files=[], outcome="", quote="",
            whole=reads_all or action.effect == "write", chars=len(call.text), repeats=0, paged_in=0,
        )  # fmt: skip
        same = {"run": action.target, "read": f"{action.target}{part}", "todo": ""}.get(action.effect, call.text)
        self.waiting[call.call_id] = Waiting(
            key=f"{action.effect} {len(same)} {crc32(same.encode(errors='replace'))}",
            use=use,
            paths=list(action.paths[:_MOST_PATHS]),
            todos=arguments if action.effect == "todo" else None,
            polls=str(arguments.get("session_id")),
        )
        _trim(self.waiting, _MOST_WAITING)

    def add_result(self, result: Entry) -> None:
        if not (waiting := self.waiting.pop(result.call_id, None)):
            return
        use = waiting["use"]
        use["result"], use["outcome"] = result.number, outcome_of(Action(use["effect"], ""), result)
        use["chars"] += len(result.text)
        self._follow_process(waiting, result)
        self._quote(use, result)
        use["files"] = [self._touch(path, use) for path in waiting["paths"]]
        if use["effect"] == "todo" and not went_wrong(use["outcome"]):
            self.todo_list = todos.updated(self.todo_list, waiting["todos"], result)
        elif use["effect"] == "memory" and (ref := _REF.search(use["target"]) or _REF.search(result.text, 0, 400)):
            self._page_in(int(ref[1]), int(ref[2] or ref[1]), use["step"])
            use["paged_in"] = use["step"] if use["target"].startswith("po:") else 0
        if earlier := self.uses.pop(waiting["key"], None):
            use["repeats"] = earlier["repeats"] + 1
        self.uses[waiting["key"]] = use
        _trim(self.uses, _MOST_USES)

    def _follow_process(self, waiting: Waiting, result: Entry) -> None:
        """A poll that sees a command end gives that command its outcome."""
        use = waiting["use"]
        if use["outcome"] == RUNNING:
            self.processes.setdefault(background_process(result), waiting["key"])
            _trim(self.processes, _MOST_WAITING)
        elif started := self.uses.get(self.processes.pop(waiting["polls"], "")):
            started["outcome"], use["outcome"] = use["outcome"], OK
            self._quote(started, result)

    def _quote(self, use: Use, result: Entry) -> None:
        failed = went_wrong(use["outcome"])
        if use["effect"] == "ask" or use["outcome"] == REJECTED:
            answer = result.text.partition("the user said:")[2] if failed else result.text
            self.answers = [*self.answers[1 - _MOST_ANSWERS :], {**use, "quote": one_line(answer, 600)}]
        elif failed:
            use["quote"] = one_line(failure_line(result.text), 200)
        elif use["effect"] == "other":
            # What an unknown tool did, such as a booking, shows only in its reply.
            use["quote"] = one_line(result.text, 70)
        if use["effect"] == "plan":
            self.plan = {**use, "quote": "" if failed else one_line(result.text, 120)}

    def _touch(self, path: str, use: Use) -> str:
        key = key_of(self.files, path)
        if went_wrong(use["outcome"]):
            if key in self.files:
                touch(self.files, key, path, use["step"])
            return key
        file = touch(self.files, key, path, use["step"])
        if use["effect"] in ("edit", "write"):
            file["changed"], file["edits"] = use["call"], file["edits"] + 1
        elif use["effect"] == "read":
            file["read"] = use["result"]
        return key

    def _page_in(self, first: int, last: int, step: int) -> None:
        for key, use in list(self.uses.items()):
            if first <= use["result"] <= last or first <= use["call"] <= last:
                use["paged_in"] = step
                self.uses[key] = self.uses.pop(key)


def _trim(items: dict[str, Any], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]
