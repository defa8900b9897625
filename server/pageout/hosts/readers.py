"""Readers of hosts' logs. Hooks import this package, so a reader is loaded only when needed."""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from pageout.errors import BadInput
from pageout.logs.log import Log
from pageout.logs.sample import Sample

# Each has `logs(sample) -> Iterable[Log]`, empty for a file that is not its own. The first that answers wins.
_READERS = (
    "hosts.codex.log",
    "logs.pi",
    "hosts.claude_code.log",
    "hosts.opencode.log.database",
    "logs.claude_ai",
    "hosts.gemini.log",
    "hosts.opencode.log.export",
    "logs.wire_file",
)


class NoConversation(BadInput):
    pass


def each_log(path: Path) -> Iterator[Log]:
    """The conversations in a file, whose format is told from its content. One is in memory at a time."""
    sample = Sample(path)
    for reader in _READERS:
        logs = iter(import_module(f"pageout.{reader}").logs(sample))
        if first := next(logs, None):
            yield first
            yield from logs
            return
    raise NoConversation(
        f"{_cause(sample)}. Give it a log of Claude Code, Codex, OpenCode, Gemini CLI or pi, a claude.ai data export, "
        "or JSON messages in the Anthropic or OpenAI format."
    )


def _cause(sample: Sample) -> str:
    if not sample.opening:
        return "The file is empty"
    if sample.records or sample.opening.startswith((b"{", b"[", b"PK")):
        return "The file holds no conversation that Pageout can read"
    return "The file does not begin as JSON: it is compressed, is not UTF-8, or starts with other text"


def logs_in(path: Path) -> list[Log]:
    return list(each_log(path))
