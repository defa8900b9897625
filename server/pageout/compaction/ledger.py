"""The facts of a session, folded from its originals one entry at a time.

Its size is bounded and it is plain JSON, so a later compaction folds only what is new and gets the same result as
one that started from the first entry.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypedDict, TypeVar
from zlib import crc32

from pageout.compaction import todos
from pageout.compaction.dialogue import Turn, finding_in, reply_of, thinned, turn_of
from pageout.compaction.excerpts import one_line
from pageout.conversation.actions import Action, Effect, action_of, file_key, same_file
from pageout.conversation.authorship import is_standing_instruction
from pageout.conversation.entry import Entry
from pageout.conversation.names import names_in
from pageout.conversation.outcomes import OK, RUNNING, background_process, failure_line, outcome_of, went_wrong

VERSION = 1
_MOST_USES, _MOST_FILES, _MOST_NAMES, _MOST_WAITING = 500, 400, 2_000, 200
_MOST_REMARKS, _MOST_BRIEFINGS = 40, 8
_TARGET_CHARS = 400
_NAMED_CHARS = 20_000
_COOLING_STEPS = 20
_RANGE_KEYS = ("offset", "limit", "view_range", "start_line", "end_line", "startLine", "pages")
_REF = re.compile(r"po:(\d{1,12})(?:-(\d{1,12}))?")

T = TypeVar("T")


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
    paged_in: bool


class File(TypedDict):
    path: str
    changed: int
    """The entry that last changed it, or 0."""
    read: int
    step: int
    edits: int
    heat: float


@dataclass
class Ledger:
    version: int = VERSION
    through: int = 0
    step: int = 0
    model_spoke_last: bool = False
    format: str = ""
    turn_count: int = 0
    turns: list[Turn] = field(default_factory=list)
    briefings: list[Turn] = field(default_factory=list)
    remarks: list[tuple[int, str]] = field(default_factory=list)
    """The model's newest prose."""
    findings: list[tuple[int, str]] = field(default_factory=list)
    processes: dict[str, str] = field(default_factory=dict)
    """The use that started each command that is still running."""
    waiting: dict[str, tuple[str, Use, list[str], Any]] = field(default_factory=dict)
    uses: dict[str, Use] = field(default_factory=dict)
    """Oldest first. A repeated call replaces its earlier run."""
    answers: list[Use] = field(default_factory=list)
    files: dict[str, File] = field(default_factory=dict)
    todo_list: todos.Todos = field(default_factory=dict)
    plan: Use | None = None
    names: dict[str, tuple[float, float, int]] = field(default_factory=dict)
    """How much each was used in calls and in prose, and the step of its last use."""

    def fold(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self.through = entry.number
            self.step += entry.by_model and not self.model_spoke_last
            self.model_spoke_last = entry.by_model
            if entry.kind == "call":
                self._call(entry)
            elif entry.kind == "result":
                self._result(entry)
            elif entry.kind == "assistant" and entry.text.strip():
                self._remark(entry)
            elif entry.kind == "user" or (entry.kind == "context" and is_standing_instruction(entry.text)):
                self._turn(entry)
            elif entry.kind == "context" and self.turns and self.turns[-1]["number"] == entry.number - 1:
                self.turns[-1]["attached"] = "" if entry.text.startswith("<") else one_line(entry.text, 200)

    def _turn(self, entry: Entry) -> None:
        if not (turn := turn_of(entry)):
            return
        if entry.kind == "context":
            others = [known for known in self.briefings if known["text"][:80] != turn["text"][:80]]
            self.briefings = [*others, turn][-_MOST_BRIEFINGS:]
        else:
            self.turn_count += 1
            if len(self.turns) > 2 and len(reply := self.turns[-3]["reply"]) > 620:
                self.turns[-3]["reply"] = f"{reply[:300]} … {reply[-300:]}"
            self.turns.append(turn)
            self.turns = thinned(self.turns)
            self._mention(entry.text, in_call=False)

    def _remark(self, entry: Entry) -> None:
        text = reply_of(entry)
        self.remarks = [*self.remarks[1 - _MOST_REMARKS :], (entry.number, text)]
        if finding := finding_in(entry.text):
            self.findings = [*self.findings[1 - _MOST_REMARKS :], (entry.number, finding)]
        if self.turns:
            self.turns[-1]["reply"], self.turns[-1]["reply_number"] = text, entry.number
        self._mention(entry.text, in_call=False)

    def _call(self, entry: Entry) -> None:
        action = action_of(entry)
        self.format = entry.format or self.format
        if self.turns:
            self.turns[-1]["reply"], self.turns[-1]["reply_number"] = "", 0
        arguments = entry.arguments if isinstance(entry.arguments, dict) else {}
        partial = [arguments[key] for key in _RANGE_KEYS if arguments.get(key)]
        whole = action.effect == "write" or (
            action.effect == "read" and not partial and action.paths == (action.target,)
        )
        use = Use(
            call=entry.number, result=0, step=self.step, turn=self.turn_count, tool=entry.tool, effect=action.effect,
            target=action.target[:_TARGET_CHARS], shell=action.shell, files=[], whole=whole, outcome="", quote="",
            chars=len(entry.text), repeats=0, paged_in=False,
        )  # fmt: skip
        identity = {"run": action.target, "read": f"{action.target}{partial}", "todo": ""}.get(
            action.effect, entry.text
        )
        key = f"{action.effect} {len(identity)} {crc32(identity.encode(errors='replace'))}"
        self.waiting[entry.call_id] = (
            key,
            use,
            list(action.paths[:20]),
            arguments if action.effect == "todo" else arguments.get("session_id"),
        )
        _trim(self.waiting, _MOST_WAITING)
        self._mention(entry.text, in_call=True)

    def _result(self, entry: Entry) -> None:
        if entry.call_id not in self.waiting:
            return
        key, use, paths, arguments = self.waiting.pop(entry.call_id)
        use["result"], use["outcome"] = entry.number, outcome_of(Action(use["effect"], ""), entry)
        use["chars"] += len(entry.text)
        self._follow_process(key, use, entry, str(arguments))
        failed = went_wrong(use["outcome"])
        if use["effect"] == "ask" or use["outcome"].startswith("rejected"):
            self.answers = [*self.answers[-19:], {**use, "quote": one_line(_answer(entry.text, failed), 600)}]
        elif failed:
            use["quote"] = one_line(failure_line(entry.text), 200)
        use["files"] = [self._touch(path, use, failed) for path in paths]
        if use["effect"] == "todo" and not failed:
            self.todo_list = todos.updated(self.todo_list, arguments, entry)
        elif use["effect"] == "plan":
            self.plan = {**use, "quote": "" if failed else one_line(entry.text, 120)}
        elif use["effect"] == "memory" and (ref := _REF.search(use["target"]) or _REF.search(entry.text, 0, 400)):
            self._page_in(int(ref[1]), int(ref[2] or ref[1]))
        if earlier := self.uses.pop(key, None):
            use["repeats"] = earlier["repeats"] + 1
        self.uses[key] = use
        _trim(self.uses, _MOST_USES)

    def _follow_process(self, key: str, use: Use, result: Entry, polled: str) -> None:
        """A poll that sees a command end gives that command its outcome."""
        if (started := self.uses.get(self.processes.get(polled, ""))) and use["outcome"] != RUNNING:
            del self.processes[polled]
            started["outcome"], use["outcome"] = use["outcome"], OK
            started["quote"] = one_line(failure_line(result.text), 200) if went_wrong(started["outcome"]) else ""
        elif use["outcome"] == RUNNING:
            self.processes.setdefault(background_process(result), key)
            _trim(self.processes, _MOST_WAITING)

    def _touch(self, path: str, use: Use, failed: bool) -> str:
        key = self._key_of(path)
        if failed and key not in self.files:
            return key
        file = self.files.pop(key, None) or File(path=path, changed=0, read=0, step=self.step, edits=0, heat=0.0)
        file["path"] = max(file["path"], path, key=len)
        file["heat"], file["step"] = cooled(file["heat"], self.step - file["step"]) + 1, self.step
        if use["effect"] in ("edit", "write") and not failed:
            file["changed"], file["edits"] = use["call"], file["edits"] + 1
        elif use["effect"] == "read" and not failed:
            file["read"] = use["result"]
        self.files[key] = file
        if len(self.files) > _MOST_FILES:
            older = list(self.files)[: _MOST_FILES // 2]
            del self.files[next((known for known in older if not self.files[known]["changed"]), older[0])]
        return key

    def _key_of(self, path: str) -> str:
        if path in self.files:
            return path
        name = path.rpartition("/")[2]
        alike = [key for key, file in self.files.items() if key.endswith(name) and same_file(file["path"], path)]
        return (
            alike[0] if len(alike) == 1 and (file_key(path) == file_key(alike[0]) or "/" in path.lstrip("./")) else path
        )

    def _page_in(self, first: int, last: int) -> None:
        for key, use in list(self.uses.items()):
            if first <= use["result"] <= last or first <= use["call"] <= last:
                use["paged_in"] = True
                self.uses[key] = self.uses.pop(key)

    def _mention(self, text: str, in_call: bool) -> None:
        found = names_in(text[:_NAMED_CHARS])
        # A name among hundreds says less about what the agent is working on than one among three.
        share = len(found) ** -0.5 if found else 0.0
        for name in sorted(found):
            called, said, step = self.names.get(name, (0.0, 0.0, self.step))
            cooling = cooled(1.0, self.step - step)
            self.names[name] = called * cooling + share * in_call, said * cooling + share * (not in_call), self.step
        if len(self.names) > _MOST_NAMES:
            warmest = sorted(self.names.items(), key=lambda item: -cooled(sum(item[1][:2]), self.step - item[1][2]))
            self.names = dict(warmest[: _MOST_NAMES * 3 // 4])


def cooled(heat: float, steps: int) -> float:
    """Slower than exponential: what was hot long ago is still likelier to return than what never was."""
    return heat / (1 + steps / _COOLING_STEPS)


def _answer(text: str, refused: bool) -> str:
    return text.partition("the user said:")[2] if refused else text


def _trim(items: dict[str, T], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]
