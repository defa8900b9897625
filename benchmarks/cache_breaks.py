"""Count the cache breaks of a loop that resends its full history, beside one that goes on from the compacted one.

python benchmarks/cache_breaks.py [--trigger N] [--budget N] SESSION...

A session is a JSON file of messages or a request body, which may be compressed with xz. A break is a request that does
not start with the one before, byte for byte. Exits with 1 if resending breaks the cache more often in any session.
"""

import argparse
import json
import lzma
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from pageout import Session
from pageout.conversation.entry import Message
from pageout.wires import History


def load(path: Path) -> History:
    data = path.read_bytes()
    if path.suffix == ".xz":
        data = lzma.decompress(data)
    return History.of(json.loads(data))


def additions(history: History) -> Iterator[list[Message]]:
    """What is new in each request: the messages up to the model's next turn."""
    added: list[Message] = []
    was_models = False
    for message in history.messages:
        is_models = any(entry.by_model for entry in history.wire.split([message]))
        if added and is_models and not was_models:
            yield added
            added = []
        added.append(message)
        was_models = is_models
    yield added


def count_breaks(history: History, resends: bool, sizes: dict[str, int]) -> int:
    breaks, previous = 0, ""
    context: list[Message] = []
    with TemporaryDirectory() as home:
        for added in additions(history):
            context = context + added
            sent = Session("s", home=home).compact(context, **sizes).messages
            request = json.dumps(sent)
            breaks += not request.startswith(previous)
            previous = request.removesuffix("]")
            if not resends:
                context = sent
    return breaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sessions", nargs="+", type=Path, metavar="SESSION")
    parser.add_argument("--trigger", type=int, default=48_000)
    parser.add_argument("--budget", type=int, default=16_000)
    arguments = parser.parse_args()
    sizes = {"trigger_tokens": arguments.trigger, "budget_tokens": arguments.budget}

    print("| Session | Requests | Breaks, going on | Breaks, resending |\n|---|---|---|---|")
    rows = []
    for path in arguments.sessions:
        history = load(path)
        requests = len(list(additions(history)))
        going_on, resending = count_breaks(history, False, sizes), count_breaks(history, True, sizes)
        print(f"| {path.name.partition('.')[0]} | {requests} | {going_on} | {resending} |", flush=True)
        rows.append((requests, going_on, resending))
    print("| All | {} | {} | {} |".format(*map(sum, zip(*rows, strict=True))))
    return any(resending > going_on for _, going_on, resending in rows)


if __name__ == "__main__":
    sys.exit(main())
