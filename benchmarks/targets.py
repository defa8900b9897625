"""Each speed target, beside its floor."""

import json
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp

import importing
import inputs
from measuring import FLOOR, PAGEOUT, Client, peak_megabytes, percentile_95, ratio_row, row, run, timed, typical

from pageout import Session

CONTEXTS = (5_000, 30_000, 80_000)


def start(folder: Path) -> None:
    times: dict[str, list[float]] = {"ours": [], "floor": []}
    for _ in range(21):
        for name, command in (("ours", None), ("floor", FLOOR)):
            with Client(folder / name, command) as client:
                times[name].append(client.start_ms)
    ratio_row("Start to `tools/list`", typical(times["ours"]), typical(times["floor"]), 1.15)
    with Client(folder / "ours") as client:
        client.settle()
        idle = peak_megabytes(client.process.pid, "VmRSS")
    row("Idle memory", f"{idle:.0f} MB", "under 150 MB", idle < 150)


def time_first_compact(folder: Path, histories: Iterable[inputs.Messages]) -> tuple[float, float, float, float]:
    """Each history gets new servers, which have loaded their tokenizer."""
    ours, floors, searchable, peak = [], [], [], 0.0
    for messages in histories:
        stores = Path(mkdtemp(dir=folder))
        with Client(stores / "floor", FLOOR) as floor:
            floor.call("count_and_index", messages=inputs.opening())
            floors.append(floor.call("count_and_index", messages=messages))
        with Client(stores / "ours") as client:
            client.settle()
            ours.append(client.call("compact", messages=messages, session="s", budget_tokens=16_000))
            searchable.append(ours[-1] + client.call("transcript_search", query="public signature", session="s"))
            peak = max(peak, peak_megabytes(client.process.pid))
    return typical(ours), typical(floors), typical(searchable), peak


def _first_compact(folder: Path, size: int, runs: int) -> tuple[float, float, float, float]:
    return time_first_compact(folder, (inputs.history(size, seed) for seed in range(size, size + runs)))


def first_compact(folder: Path) -> None:
    usual, floor, searchable, _ = _first_compact(folder, 200_000, 9)
    ratio_row("First `compact`, 200,000 tokens", usual, floor, 2)
    row("The same, and a search straight after", f"{searchable:,.1f} ms: {searchable / floor:.2f}x that floor")
    large, _, _, peak = _first_compact(folder, 2_000_000, 3)
    ratio_row("First `compact`, 2,000,000 tokens, against 200,000", large, usual, 12)
    row("Its peak memory", f"{peak:.0f} MB", "under 500 MB", peak < 500)


def time_per_turn(client: Client, floor: Client, size: int, first_seed: int) -> tuple[float, float]:
    ours, floors = [], []
    for seed in range(first_seed, first_seed + 12):
        source = inputs.steps(seed)
        messages = inputs.opening() + inputs.take(source, size)
        client.call("compact", messages=messages, session=f"s{seed}", trigger_tokens=10**6)
        for _ in range(5):
            messages = messages + next(source)
            ours.append(client.call("compact", messages=messages, session=f"s{seed}", trigger_tokens=10**6))
            floors.append(floor.call("echo_and_append", messages=messages))
    return typical(ours), typical(floors)


def per_turn(folder: Path) -> None:
    with Client(folder / "ours") as client, Client(folder / "floor", FLOOR) as floor:
        client.settle()
        for size in CONTEXTS:
            ratio_row(
                f"Per-turn `compact`, context of {size:,}", *time_per_turn(client, floor, size, first_seed=size), 2
            )


def full_history(folder: Path) -> None:
    """A call below the trigger, in this process and by CPU time. Each has one step more than the last."""
    source = inputs.steps(1)
    messages = inputs.opening() + inputs.take(source, 1_000_000)
    session = Session("s", home=folder)
    session.compact(messages)
    for label, is_copied in (("the same objects", False), ("fresh copies", True)):
        ours, floors = [], []
        while len(ours) < 40:
            messages = messages + next(source)
            given = json.loads(json.dumps(messages)) if is_copied else messages
            started = time.process_time()
            result = session.compact(given)
            checked = time.process_time()
            json.dumps(given)
            if result.status == "unchanged":
                floors.append((time.process_time() - checked) * 1_000)
                ours.append((checked - started) * 1_000)
        operation = f"Check with a full history of 1,000,000 tokens, {label}, against `json.dumps`"
        ratio_row(operation, typical(ours), typical(floors), 2)


def later_compact(folder: Path) -> None:
    def after(archive: int) -> float:
        source, context, times = inputs.steps(archive), inputs.opening(), []
        with Client(folder / f"ours{archive}") as client:
            for added in [100_000] * (archive // 100_000) + [16_000] * 9:
                context = context + inputs.take(source, added)
                if added < 100_000:
                    client.settle()
                times.append(client.call("compact", messages=context, session="s", budget_tokens=16_000))
                context = client.messages
        return typical(times[-9:])

    ratio_row("Later `compact`, archive of 20,000,000 tokens against 200,000", after(20_000_000), after(200_000), 2)


def session_search(folder: Path) -> None:
    asked = inputs.queries(0)
    with Client(folder / "small") as small, Client(folder / "large") as large, Client(folder / "floor", FLOOR) as floor:
        small.call("compact", messages=inputs.history(200_000, 0), session="s0")
        for seed in [*range(1, 51), 0, *range(51, 100)]:
            large.call("compact", messages=inputs.history(200_000, seed), session=f"s{seed}", trigger_tokens=10**6)
        for client in (small, large):
            client.call("transcript_search", query="self", scope="all")
            client.settle()
        bare, times = [], ([], [])
        # In rounds, so that each side is warm and a change in the machine's speed meets all three.
        for _ in range(12):
            bare += [floor.call("nothing", query=query) for query in asked]
            for client, own in zip((small, large), times, strict=True):
                own += [client.call("transcript_search", query=query, session="s0") for query in asked]
    ratio_row("Search in a session of 200,000 tokens", typical(times[0]), typical(bare), 5)
    ratio_row("The same in a store 100 times larger", typical(times[1]), typical(times[0]), 2)


def hooks(folder: Path) -> None:
    store, log = folder / "store", folder / "session.jsonl"
    inputs.write_log(log, 1, 1_000_000)
    payload = {"session_id": "session", "transcript_path": str(log), "cwd": str(folder), "source": "compact"}

    def hook(event: str, n: int) -> float:
        with log.open("a") as file:
            message = {"role": "user", "content": f"Request {event} {n}."}
            file.write(json.dumps({"type": "user", "uuid": f"{event}{n}", "message": message}) + "\n")
        stdin = json.dumps(payload | {"tool_use_id": f"toolu_{n}"}).encode()
        return timed(lambda: _check(run(store, *PAGEOUT, "hook", "claude-code", event, stdin=stdin)))

    events = {"PreToolUse": "notes the caller", "PreCompact": "archives", "SessionStart": "builds the checkpoint"}
    rounds = [
        [*(hook(event, n) for event in events), timed(lambda: run(store, sys.executable, "-c", "import mcp"))]
        for n in range(12)
    ]
    *medians, floor = map(typical, zip(*rounds[1:], strict=True))
    for (event, job), ours in zip(events.items(), medians, strict=True):
        ratio_row(f"Hook `{event}` ({job}), against `import mcp`", ours, floor, 0.25)


def _check(reply: bytes) -> None:
    if b"Pageout failed" in reply:
        raise RuntimeError(reply)


def gigabyte(folder: Path) -> None:
    store = folder / "store"
    logs, text_bytes = importing.write_logs(folder, 1_024)
    importing.print_limits(importing.measure(PAGEOUT, store, logs), 1_024, text_bytes)
    with Client(store) as client:
        client.settle()
        times = [client.call("transcript_search", query=query, scope="all") for query in importing.queries()]
    p95 = percentile_95(times)
    row(
        "Search of that whole store", f"median {typical(times):.0f} ms, p95 {p95:.0f} ms", "p95 under 100 ms", p95 < 100
    )


def soak(folder: Path) -> None:
    """Times are ratios to the per-turn floor of the same moment, so that the machine's own drift cancels out."""
    source, context, marks, compactions = inputs.steps(7), inputs.opening(), [], 0
    with Client(folder / "store") as client, Client(folder / "floor", FLOOR) as floor:
        for _ in range(10):
            times: dict[str, list[float]] = {"unchanged": [], "compacted": [], "floor": []}
            for _ in range(1_000):
                context = context + next(source)
                times["floor"].append(floor.call("echo_and_append", messages=context))
                elapsed = client.call("compact", messages=context, session="s", trigger_tokens=32_000)
                result, context = client.result["structuredContent"], client.messages
                times[result["status"]].append(elapsed)
                if result["tokens_after"] > 32_000 or inputs.RULE not in inputs.text_of(context[0]):
                    raise RuntimeError("the context grew past the trigger or lost the first rule")
            compactions += len(times["compacted"])
            check, compaction, bare = map(typical, times.values())
            marks.append((check / bare, compaction / bare, peak_megabytes(client.process.pid, "VmRSS")))
    names = "a call below the trigger, against the floor", "a compaction, against the floor", "memory, in MB"
    for name, series in zip(names, zip(*marks, strict=True), strict=True):
        figure = ", ".join(f"{value:.{1 if value < 10 else 0}f}" for value in series)
        operation = f"Soak of 10,000 steps and {compactions} compactions, by the thousand: {name}"
        row(operation, figure, "the last within 1.25x of the second", series[-1] <= 1.25 * series[1])
