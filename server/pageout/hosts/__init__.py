"""One package per host: its `HOST` acts at run time, and its `setup` module says what `pageout install` changes."""

from importlib import import_module

from pageout.protocols import Host

HOST_NAMES = ("claude-code", "claude-desktop", "codex", "opencode", "gemini", "cursor")

_CLIENT_NAMES = {
    "claude-ai": "claude-desktop",
    "codex-mcp-client": "codex",
    "cursor-vscode": "cursor",
    "gemini-cli": "gemini",
    "gemini-cli-mcp-client": "gemini",
}


def host_named(name: str) -> Host:
    """The adapter for Pageout's name of a host, or for the host's own `clientInfo.name`."""
    name = _CLIENT_NAMES.get(name, name)
    if name not in HOST_NAMES:
        return Host(name)
    host: Host = import_module(package_of(name)).HOST
    return host


def package_of(name: str) -> str:
    return f"{__name__}.{name.replace('-', '_')}"
