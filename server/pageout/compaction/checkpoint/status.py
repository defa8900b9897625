"""What stands at the end of the story: running work, open failures, the to-do list, and the files."""

from collections.abc import Collection, Iterator

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.calls import describe
from pageout.compaction.checkpoint.renderer import fenced
from pageout.compaction.checkpoint.sections import Section
from pageout.compaction.checkpoint.story import Story
from pageout.compaction.excerpts import one_line
from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.files import File
from pageout.compaction.ledger.uses import Use
from pageout.compaction.past import Past
from pageout.heuristics.commands import without_preamble
from pageout.heuristics.outcomes import RUNNING, is_failure, went_wrong

_MOST_FAILURES = 6
_FAILURE_STEPS = 80
_ONLY_LOOKING = ("read", "search", "own tool", "todo")
_PATH_CHARS = 400
_STATUS_CHARS = 20
_TODO_CHARS = 300
_FIRST_NOTED_FILES = 20
# Keeps apart the positions of files that one call changed.
_NEXT_FILE = 1e-4


def add_running(allocator: Allocator, ledger: Ledger) -> None:
    lines = []
    for running_id, key in reversed(ledger.activity.running.items()):
        use = ledger.activity.uses.get(key)
        if use and use["outcome"] == RUNNING:
            known_as = "" if running_id.startswith("po:") else f" when last seen; id {running_id}"
            lines.append((use["result"], f"- [po:{use['result']}] {describe(use)}{known_as}"))
    allocator.fill(Section.RUNNING, lines)


def add_failures(allocator: Allocator, ledger: Ledger, shown: Collection[int]) -> set[int]:
    """Gives the results that it lists."""
    failures = [use for use in _open_failures(ledger) if use["result"] not in shown][:_MOST_FAILURES]
    lines = {use["result"]: f"- [po:{use['result']}] {describe(use)}" for use in failures}
    missed = allocator.fill(Section.FAILURES, lines.items(), quotes=True)
    return {number for number in lines if number not in missed}


def _open_failures(ledger: Ledger) -> Iterator[Use]:
    """Newest first. A later success of the same program or on the same file closes a failure."""
    tried_again: set[str] = set()
    for use in sorted(ledger.activity.uses.values(), key=lambda use: -use["result"]):
        if ledger.step - use["step"] > _FAILURE_STEPS:
            return
        subject = " ".join(use["files"]) or _program(use)
        is_a_past_lookup = use["effect"] == "lookup" and (use["shell"] or use["turn"] < ledger.dialogue.turn_count)
        if use["effect"] in _ONLY_LOOKING or is_a_past_lookup or subject in tried_again:
            continue
        if is_failure(use["outcome"]):
            yield use
        if is_failure(use["outcome"]) or not went_wrong(use["outcome"]):
            tried_again.add(subject)


def _program(use: Use) -> str:
    """A command without its redirections and filters."""
    command = without_preamble(use["target"]).partition(" 2>")[0].partition(" |")[0].strip()
    return f"{use['tool']} {command}"


def add_todos(story: Story, ledger: Ledger) -> None:
    """A list that the user may since have overtaken goes into the story, where it was written."""
    allocator, number = story.allocator, ledger.activity.todo_number
    items = {key: _todo_line(key, *item) for key, item in ledger.activity.todo_list.items()}
    unfinished = [line for key, line in items.items() if ledger.activity.todo_list[key][0] != "completed"]
    reserve = allocator.reserve_after(Section.TODOS.share)
    lines = list(items.values())
    while lines:
        text = "\n".join(lines)
        if len(lines) < len(items):
            text += f"\n({len(items) - len(lines)} more are left out)"
        if ledger.dialogue.user_spoke_after(number):
            label = f"[po:{number}] Model's to-do list (the user has spoken since):\n{fenced(text)}"
            fits = allocator.put(story.section_at(number), number, label, reserve)
        else:
            fits = allocator.put(Section.TODOS, number, f"As the model left it at po:{number}:\n{text}", reserve)
        if fits:
            return
        lines = unfinished if len(unfinished) < len(lines) else lines[: len(lines) * 2 // 3]


def _todo_line(key: str, status: str, text: str) -> str:
    task_id = f"{key} " if key.startswith("#") else ""
    return f"- [{one_line(status, _STATUS_CHARS)}] {task_id}{one_line(text, _TODO_CHARS)}"


def add_files_changed(allocator: Allocator, past: Past) -> list[float]:
    """Gives the positions of those that did not fit: the call that changed each, or below 0 for one only noted."""
    changed = [file for file in reversed(past.ledger.activity.files.values()) if file["changed"]]
    lines = []
    for index, file in enumerate(changed):
        lines.append((file["changed"] + index * _NEXT_FILE, _changed_line(file)))
    known = {file["path"] for file in changed}
    noted = []
    for index, path in enumerate(reversed(past.note.files), 1):
        if path not in known:
            noted.append((-float(index), f"- {one_line(path, _PATH_CHARS)} (noted by the model)"))
    return allocator.fill(Section.FILES_CHANGED, [*noted[:_FIRST_NOTED_FILES], *lines, *noted[_FIRST_NOTED_FILES:]])


def add_files_read(allocator: Allocator, ledger: Ledger) -> list[float]:
    """Gives the results of the reads that did not fit."""
    lines = []
    for index, file in enumerate(reversed(ledger.activity.files.values())):
        if file["read"] and not file["changed"]:
            lines.append((file["read"] + index * _NEXT_FILE, _read_line(file)))
    return allocator.fill(Section.FILES_READ, lines)


def _changed_line(file: File) -> str:
    line = f"- {one_line(file['path'], _PATH_CHARS)}"
    if file["named_at"] > file["changed"]:
        line += f" (may be changed, moved or removed since, at po:{file['named_at']})"
    return line


def _read_line(file: File) -> str:
    line = f"- {one_line(file['path'], _PATH_CHARS)} po:{file['read']}"
    if file["at_risk"] > file["read"]:
        line += f" (may have changed since, at po:{file['at_risk']})"
    return line
