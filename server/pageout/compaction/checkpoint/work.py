"""The checkpoint's account of the work: what is finished, what failed and what is next."""

from collections import Counter
from collections.abc import Collection, Iterator

from pageout.compaction.checkpoint.allocator import Sheet, quoted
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


def add_notes(sheet: Sheet, memory: Past) -> list[str]:
    """Gives a line for whatever did not fit."""
    note = memory.note
    for section, text, fraction in (
        ("next", note.next_action, 0.05),
        ("state", note.state, 0.08),
        ("summary", note.summary, 0.15),
    ):
        if text:
            _add_prose(sheet, section, Entry("note", "assistant", text, number=memory.note_number), fraction)
    missed = sheet.fill(
        "pending", ((i, f"- {one_line(item, _ITEM_CHARS)}") for i, item in enumerate(note.pending)), 0.06
    )
    newest_first = reversed(list(enumerate(note.completed)))
    missed += sheet.fill("milestones", ((i, f"- {one_line(item, _ITEM_CHARS)}") for i, item in newest_first), 0.12)
    return [f"- {len(missed)} milestones and decisions: checkpoint_read lists them."] if missed else []


def _add_prose(sheet: Sheet, section: str, entry: Entry, fraction: float, label: str = "") -> None:
    floor = sheet.share(fraction)
    if not sheet.put(section, entry.number, (label + quoted(entry.text)).strip(), floor):
        room = sheet.room - floor - sheet.heading_size(section) - sheet.measure(label + quoted("\n\n "))
        if room > sheet.total // 200:
            sheet.put(section, entry.number, (label + quoted(excerpt(entry, entry.text, room, sheet.measure))).strip())


def add_narratives(sheet: Sheet, memory: Past) -> None:
    for entry in reversed(memory.narratives[-12:]):
        _add_prose(sheet, "narrative", entry, 1.0, f"[po:{entry.block['first']}-{entry.block['last']}]")


def add_plan(sheet: Sheet, memory: Past) -> None:
    ledger = memory.ledger
    items = list(enumerate(ledger.activity.todo_list.items()))
    open_first = sorted(items, key=lambda item: item[1][1][0] == "completed")
    lines = (
        (i, f"- [{one_line(status, 20)}] {key + ' ' if key[0] == '#' else ''}{one_line(text, 300)}")
        for i, (key, (status, text)) in open_first
    )
    sheet.fill("todos", lines, 0.08)
    waiting = [call["use"] for call in ledger.activity.waiting.values() if call["use"]["effect"] == "plan"]
    if (plan := waiting[-1] if waiting else ledger.activity.plan) and (
        call := memory.load([plan["call"]]).get(plan["call"])
    ):
        answer = plan["outcome"] + _quote(plan) if plan["result"] else "awaiting approval"
        text = Entry("note", "assistant", str(call.arguments["plan"]), number=call.number)
        _add_prose(
            sheet,
            "plan",
            text,
            0.08 if ledger.dialogue.turn_count - plan["turn"] < 3 else 0.025,
            f"[po:{call.number}] ({answer})",
        )
    answers = (
        (use["result"], f"- [po:{use['result']}] {_what(use)}{_quote(use)}")
        for use in reversed(ledger.activity.answers)
    )
    sheet.fill("answers", answers, 0.05)


def add_files_changed(sheet: Sheet, memory: Past, fraction: float) -> list[str]:
    changed = [file for file in reversed(memory.ledger.activity.files.values()) if file["changed"]]
    lines = [(float(file["changed"]) + i / 1e4, f"- {one_line(file['path'], 400)}") for i, file in enumerate(changed)]
    known = {file["path"] for file in changed}
    noted = [
        (-1.0 - i, f"- {one_line(path, 400)} (noted by the model)")
        for i, path in enumerate(reversed(memory.note.files))
        if path not in known
    ]
    missed = sheet.fill("changed", [*noted[:20], *lines, *noted[20:]], fraction)
    refs = [int(order) for order in missed if order > 0]
    return (
        [f"- {len(missed)} more files" + (f", changed within po:{min(refs)}-{max(refs)}." if refs else ".")]
        if missed
        else []
    )


def add_files_read(sheet: Sheet, ledger: Ledger, fraction: float) -> None:
    read = [file for file in reversed(ledger.activity.files.values()) if file["read"] and not file["changed"]]
    lines = (
        (file["read"] + i / 1e4, f"- {one_line(file['path'], 400)} po:{file['read']}") for i, file in enumerate(read)
    )
    sheet.fill("read", lines, fraction)


def add_failures(sheet: Sheet, ledger: Ledger, shown: Collection[int]) -> None:
    failures = [use for use in _open_failures(ledger) if use["result"] not in shown][:_FAILURES_SHOWN]
    lines = ((use["result"], f"- [po:{use['result']}] {_what(use)}{_quote(use)}") for use in failures)
    sheet.fill("errors", lines, 0.04)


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


def add_commands(sheet: Sheet, ledger: Ledger, shown: Collection[int], fraction: float) -> None:
    """A command that was run again and again is the way to build or test. Many alike count for less and less."""
    done = [use for use in ledger.activity.uses.values() if use["effect"] in _DOING and use["result"] not in shown]
    alike: Counter[tuple[str, ...]] = Counter()
    costs = {}
    for use in reversed(done):
        alike[kind := (use["tool"], *use["target"].split()[:1]) if use["shell"] else (use["tool"],)] += 1
        staleness = (ledger.step - use["step"] + 20) * alike[kind]
        costs[use["result"]] = staleness * (len(use["target"]) + 60) / (1 + 2 * use["repeats"]) ** 2
    done.sort(key=lambda use: costs[use["result"]])
    sheet.fill("commands", ((use["result"], command_line(use)) for use in done), fraction)


def command_line(use: Use) -> str:
    quote = _quote(use) if use["effect"] == "other" else ""
    tool = "" if use["shell"] else f"{one_line(use['tool'], 60)} "
    return f"- {tool}{one_line(use['target'], COMMAND_CHARS)} → {use['outcome']} po:{use['result']}{quote}"


def add_remarks(sheet: Sheet, ledger: Ledger, shown: Collection[int], fraction: float) -> None:
    """What the model said while working on the newest request: its findings and its dead ends."""
    since = ledger.dialogue.turns[-1]["number"] if ledger.dialogue.turns else 0
    reply = ledger.dialogue.turns[-1]["reply_number"] if ledger.dialogue.turns else 0
    remarks = [
        (n, text) for n, text in reversed(ledger.dialogue.remarks) if n > since and n != reply and n not in shown
    ]
    sheet.fill("remarks", ((n, f"- [po:{n}] {one_line(text, 280)}") for n, text in remarks[:8]), fraction)
    untold = [
        (n, text) for n, text in reversed(ledger.dialogue.findings) if n not in shown and not sheet.has("remarks", n)
    ]
    sheet.fill("findings", ((n, f"- [po:{n}] {text}") for n, text in untold), fraction)


def _quote(use: Use) -> str:
    return use["quote"] and f"; tool output: {use['quote']}"


def _what(use: Use) -> str:
    return f"{one_line(use['tool'], 60)} {one_line(use['target'], 120)} → {use['outcome']}"
