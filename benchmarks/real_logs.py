"""The speed targets on the user's own logs, against the same floors as the generated sessions."""

import lzma
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

import inputs
import targets
from measuring import FLOOR, HEADING, Client, ratio_row, row, typical

from pageout import Session
from pageout.conversation import tokens
from pageout.errors import BadInput
from pageout.hosts.readers import each_log

FIRST_COMPACT_RUNS = 3
TURNS = 15
CONTEXT_TOKENS = max(targets.CONTEXTS)
SEARCH_ROUNDS = 3
LIMITS = {"First `compact`": 2, "Per-turn `compact`": 2, "Search": 5}


class Timing(NamedTuple):
    ours: float
    floor: float

    @property
    def ratio(self) -> float:
        return self.ours / self.floor


def conversations(folder: Path, path: Path) -> Iterator[inputs.Messages]:
    """Each conversation in a file, as Anthropic messages, which the floors can read."""
    if path.suffix == ".xz":
        unpacked = folder / path.stem
        unpacked.write_bytes(lzma.decompress(path.read_bytes()))
        path = unpacked
    for log in each_log(path.resolve()):
        session = Session("s", home=mkdtemp(dir=folder))
        with closing(session.store):
            session.catch_up(log)
            yield session.export()


def size_of(messages: inputs.Messages) -> int:
    return tokens.count(inputs.text_of(messages))


def turn_ends(messages: inputs.Messages) -> list[int]:
    """The lengths of the history at the last model calls that fit the context. The first is not timed."""
    ends, size = [], 0
    for place, message in enumerate(messages):
        if size > CONTEXT_TOKENS and len(ends) > 1:
            break
        if place > 0 and message["role"] == "assistant":
            ends.append(place)
        size += size_of([message])
    return ends[-TURNS - 1 :]


def first_compact(folder: Path, messages: inputs.Messages) -> Timing:
    ours, floor, _, _ = targets.time_first_compact(folder, [messages] * FIRST_COMPACT_RUNS)
    return Timing(ours, floor)


def per_turn(client: Client, floor: Client, messages: inputs.Messages) -> Timing:
    ours, floors = [], []
    for end in turn_ends(messages):
        ours.append(client.call("compact", messages=messages[:end], session="s", trigger_tokens=10**6))
        floors.append(floor.call("echo_and_append", messages=messages[:end]))
    return Timing(typical(ours[1:]), typical(floors[1:]))


def search(client: Client, floor: Client, messages: inputs.Messages) -> Timing:
    client.call("compact", messages=messages, session="s", budget_tokens=16_000)
    client.call("transcript_search", query="self", session="s")
    client.settle()
    asked = inputs.queries_about(messages, 0)
    ours, floors = [], []
    for _ in range(SEARCH_ROUNDS):
        floors += [floor.call("nothing", query=query) for query in asked]
        ours += [client.call("transcript_search", query=query, session="s") for query in asked]
    return Timing(typical(ours), typical(floors))


def measure(folder: Path, messages: inputs.Messages) -> list[Timing]:
    """In the order of `LIMITS`."""
    first = first_compact(folder, messages)
    with Client(folder / "ours") as client, Client(folder / "floor", FLOOR) as floor:
        client.settle()
        return [first, per_turn(client, floor, messages), search(client, floor, messages)]


def measure_file(folder: Path, path: Path) -> Iterator[list[Timing]]:
    for messages in conversations(folder, path):
        if len(turn_ends(messages)) < 2:
            print(f"Skipped a conversation in {path}: it has no second turn to time.", file=sys.stderr)
            continue
        timings = measure(Path(mkdtemp(dir=folder)), messages)
        cells = [f"{timing.ours:,.1f} ms against {timing.floor:,.1f}: {timing.ratio:.2f}x" for timing in timings]
        print(f"| {path.name} | {size_of(messages):,} | {' | '.join(cells)} |", flush=True)
        yield timings


def real_logs(folder: Path, paths: list[Path]) -> None:
    print(f"\n| Log | Tokens, base64 included | {' | '.join(LIMITS)} |\n|{'---|' * (len(LIMITS) + 2)}")
    measured = []
    for path in paths:
        try:
            measured.extend(measure_file(folder, path))
        except BadInput as error:
            print(f"Skipped {path}: {error}", file=sys.stderr)
    if not measured:
        sys.exit("No log could be timed.")
    print(f"\n{HEADING}")
    for (operation, most), timings in zip(LIMITS.items(), zip(*measured, strict=True), strict=True):
        ours, floors = zip(*timings, strict=True)
        ratio_row(f"{operation}, summed over {len(timings)} real sessions", sum(ours), sum(floors), most)
        ratios = [timing.ratio for timing in timings]
        over = sum(ratio > most for ratio in ratios)
        row("The same, by session", f"median {typical(ratios):.2f}x, worst {max(ratios):.2f}x, {over} over {most}x")
