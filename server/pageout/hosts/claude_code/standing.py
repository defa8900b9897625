"""Instructions that must outlive a compaction. The host puts them back after its own summary, not after a mod's."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pageout.conversation import tokens
from pageout.conversation.entry import Message
from pageout.hosts.claude_code.live_log import LiveRow
from pageout.hosts.claude_code.log.entries import rendered
from pageout.wires.content import read_content

_MOST_TOKENS = 5_000
_LEAST_TOKENS = 100
LISTING = "listing"
OUTPUT = "output"
_TAG = "pageout-standing"
_CARRIED = re.compile(rf'<{_TAG} kind="([\w ]+)" name=("[^\n]*")>\n[^\n]*\n(.*?)\n</{_TAG}>', re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]+)</command-name>")
_HEADINGS = {
    "skill": "This skill was loaded earlier. Its guidance still applies; do not repeat steps that are done.",
    "memory": "These project instructions were loaded earlier, and still apply.",
    "plan": "The plan file, as it was at the last compaction.",
    "plan mode": "Plan mode was on at the last compaction.",
    LISTING: "What the host had announced at the last compaction.",
    OUTPUT: "Where the output of this background command is written.",
}
_INSTRUCTIONS = ("skill", "memory", "plan", "plan mode")
_CUT_NOTICE = "\n(Cut short here. Load it again for the rest.)"


@dataclass(frozen=True)
class LoadedInstruction:
    """A skill, a project's instructions, the plan or the like, which the host loaded into the history."""

    kind: str
    name: str
    text: str
    kept_with_row: int | None = None
    """The row with which the host would keep it."""

    def wrapped(self) -> str:
        """The text that puts it back."""
        text = self.text.replace(f"</{_TAG}", f"<\\/{_TAG}")
        return f'<{_TAG} kind="{self.kind}" name={json.dumps(self.name)}>\n{_HEADINGS[self.kind]}\n{text}\n</{_TAG}>'


def carried(rows: Sequence[LiveRow]) -> dict[int, list[LoadedInstruction]]:
    """What the last compaction put back, by row. It follows the checkpoint, and nobody typed it."""
    by_row = {}
    for index, row in enumerate(rows[1:], 1):
        text = row.given["text"]
        could_be_ours = row.given["role"] == "user" and "promptSource" not in row.logged
        if not could_be_ours or not _CARRIED.match(text):
            break
        found = _CARRIED.findall(text)
        by_row[index] = [LoadedInstruction(kind, json.loads(name), body) for kind, name, body in found]
    return by_row


def carried_of(kinds: Collection[str], rows: Sequence[LiveRow]) -> Iterator[LoadedInstruction]:
    for items in carried(rows).values():
        yield from (item for item in items if item.kind in kinds)


def standing_in(rows: Sequence[LiveRow], budget: int) -> list[LoadedInstruction]:
    """The newest version of each instruction, oldest first. Where they exceed `budget`, the older ones are cut."""
    newest: dict[tuple[str, str], LoadedInstruction] = {}
    for item in _all_versions(rows):
        # Removed first, so that it moves to the end.
        newest.pop((item.kind, item.name), None)
        newest[item.kind, item.name] = item
    items = [item for item in map(_with_current_plan, newest.values()) if item.text.strip()]
    if sum(tokens.count(item.wrapped()) for item in items) <= budget:
        return items
    kept = []
    for item in reversed(items):
        item = _cut(item, max(_LEAST_TOKENS, min(_MOST_TOKENS, budget)))
        budget -= tokens.count(item.wrapped())
        kept.append(item)
    kept.reverse()
    return kept


def _all_versions(rows: Sequence[LiveRow]) -> Iterator[LoadedInstruction]:
    skill_of_call = {}
    for row in rows:
        for call in row.given["toolUses"]:
            skill_of_call[call["tool_use_id"]] = call["input"].get("skill")

    yield from carried_of(_INSTRUCTIONS, rows)
    for index, row in enumerate(rows):
        command = _COMMAND.search(row.given["text"])
        for hidden in row.hidden_rows:
            if hidden["type"] == "attachment":
                yield from _in_attachment(hidden, index)
                continue
            skill = skill_of_call.get(hidden.get("sourceToolUseID"))
            if not skill and command:
                skill = command[1]
            if not skill:
                continue
            text = read_content(hidden["message"]["content"])[0]
            if not text.startswith("<local-command-"):
                yield LoadedInstruction("skill", str(skill), text, index)


def _in_attachment(row: Message, index: int) -> Iterator[LoadedInstruction]:
    attachment = row["attachment"]
    match attachment:
        case {"type": "nested_memory", "path": str(path)}:
            yield LoadedInstruction("memory", path, rendered(row), index)
        case {"type": "invoked_skills", "skills": list(skills)}:
            for skill in skills:
                yield LoadedInstruction("skill", skill["name"], skill["content"], index)
        case {"type": "plan_mode", "reminderType": "full"}:
            yield LoadedInstruction("plan mode", "", rendered(row), index)
        case {"type": "plan_mode_exit"}:
            # An empty version withdraws the earlier one.
            yield LoadedInstruction("plan mode", "", "", index)
    if isinstance(attachment.get("planFilePath"), str):
        yield LoadedInstruction("plan", attachment["planFilePath"], "")


def _with_current_plan(item: LoadedInstruction) -> LoadedInstruction:
    """A plan with the text that its file has now. Anything else is unchanged."""
    if item.kind != "plan" or not Path(item.name).is_file():
        return item
    return replace(item, text=Path(item.name).read_text("utf-8-sig", "replace"))


def _cut(item: LoadedInstruction, most_tokens: int) -> LoadedInstruction:
    size = tokens.count(item.text.removesuffix(_CUT_NOTICE))
    if size <= most_tokens:
        return item
    chars = len(item.text) * most_tokens // size
    return replace(item, text=item.text[:chars] + _CUT_NOTICE)
