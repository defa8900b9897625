"""The CPU time of each hook that a host runs on every model call, when nothing is due."""

import json
import resource
from pathlib import Path

import opencode_check
from measuring import PAGEOUT, row, run, typical

MOST_MS = 100
RUNS = 11
STEPS = 100
# With the first request's 10,000 tokens, the history ends just under the trigger.
TOKENS_PER_STEP = 900
OUTPUT = "worker finished a batch of the nightly run\n" * 84


def gemini_payload(folder: Path) -> dict:
    """Gemini CLI logs each reply three times as it grows, and each result twice."""
    lines = [{"sessionId": "session", "projectHash": "h"}, {"id": "u", "type": "user", "content": [{"text": "Work."}]}]
    messages = [{"role": "user", "content": "<session_context></session_context>"}]
    for step in range(STEPS):
        usage = {"input": 10_000 + step * TOKENS_PER_STEP}
        reply = {"id": f"g{step}", "type": "gemini", "model": "gemini", "content": "Next.", "tokens": usage}
        call = {"id": f"c{step}", "name": "read_file", "args": {}}
        result = [{"functionResponse": {"id": call["id"], "response": {"output": OUTPUT}}}]
        lines += [reply, reply | {"toolCalls": [call]}, reply | {"toolCalls": [call | {"result": result}]}]
        lines.append({"id": f"u{step}", "type": "user", "content": result})
        messages.append({"role": "model", "content": "Next."})
    log = folder / "session.jsonl"
    log.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return {"session_id": "session", "transcript_path": str(log), "llm_request": {"messages": messages}}


def between_steps_payload(folder: Path) -> dict:
    """The shims of pi and Hermes send only sizes, and start no process at all on most steps."""
    log = folder / "pi.jsonl"
    lines = [{"type": "session", "id": "steps"}]
    for step in range(STEPS):
        result = {"role": "toolResult", "toolCallId": f"c{step}", "content": [{"type": "text", "text": OUTPUT}]}
        lines.append({"type": "message", "message": result})
    log.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return {"session_id": "steps", "transcript_path": str(log), "tokens": 90_000, "reported": 89_000}


HOOKS = {
    ("pi", "check"): between_steps_payload,
    ("hermes", "check"): between_steps_payload,
    ("gemini", "BeforeModel"): gemini_payload,
    ("kilo", "check"): opencode_check.version1_payload,
    ("opencode", "check"): opencode_check.version2_payload,
}


def model_call_hooks(folder: Path) -> None:
    for (host, event), payload_in in HOOKS.items():
        stdin = json.dumps(payload_in(folder)).encode()
        used = typical(_cpu_ms(folder / "store", host, event, stdin) for _ in range(RUNS))
        operation = f"Hook `{host} {event}` with nothing due"
        row(operation, f"{used:.0f} ms of CPU", f"at most {MOST_MS} ms", used <= MOST_MS)


def _cpu_ms(store: Path, host: str, event: str, stdin: bytes) -> float:
    before = _seconds_of_children()
    reply = run(store, *PAGEOUT, "hook", host, event, stdin=stdin)
    used = _seconds_of_children() - before
    if json.loads(reply).keys() - {"checkAt"}:
        raise RuntimeError(f"the hook failed, or something was due: {reply!r}")
    return used * 1_000


def _seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
