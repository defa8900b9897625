"""Instructions that must outlive a compaction. The host puts them back after its own summary, not after a mod's."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pageout.conversation import tokens
from pageout.conversation.entry import Message
from pageout.hosts.claude_code.live_log import LiveRow
from pageout.hosts.claude_code.log.entries import rendered
from pageout.wires.content import read_content

_ITEM_TOKENS = 5_000
_LEAST_TOKENS = 100
_TAG = "pageout-standing"
_CARRIED = re.compile(rf'<{_TAG} kind="([\w ]+)" name=("[^\n]*")>\n[^\n]*\n(.*)\n</{_TAG}>\s*', re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]+)</command-name>")
_HEADINGS = {
    "skill": "This skill was loaded earlier. Its guidance still applies; do not repeat steps that are done.",
    "memory": "These project instructions were loaded earlier, and still apply.",
    "plan": "The plan file, as it was at the last compaction.",
    "plan mode": "Plan mode was on at the last compaction.",
    "environment": "The environment at the last compaction.",
}
_CUT = "\n(Cut short here. Load it again for the rest.)"


@dataclass(frozen=True)
class Standing:
    kind: str
    name: str
    text: str
    rides_with: int | None = None
    """The row with which the host would keep it."""

    def wrapped(self) -> str:
        text = self.text.replace(f"</{_TAG}", f"<\\/{_TAG}")
        return f'<{_TAG} kind="{self.kind}" name={json.dumps(self.name)}>\n{_HEADINGS[self.kind]}\n{text}\n</{_TAG}>'


def carried(rows: Sequence[LiveRow]) -> dict[int, Standing]:
    """What the last compaction put back, by row. It follows the checkpoint, and nobody typed it."""
    items = {}
    for index, row in enumerate(rows[1:], 1):
        match = _CARRIED.fullmatch(row.given["text"])
        if not match or match[1] not in _HEADINGS or row.given["role"] != "user" or "promptSource" in row.logged:
            break
        items[index] = Standing(match[1], json.loads(match[2]), match[3])
    return items


def standing_in(rows: Sequence[LiveRow], budget: int) -> list[Standing]:
    """Oldest first. Where they exceed `budget`, the older ones are cut."""
    newest: dict[tuple[str, str], Standing] = {}
    for item in _mentions(rows):
        newest.pop((item.kind, item.name), None)
        newest[item.kind, item.name] = item
    fitted = []
    for item in map(_refreshed, reversed(newest.values())):
        if item.text.strip():
            fitted.append(_cut(item, max(_LEAST_TOKENS, min(_ITEM_TOKENS, budget))))
            budget -= tokens.count(fitted[-1].wrapped())
    return fitted[::-1]


def _mentions(rows: Sequence[LiveRow]) -> Iterator[Standing]:
    skills = {call["tool_use_id"]: call["input"].get("skill") for row in rows for call in row.given["toolUses"]}
    yield from carried(rows).values()
    for index, row in enumerate(rows):
        command = _COMMAND.search(row.given["text"])
        for rider in row.riders:
            if rider["type"] == "attachment":
                yield from _attached(rider, index)
            elif name := skills.get(rider.get("sourceToolUseID")) or (command and command[1]):
                text = read_content(rider["message"]["content"])[0]
                if not text.startswith("<local-command-"):
                    yield Standing("skill", str(name), text, index)


def _attached(rider: Message, index: int) -> Iterator[Standing]:
    match attachment := rider["attachment"]:
        case {"type": "nested_memory", "path": str(path)}:
            yield Standing("memory", path, rendered(rider), index)
        case {"type": "invoked_skills", "skills": list(skills)}:
            yield from (Standing("skill", skill["name"], skill["content"], index) for skill in skills)
        case {"type": "environment"} if "# Environment\n" in rendered(rider):
            yield Standing("environment", "", rendered(rider), index)
        case {"type": "plan_mode", "reminderType": "full"} | {"type": "plan_mode_exit"}:
            yield Standing("plan mode", "", rendered(rider) if attachment["type"] == "plan_mode" else "", index)
    if isinstance(attachment.get("planFilePath"), str):
        yield Standing("plan", attachment["planFilePath"], "")


def _refreshed(item: Standing) -> Standing:
    if item.kind != "plan" or not Path(item.name).is_file():
        return item
    return replace(item, text=Path(item.name).read_text("utf-8-sig", "replace"))


def _cut(item: Standing, limit: int) -> Standing:
    size = tokens.count(item.text.removesuffix(_CUT))
    return item if size <= limit else replace(item, text=item.text[: len(item.text) * limit // size] + _CUT)
