"""Generated coding sessions. Their text is the standard library's source, which nothing in Pageout was tuned on."""

import json
import random
import re
import sysconfig
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pageout.conversation import tokens

Messages = list[dict]
RULE = "Never change a public signature."


@cache
def sources() -> list[tuple[str, list[str]]]:
    root = Path(sysconfig.get_path("stdlib"))
    paths = sorted(path for path in root.rglob("*.py") if "site-packages" not in path.parts)
    files = (
        (f"/srv/project/{path.relative_to(root)}", path.read_text("utf-8", "replace").split("\n")) for path in paths
    )
    return [(name, lines) for name, lines in files if 150 < len(lines) < 4_000]


def steps(seed: int) -> Iterator[Messages]:
    """Reads, edits, searches and test runs over a drifting set of files. No result is the same as another."""
    chance = random.Random(seed)
    working = chance.sample(sources(), 6)
    for n in range(1, 10**9):
        if chance.random() < 0.15:
            working[chance.randrange(6)] = chance.choice(sources())
        path, lines = chance.choice(working)
        start = chance.randrange(len(lines) - 100)
        tool, arguments, output = _call(chance, path, lines, start)
        call_id, name = f"toolu_{seed}_{n}", f"{Path(path).stem}_case_{seed}_{n}"
        said = [{"type": "text", "text": f"Next I will look at {name} in {Path(path).name}."}]
        said.append({"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
        answer = [{"type": "tool_result", "tool_use_id": call_id, "content": f"{output}\n[{name}]"}]
        if n % 12 == 0:
            answer.append({"type": "text", "text": f"Good. Now tidy {Path(path).name}, and tell me about {name}."})
        yield [{"role": "assistant", "content": said}, {"role": "user", "content": answer}]


def _call(chance: random.Random, path: str, lines: list[str], start: int) -> tuple[str, dict, str]:
    numbered = list(enumerate(lines, 1))[start : start + chance.choice([40, 100, 300])]
    kind = chance.random()
    if kind < 0.4:
        return "Read", {"file_path": path, "offset": start}, "\n".join(f"{n:6}\t{line}" for n, line in numbered)
    if kind < 0.65:
        old = "\n".join(lines[start : start + 10])
        return "Edit", {"file_path": path, "old_string": old, "new_string": old.replace("self", "this")}, "Updated."
    if kind < 0.8:
        return "Bash", {"command": f"grep -n '[a-z]' {path}"}, "\n".join(f"{n}:{line}" for n, line in numbered[::2])
    names = re.findall(r"def (\w+)", "\n".join(lines))[:60]
    return "Bash", {"command": f"pytest -v {path}"}, "\n".join(f"{Path(path).name}::test_{x} PASSED" for x in names)


def opening() -> Messages:
    return [{"role": "user", "content": f"Modernise this library, one module at a time. {RULE}"}]


def text_of(value) -> str:
    if isinstance(value, dict):
        return text_of([value.get(key) for key in ("content", "text", "input") if key in value] or list(value.values()))
    return "\n".join(map(text_of, value)) if isinstance(value, list) else str(value)


def take(source: Iterator[Messages], size: int) -> Messages:
    """Whole steps of about `size` tokens."""
    messages: Messages = []
    while size > 0:
        messages += (step := next(source))
        size -= tokens.count(text_of(step)) + 20
    return messages


def history(size: int, seed: int) -> Messages:
    return opening() + take(steps(seed), size)


def write_log(path: Path, seed: int, chars: int) -> int:
    """A Claude Code log of about `chars` bytes. Gives the bytes of text in it."""
    text, parent = 0, None
    with path.open("w") as file:
        messages = (message for step in (opening(), *_until(steps(seed), chars)) for message in step)
        for n, message in enumerate(messages):
            row = {"type": message["role"], "uuid": f"{seed}-{n}", "parentUuid": parent, "sessionId": path.stem}
            file.write(json.dumps(row | {"cwd": f"/srv/project{seed % 20}", "message": message}) + "\n")
            text, parent = text + len(text_of(message).encode()), row["uuid"]
    return text


def _until(source: Iterator[Messages], chars: int) -> Iterator[Messages]:
    while chars > 0:
        yield (step := next(source))
        chars -= len(json.dumps(step)) + 250


def queries(seed: int) -> list[str]:
    return queries_about(history(50_000, seed), seed)


def queries_about(messages: Messages, seed: int) -> list[str]:
    """Names, names as words, questions and very common words."""
    all_names = sorted(set(re.findall(r"\b[a-z]{3,}_[a-z_]{5,}", text_of(messages))))
    names = random.Random(seed).sample(all_names, min(30, len(all_names)))
    asked = [f"why does {name.replace('_', ' ')} raise an error" for name in names[20:]]
    common = ["self", "return value", "the", "import os", "def self none if return", "error", "test passed", "class"]
    return [*names[:10], *(name.replace("_", " ") for name in names[10:20]), *asked, *common]
