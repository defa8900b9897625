"""What the agent says about its own progress, with `checkpoint_write` or `notes`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from pageout.conversation.entry import Entry


@dataclass
class Note:
    title: str = ""
    completed: list[str] = field(default_factory=list)
    state: str = ""
    pending: list[str] = field(default_factory=list)
    next_action: str = ""
    files: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    retire_rules: list[str] = field(default_factory=list)
    summary: str = ""

    def entry(self) -> Entry:
        fields = {name: value for name, value in asdict(self).items() if value}
        return Entry("note", "assistant", self.markdown(), block=fields)

    def markdown(self) -> str:
        sections = {
            "Summary": self.summary,
            "Completed milestones": _bullets(self.completed),
            "Current state": self.state,
            "Pending decisions": _bullets(self.pending),
            "Next action": self.next_action,
            "Files": _bullets(self.files),
            "Rules pinned by the model": _bullets(self.rules),
            "Rules retired by the model": _bullets(self.retire_rules),
        }
        return "\n\n".join(f"## {heading}\n{body}" for heading, body in sections.items() if body)


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def same_rule(rule: str) -> str:
    return " ".join(rule.split()).casefold().rstrip(".")


def fold_notes(entries: Iterable[Entry]) -> Note:
    """Milestones, files and rules add up. State, pending decisions and next action are the newest."""
    folded = Note()
    rules: dict[str, str] = {}
    completed: dict[str, None] = {}
    files: dict[str, None] = {}
    for note in (Note(**entry.block) for entry in entries):
        for rule in note.retire_rules:
            rules.pop(same_rule(rule), None)
        rules |= {same_rule(rule): rule for rule in note.rules}
        completed |= dict.fromkeys(note.completed)
        files |= dict.fromkeys(note.files)
        folded.title = note.title or folded.title
        folded.summary = note.summary or folded.summary
        if note.next_action:
            folded.state, folded.pending, folded.next_action = note.state, note.pending, note.next_action
    folded.rules, folded.completed, folded.files = list(rules.values()), list(completed), list(files)
    return folded
