"""The checkpoint's account of the work: what is finished, what failed and what is next."""

from collections import Counter
from collections.abc import Collection, Iterator

from pageout.compaction.checkpoint.allocator import Allocator
from pageout.compaction.checkpoint.renderer import quoted
from pageout.compaction.checkpoint.sections import Section, Share
from pageout.compaction.excerpts import excerpt, one_line
from pageout.compaction.ledger import Ledger
from pageout.compaction.ledger.activity import Use
from pageout.compaction.past import Past
from pageout.conversation.entry import Entry
from pageout.heuristics.outcomes import went_wrong

_FAILURES_SHOWN = 6
_FAILURE_STEPS = 80
_LOOKING = ("read", "search", "memory")
_DOING = ("run", "delegate", "other")
_ITEM_CHARS = 500
COMMAND_CHARS = 300


def add_notes(allocator: Allocator, past: Past) -> list[str]:
    """Gives a line for whatever did not fit."""
    note = past.note
    for section, text in (
        (Section.NEXT_ACTION, note.next_action),
        (Section.STATE, note.state),
        (Section.SUMMARY, note.summary),
    ):
        if text:
            _add_prose(allocator, section, Entry("note", "assistant", text, number=past.note_number), section.share)
    missed = allocator.fill(
        Section.PENDING, ((i, f"- {one_line(item, _ITEM_CHARS)}") for i, item in enumerate(note.pending))
    )
    newest_first = reversed(list(enumerate(note.completed)))
    missed += allocator.fill(Section.MILESTONES, ((i, f"- {one_line(item, _ITEM_CHARS)}") for i, item in newest_first))
    return [f"- {len(missed)} milestones and decisions: checkpoint_read lists them."] if missed else []


def _add_prose(allocator: Allocator, section: Section, entry: Entry, share: float, label: str = "") -> None:
    reserve = allocator.reserve_after(share)
    if not allocator.put(section, entry.number, (label + quoted(entry.text)).strip(), reserve):
        room = allocator.room - reserve - allocator.heading_size(section) - allocator.measure(label + quoted("\n\n "))
        if room > allocator.total // 200:
            allocator.put(
                section, entry.number, (label + quoted(excerpt(entry, entry.text, room, allocator.measure))).strip()
            )


def add_narratives(allocator: Allocator, past: Past) -> None:
    for entry in reversed(past.narratives[-12:]):
        _add_prose(allocator, Section.NARRATIVE, entry, Share.ALL, f"[po:{entry.block['first']}-{entry.block['last']}]")


def add_plan(allocator: Allocator, past: Past) -> None:
    ledger = past.ledger
    items = list(enumerate(ledger.activity.todo_list.items()))
    open_first = sorted(items, key=lambda item: item[1][1][0] == "completed")
    lines = (
        (i, f"- [{one_line(status, 20)}] {key + ' ' if key[0] == '#' else ''}{one_line(text, 300)}")
        for i, (key, (status, text)) in open_first
    )
    allocator.fill(Section.TODOS, lines)
    waiting = [call["use"] for call in ledger.activity.waiting.values() if call["use"]["effect"] == "plan"]
    if (plan := waiting[-1] if waiting else ledger.activity.plan) and (
        call := past.load([plan["call"]]).get(plan["call"])
    ):
        answer = plan["outcome"] + _quote(plan) if plan["result"] else "awaiting approval"
        text = Entry("note", "assistant", str(call.arguments["plan"]), number=call.number)
        _add_prose(
            allocator,
            Section.PLAN,
            text,
            Section.PLAN.share if ledger.dialogue.turn_count - plan["turn"] < 3 else Share.OLD_PLAN,
            f"[po:{call.number}] ({answer})",
        )
    answers = (
        (use["result"], f"- [po:{use['result']}] {_what(use)}{_quote(use)}")
        for use in reversed(ledger.activity.answers)
    )
    allocator.fill(Section.ANSWERS, answers)


def add_files_changed(allocator: Allocator, past: Past) -> list[str]:
    changed = [file for file in reversed(past.ledger.activity.files.values()) if file["changed"]]
    lines = [(float(file["changed"]) + i / 1e4, f"- {one_line(file['path'], 400)}") for i, file in enumerate(changed)]
    known = {file["path"] for file in changed}
    noted = [
        (-1.0 - i, f"- {one_line(path, 400)} (noted by the model)")
        for i, path in enumerate(reversed(past.note.files))
        if path not in known
    ]
    missed = allocator.fill(Section.FILES_CHANGED, [*noted[:20], *lines, *noted[20:]])
    refs = [int(order) for order in missed if order > 0]
    return (
        [f"- {len(missed)} more files" + (f", changed within po:{min(refs)}-{max(refs)}." if refs else ".")]
        if missed
        else []
    )


def add_files_read(allocator: Allocator, ledger: Ledger, share: float) -> None:
    read = [file for file in reversed(ledger.activity.files.values()) if file["read"] and not file["changed"]]
    lines = (
        (file["read"] + i / 1e4, f"- {one_line(file['path'], 400)} po:{file['read']}") for i, file in enumerate(read)
    )
    allocator.fill(Section.FILES_READ, lines, share)


def add_failures(allocator: Allocator, ledger: Ledger, shown: Collection[int]) -> None:
    failures = [use for use in _open_failures(ledger) if use["result"] not in shown][:_FAILURES_SHOWN]
    lines = ((use["result"], f"- [po:{use['result']}] {_what(use)}{_quote(use)}") for use in failures)
    allocator.fill(Section.FAILURES, lines)


def _open_failures(ledger: Ledger) -> Iterator[Use]:
    """Newest first. A later success of the same program or on the same file closes a failure."""
    succeeded: set[str] = set()
    for use in sorted(ledger.activity.uses.values(), key=lambda use: -use["result"]):
        if ledger.step - use["step"] > _FAILURE_STEPS:
            return
        subject = f"{use['effect']} {' '.join(use['files']) or _program(use['target'])}"
        if use["quote"] and went_wrong(use["outcome"]) and use["effect"] not in _LOOKING and subject not in succeeded:
            yield use
        if not went_wrong(use["outcome"]):
            succeeded.add(subject)


def _program(command: str) -> str:
    """A command without its redirections and filters."""
    return command.partition(" 2>")[0].partition(" |")[0].strip()


def add_commands(allocator: Allocator, ledger: Ledger, shown: Collection[int], share: float) -> None:
    """A command that was run again and again is the way to build or test. Many alike count for less and less."""
    done = [use for use in ledger.activity.uses.values() if use["effect"] in _DOING and use["result"] not in shown]
    alike: Counter[tuple[str, ...]] = Counter()
    costs = {}
    for use in reversed(done):
        alike[kind := (use["tool"], *use["target"].split()[:1]) if use["shell"] else (use["tool"],)] += 1
        staleness = (ledger.step - use["step"] + 20) * alike[kind]
        costs[use["result"]] = staleness * (len(use["target"]) + 60) / (1 + 2 * use["repeats"]) ** 2
    done.sort(key=lambda use: costs[use["result"]])
    allocator.fill(Section.COMMANDS, ((use["result"], command_line(use)) for use in done), share)


def command_line(use: Use) -> str:
    quote = _quote(use) if use["effect"] == "other" else ""
    tool = "" if use["shell"] else f"{one_line(use['tool'], 60)} "
    return f"- {tool}{one_line(use['target'], COMMAND_CHARS)} → {use['outcome']} po:{use['result']}{quote}"


def add_remarks(allocator: Allocator, ledger: Ledger, shown: Collection[int]) -> None:
    """What the model said while working on the newest request: its findings and its dead ends."""
    since = ledger.dialogue.turns[-1]["number"] if ledger.dialogue.turns else 0
    reply = ledger.dialogue.turns[-1]["reply_number"] if ledger.dialogue.turns else 0
    remarks = [
        (n, text) for n, text in reversed(ledger.dialogue.remarks) if n > since and n != reply and n not in shown
    ]
    allocator.fill(Section.REMARKS, ((n, f"- [po:{n}] {one_line(text, 280)}") for n, text in remarks[:8]), quotes=True)
    untold = [
        (n, text)
        for n, text in reversed(ledger.dialogue.findings)
        if n not in shown and not allocator.has(Section.REMARKS, n)
    ]
    allocator.fill(Section.FINDINGS, ((n, f"- [po:{n}] {text}") for n, text in untold), quotes=True)


def _quote(use: Use) -> str:
    return use["quote"] and f"; tool output: {use['quote']}"


def _what(use: Use) -> str:
    return f"{one_line(use['tool'], 60)} {one_line(use['target'], 120)} → {use['outcome']}"
