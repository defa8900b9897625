"""The facts of a session, folded from its originals one entry at a time.

Its size is bounded and it is plain data, so a later compaction folds only what is new and gets the same result as
one that started from the first entry.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from pageout.compaction.excerpts import one_line
from pageout.compaction.ledger.activity import Activity, Waiting
from pageout.compaction.ledger.dialogue import Dialogue
from pageout.compaction.ledger.heat import Mentions, mention
from pageout.compaction.ledger.uses import Use
from pageout.conversation.entry import Entry
from pageout.heuristics.answers import Answer, answers_to, holds_users_words, reason_for_refusal
from pageout.heuristics.background import notifications_in
from pageout.heuristics.outcomes import REJECTED, RUNNING, went_wrong

_VERSION = 4
_SUBJECT_CHARS = 100
_QUESTION_CHARS = 400
_PLAN_ANSWER_CHARS = 60


@dataclass
class Ledger:
    through: int = 0
    step: int = 0
    models_last_entry: int = 0
    """Results after it are unread."""
    model_spoke_last: bool = False
    format: str = ""
    """That of the newest call."""
    dialogue: Dialogue = field(default_factory=Dialogue)
    activity: Activity = field(default_factory=Activity)
    names: Mentions = field(default_factory=dict)

    def fold(self, entries: Iterable[Entry]) -> None:
        for entry in entries:
            self._count(entry)
            self.dialogue.add(entry, self.step)
            if entry.kind == "call":
                self._add_call(entry)
            elif entry.kind == "result":
                self._add_result(entry)
            elif entry.kind == "context":
                self._add_notifications(entry)
            if entry.kind in ("call", "user", "assistant"):
                mention(self.names, entry.text, self.step, is_call=entry.kind == "call")

    def saved(self) -> dict[str, Any]:
        return {**vars(self), "dialogue": vars(self.dialogue), "activity": vars(self.activity), "version": _VERSION}

    @classmethod
    def restored(cls, saved: dict[str, Any]) -> "Ledger | None":
        """None for one that another release saved: it is then folded again."""
        if saved.pop("version") != _VERSION:
            return None
        saved["dialogue"], saved["activity"] = Dialogue(**saved["dialogue"]), Activity(**saved["activity"])
        return cls(**saved)

    def _count(self, entry: Entry) -> None:
        self.through = entry.number
        if entry.by_model:
            self.step += not self.model_spoke_last
            self.models_last_entry = entry.number
        self.model_spoke_last = entry.by_model

    def _add_call(self, call: Entry) -> None:
        self.format = call.format
        use = self.activity.add_call(call, self.step, self.dialogue.turn_count)
        if use["effect"] == "plan":
            self.dialogue.add_text(call.number, "plan", call.arguments["plan"], self.step, "no answer yet")

    def _add_result(self, result: Entry) -> None:
        """Some results are part of the dialogue: an answer, a refusal, a subagent's report."""
        running = dict(self.activity.running)
        call = self.activity.add_result(result)
        if not call:
            return
        use = call["use"]
        if use["effect"] == "plan":
            self._answer_plan(use, result)
        if use["outcome"] == REJECTED:
            self.dialogue.add_turn(result, reason_for_refusal(result), self.step, f"refused {_subject(use)}")
        elif use["effect"] == "ask" and holds_users_words(use["tool"], result):
            lines = map(_with_question, answers_to(call["arguments"], result))
            self.dialogue.add_turn(result, "\n".join(lines), self.step, "answered the model's question")
        else:
            self._add_report(call, running, result)

    def _add_report(self, call: Waiting, was_running: dict[str, str], result: Entry) -> None:
        """A subagent reports in its call's result, or in that of the poll that sees it end."""
        use = self.activity.uses.get(was_running.get(call["polls"], ""), call["use"])
        if use["effect"] == "delegate" and use["outcome"] != RUNNING and not went_wrong(use["outcome"]):
            self._tell_report(result.number, result.text, use["target"])

    def _answer_plan(self, use: Use, result: Entry) -> None:
        answer = use["outcome"]
        if not went_wrong(answer):
            first_sentence = result.text.strip().partition("\n")[0].partition(". ")[0]
            answer = f"tool output then: {one_line(first_sentence, _PLAN_ANSWER_CHARS)}"
        for text in reversed(self.dialogue.texts):
            if text["number"] == use["call"]:
                text["about"] = answer
                return

    def _add_notifications(self, entry: Entry) -> None:
        about, reports = [], []
        for notification in notifications_in(entry.text):
            if notification.status in ("", "running"):
                continue
            started = self.activity.end_running(notification.id, notification.status, notification.summary)
            if notification.report:
                reports.append(notification.report)
                about.append(started["target"] if started else notification.summary)
        if reports:
            self._tell_report(entry.number, "\n\n".join(reports), "; ".join(about))

    def _tell_report(self, number: int, report: str, about: str) -> None:
        self.dialogue.add_text(number, "report", report, self.step, about)
        # The files that a subagent names are those that the model goes on to read.
        mention(self.names, report, self.step)


def _subject(use: Use) -> str:
    if use["effect"] == "plan":
        return f"the plan po:{use['call']}"
    return one_line(f"the call {use['tool']} {use['target']}", _SUBJECT_CHARS)


def _with_question(answer: Answer) -> str:
    line = f"Q: {one_line(answer.question, _QUESTION_CHARS)} A: {answer.words}"
    if answer.meaning:
        line += f" (the model's option: {one_line(answer.meaning, _QUESTION_CHARS)})"
    return line
