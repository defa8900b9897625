"""What the plugin of OpenCode or Kilo sends before a model call, late in a long session and just under the trigger."""

import json
from pathlib import Path

from measuring import PAGEOUT, run

COMPACTED_STEPS = 1_000
NEW_STEPS = 70
OUTPUT = "worker finished a batch of the nightly run\n" * 84
REQUEST = {"type": "text", "text": "Work."}


def version1_payload(folder: Path) -> dict:
    messages = [{"info": {"id": "ask", "role": "user"}, "parts": [REQUEST]}]
    for step in range(COMPACTED_STEPS + NEW_STEPS):
        # The metadata repeats the output for display.
        state = {"status": "completed", "input": {"command": f"run {step}"}, "output": OUTPUT}
        state["metadata"] = {"output": OUTPUT}
        part = {"type": "tool", "tool": "bash", "callID": f"c{step}", "state": state}
        messages.append({"info": {"id": f"m{step}", "role": "assistant"}, "parts": [part]})
    return _after_compaction(folder, "kilo", {"session_id": "one"}, messages, NEW_STEPS)


def version2_payload(folder: Path) -> dict:
    messages = [{"id": "ask", "role": "user", "content": [REQUEST], "metadata": {}}]
    for step in range(COMPACTED_STEPS + NEW_STEPS):
        names = {"id": f"c{step}", "name": "shell"}
        call = {"type": "tool-call", **names, "input": {"command": f"run {step}"}}
        result = {"type": "tool-result", **names, "result": {"type": "text", "value": OUTPUT}}
        messages += [{"id": f"m{step}", "role": "assistant", "content": [call]}, {"role": "tool", "content": [result]}]
    about = {"session_id": "two", "version": 2, "model": "model", "usage": {}}
    return _after_compaction(folder, "opencode", about, messages, 2 * NEW_STEPS)


def _after_compaction(folder: Path, host: str, about: dict, messages: list[dict], new: int) -> dict:
    stdin = json.dumps(about | {"messages": messages[:-new]}).encode()
    reply = json.loads(run(folder / "store", *PAGEOUT, "hook", host, "request", stdin=stdin))
    view = reply["view"]["messages"]
    return about | {"stamp": reply["stamp"], "replaced": len(view), "messages": view + messages[-new:]}
