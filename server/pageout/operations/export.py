"""The whole uncompacted history of a branch, in any wire format."""

from dataclasses import replace

from pageout.archive.catch_up import follows_log
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.wires import WIRES


def export(transcript: Transcript, format: str, head: int | None = None) -> list[Message]:
    if format not in WIRES:
        raise BadInput(f"There is no format {format!r}. The formats are {', '.join(WIRES)}.")
    if head is not None and not transcript.is_in_a_history(head):
        raise BadInput(f"Session {transcript.name} has no history that ends at po:{head}.")
    entries = list(transcript.walk(transcript.branch(head).runs, media=True))
    if follows_log(transcript):
        entries = _by_turn(entries)
    return WIRES[format].join(entries)


def _by_turn(entries: list[Entry]) -> list[Entry]:
    """Hosts log parallel calls and their results as they happen. A history has the calls, then the results."""
    answered = {entry.call_id for entry in entries if entry.kind == "result"}
    ordered: list[Entry] = []
    held: list[Entry] = []
    waiting: set[str] = set()
    for entry in entries:
        if waiting and not entry.by_model:
            held.append(entry)
        else:
            ordered.append(entry)
        if entry.kind == "call" and entry.call_id in answered:
            waiting.add(entry.call_id)
        elif entry.kind == "result":
            waiting.discard(entry.call_id)
        if not waiting:
            ordered += sorted(held, key=lambda entry: entry.kind != "result")
            held = []
    return [replace(entry, opens=False) for entry in [*ordered, *held]]
