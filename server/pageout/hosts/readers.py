"""Find the reader for a file.

A reader is a module with `logs(sample) -> Iterable[Log]`, which is empty for a file that is not its own. Hooks import
this module, so a reader is loaded only when its turn comes.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from pageout.errors import BadInput
from pageout.hosts import HOSTS, package_of
from pageout.logs.log import Log
from pageout.logs.sample import Sample


class NoConversation(BadInput):
    """No reader claims the file."""


def each_log(path: Path) -> Iterator[Log]:
    """The conversations in a file, loaded one at a time by the first reader that finds any."""
    sample = Sample(path)
    for reader in _readers():
        logs = iter(import_module(reader).logs(sample))
        first = next(logs, None)
        if first:
            yield first
            yield from logs
            return
    raise NoConversation(
        f"{_cause(sample)}. Give it a log of Claude Code, Codex, OpenCode, Gemini CLI, pi, Hermes, Copilot CLI or "
        "Cline, a data export of claude.ai or ChatGPT, or JSON messages in the Anthropic, OpenAI, Gemini, Bedrock "
        "Converse or Vercel format."
    )


def logs_in(path: Path) -> list[Log]:
    return list(each_log(path))


def _readers() -> Iterator[str]:
    """The readers' modules, those that read least of a file first."""
    for host in HOSTS:
        if host.reader:
            yield f"{package_of(host.name)}.{host.reader}"
    yield "pageout.logs.copilot"
    # It streams an export that would be too large to parse whole.
    yield "pageout.logs.chat_exports"
    yield "pageout.logs.cline"
    for host in HOSTS:
        if host.document_reader:
            yield f"{package_of(host.name)}.{host.document_reader}"
    # Last, because it takes anything that holds messages.
    yield "pageout.logs.wire_file"


def _cause(sample: Sample) -> str:
    if not sample.opening:
        return "The file is empty"
    if sample.first_lines or sample.opening.startswith((b"{", b"[", b"PK")):
        return "The file holds no conversation that Pageout can read"
    return "The file does not begin as JSON: it is compressed, is not UTF-8, or starts with other text"
