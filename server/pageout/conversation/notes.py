"""What the agent says about its own progress, with `checkpoint_write` or `notes`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from pageout.conversation.entry import Entry


@dataclass
class Note:
    """What the agent wrote in one call, or several such notes folded into one."""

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
        """The note as it is archived: Markdown to search, and its fields as the block."""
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
        parts = []
        for heading, body in sections.items():
            if body:
                parts.append(f"## {heading}\n{body}")
        return "\n\n".join(parts)


def _bullets(items: list[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def rule_key(rule: str) -> str:
    """A key that is equal for rules that differ only in case, spacing or a final full stop."""
    return " ".join(rule.split()).casefold().rstrip(".")


def fold_notes(entries: Iterable[Entry]) -> Note:
    """One note from many. Milestones, files and rules add up; the other fields are the newest."""
    folded = Note()
    rules: dict[str, str] = {}
    completed: dict[str, None] = {}
    files: dict[str, None] = {}
    for entry in entries:
        note = Note(**entry.block)
        for rule in note.retire_rules:
            rules.pop(rule_key(rule), None)
        for rule in note.rules:
            rules[rule_key(rule)] = rule
        completed |= dict.fromkeys(note.completed)
        files |= dict.fromkeys(note.files)
        if note.title:
            folded.title = note.title
        if note.summary:
            folded.summary = note.summary
        if note.next_action:
            folded.state = note.state
            folded.pending = note.pending
            folded.next_action = note.next_action
    folded.rules = list(rules.values())
    folded.completed = list(completed)
    folded.files = list(files)
    return folded
