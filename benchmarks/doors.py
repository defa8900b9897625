"""Every operation through every door, on a small, a usual and a ten-times session."""

import json
from functools import partial
from pathlib import Path

import inputs
from measuring import PAGEOUT, Client, HttpClient, HttpServer, run, timed, typical

from pageout import Session

SIZES = (20_000, 200_000, 2_000_000)
RUNS = 3
NOTE = {"completed": ["Read the module"], "next_action": "Edit it"}
QUERY = "public signature"


def _calls(messages: list[dict]) -> dict[str, tuple[str, dict]]:
    sized = {"messages": messages, "budget_tokens": 16_000}
    return {
        "prune_preview": ("prune_preview", sized),
        "compact": ("compact", sized),
        "first search": ("transcript_search", {"query": "modernise"}),
        "search": ("transcript_search", {"query": QUERY}),
        "read a ref": ("transcript_search", {"ref": "po:4"}),
        "checkpoint_write": ("checkpoint_write", NOTE),
        "checkpoint_read": ("checkpoint_read", {}),
    }


def _time_calls(client: Client, messages: list[dict]) -> dict[str, float]:
    client.settle()
    return {name: client.call(tool, session="s", **arguments) for name, (tool, arguments) in _calls(messages).items()}


def through_mcp(store: Path, messages: list[dict]) -> dict[str, float]:
    with Client(store) as client:
        return _time_calls(client, messages)


def through_http(store: Path, messages: list[dict]) -> dict[str, float]:
    with HttpServer(store) as server, HttpClient(server, server.token("bench")) as client:
        return _time_calls(client, messages)


def through_python(store: Path, messages: list[dict]) -> dict[str, float]:
    session = Session("s", home=store)
    return {
        name: timed(partial(getattr(session, tool), **arguments))
        for name, (tool, arguments) in _calls(messages).items()
    }


def through_commands(store: Path, messages: list[dict]) -> dict[str, float]:
    file = store.with_suffix(".json")
    file.write_text(json.dumps(messages))
    sized = str(file), "--session", "s", "--budget", "16000"
    commands = {
        "prune_preview": ("preview", *sized),
        "compact": ("compact", *sized),
        "first search": ("search", "modernise", "--session", "s"),
        "search": ("search", QUERY, "--session", "s"),
        "read a ref": ("show", "po:s:4"),
        "checkpoint_read": ("checkpoints", "cp-1", "--session", "s"),
        "export": ("export", "s"),
        "report": ("report", "s"),
        "replay": ("replay", str(file)),
        "import": ("import", str(file), "--session", "imported"),
        "forget": ("forget", "imported"),
    }
    return {name: timed(partial(run, store, *PAGEOUT, *command)) for name, command in commands.items()}


def through_hooks(store: Path, messages: list[dict]) -> dict[str, float]:
    log = store.with_suffix(".jsonl")
    inputs.write_log(log, len(messages), len(json.dumps(messages)))
    payload = json.dumps({"session_id": log.stem, "transcript_path": str(log), "source": "compact"}).encode()
    events = {"import": "PreCompact", "checkpoint_write": "SessionStart"}
    return {
        name: timed(partial(run, store, *PAGEOUT, "hook", "claude-code", event, stdin=payload))
        for name, event in events.items()
    }


DOORS = {
    "MCP": through_mcp,
    "Python": through_python,
    "Command": through_commands,
    "Hook": through_hooks,
    "HTTP": through_http,
}


def doors(folder: Path) -> None:
    cells: dict[str, dict[str, list[str]]] = {}
    for place, (door, measure) in enumerate(DOORS.items()):
        for size in SIZES:
            seeds = range(size + place * RUNS, size + (place + 1) * RUNS)
            runs = [measure(folder / f"store{seed}", inputs.history(size, seed)) for seed in seeds]
            for name in runs[0]:
                median = typical(times[name] for times in runs)
                cells.setdefault(name, {}).setdefault(door, []).append(f"{median:,.{1 if median < 10 else 0}f}")
    print(f"\nMilliseconds at {' / '.join(f'{size:,}' for size in SIZES)} tokens\n")
    print(f"| Operation | {' | '.join(DOORS)} |\n|{'---|' * (len(DOORS) + 1)}")
    for name, by_door in cells.items():
        print(f"| {name} | {' | '.join(' / '.join(by_door.get(door, [])) for door in DOORS)} |")
