"""What the host had told the model of itself, and would tell it again at once after a summary of its own."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

from pageout.conversation.entry import Message
from pageout.hosts.claude_code.history import Output
from pageout.hosts.claude_code.live_log import LiveRow
from pageout.hosts.claude_code.log.entries import rendered
from pageout.hosts.claude_code.standing import LISTING, OUTPUT, LoadedInstruction, carried_of

_LISTING_TYPE = re.compile(r"\w+_(?:delta|listing)|environment|model")
_OUTPUT_FILE = re.compile(r"Output is being written to: ([^\n]+?\.output)\b")


def listings_in(rows: Sequence[LiveRow], kept: Collection[int]) -> list[LoadedInstruction]:
    """The lists of tools, skills, agents and so on, as far as they do not stay with the rows in `kept`."""
    texts = {item.name: [item.text] for item in carried_of([LISTING], rows)}
    announced = set()
    for index, row in enumerate(rows):
        for hidden in row.hidden_rows:
            name = hidden.get("attachment", {}).get("type", "")
            if not _LISTING_TYPE.fullmatch(name):
                continue
            # The first after a compaction is complete. It has no text if the mod dropped it as a repeat.
            if name not in announced and rendered(hidden):
                texts[name] = []
            announced.add(name)
            if index not in kept and rendered(hidden):
                texts.setdefault(name, []).append(rendered(hidden))
    return [LoadedInstruction(LISTING, name, "\n".join(parts)) for name, parts in texts.items() if parts]


def output_files(rows: Sequence[LiveRow], checkpoint: str) -> list[LoadedInstruction]:
    """Where the background commands that the checkpoint names write their output."""
    items = {item.name: item for item in carried_of([OUTPUT], rows)}
    for index, row in enumerate(rows):
        for result in row.given["toolResults"]:
            for path in _OUTPUT_FILE.findall(result["text"])[:1]:
                task = PurePath(path).stem
                items[task] = LoadedInstruction(OUTPUT, task, path, index)
    return [item for task, item in items.items() if re.search(rf"\bid {re.escape(task)}\b", checkpoint)]


def with_loaded_tools(output: Sequence[Output], rows: Sequence[LiveRow]) -> list[Output]:
    """The compacted rows, plus the searches that loaded tools. A tool is loaded only while such a result is sent."""
    output = list(output)
    loaded: set[str] = set()
    for index in output:
        if isinstance(index, int):
            loaded |= _tools_loaded_by(rows[index])
    calls = {call["tool_use_id"]: call for row in rows for call in row.given["toolUses"]}
    for index in reversed(range(len(rows))):
        tools = _tools_loaded_by(rows[index])
        results = rows[index].given["toolResults"]
        if tools <= loaded or len(results) != 1 or results[0]["tool_use_id"] not in calls:
            continue
        loaded |= tools
        _keep_whole(output, index, calls[results[0]["tool_use_id"]])
    return output


def _tools_loaded_by(row: LiveRow) -> set[str]:
    tools = set()
    for block in row.blocks:
        if block.get("type") == "tool_result" and isinstance(block.get("content"), list):
            tools |= {part["tool_name"] for part in block["content"] if part.get("type") == "tool_reference"}
    return tools


def _keep_whole(output: list[Output], result_row: int, call: Message) -> None:
    """Put a result's own row in place of its receipt, or else the pair after the checkpoint."""
    for position, row in enumerate(output):
        match row:
            case {"toolResults": [{"tool_use_id": answered}]} if answered == call["tool_use_id"]:
                output[position] = result_row
                return
    # The call's own row would be joined with what is kept of the same reply further on.
    output[1:1] = [{"role": "assistant", "text": "", "toolUses": [call]}, result_row]
