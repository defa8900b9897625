"""The hosts that Pageout knows. To add one, add its folder and its line in `HOSTS`.

A host's folder has these files, as far as it needs them:

- `__init__.py`: its `HOST`, which acts at run time
- `setup.py`: what `pageout install` changes
- `finding.py`: where the host keeps its files
- `log.py` or `log/`: the reader of its logs
- `switch.py`: whether the user has turned its own automatic compaction off
- `usage.py`: the model calls in a log, for `pageout replay`
"""

from importlib import import_module
from typing import NamedTuple

from pageout.protocols import Host


class KnownHost(NamedTuple):
    """What is known of a host without importing its folder, so that a hook loads only its own host."""

    name: str
    client_names: tuple[str, ...] = ()
    """What else the host calls itself in MCP's `clientInfo.name`."""
    reader: str | None = None
    """The module in its folder that tells the host's log from the start of a file."""
    document_reader: str | None = None
    """The module in its folder that may have to parse a whole file to tell."""


HOSTS = (
    KnownHost("claude-code", reader="log"),
    KnownHost("claude-desktop", client_names=("claude-ai",)),
    KnownHost("codex", client_names=("codex-mcp-client",), reader="log"),
    # These two come before OpenCode, whose reader would take their databases too.
    KnownHost("hermes", reader="log"),
    KnownHost("kilo", reader="log"),
    KnownHost("opencode", reader="log.database", document_reader="log.export"),
    KnownHost("gemini", client_names=("gemini-cli", "gemini-cli-mcp-client"), document_reader="log"),
    KnownHost("pi", reader="log"),
    KnownHost("cursor", client_names=("cursor-vscode",)),
)

HOST_NAMES = tuple(known.name for known in HOSTS)


def host_named(name: str) -> Host:
    """The adapter for Pageout's name of a host, or for the host's own `clientInfo.name`."""
    for known in HOSTS:
        if name == known.name or name in known.client_names:
            host: Host = import_module(package_of(known.name)).HOST
            return host
    return Host(name)


def package_of(name: str) -> str:
    """The import path of a host's folder."""
    return f"{__name__}.{name.replace('-', '_')}"
