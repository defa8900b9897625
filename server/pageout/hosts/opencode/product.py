"""What tells OpenCode from a fork of it."""

from typing import NamedTuple


class Product(NamedTuple):
    name: str
    """Pageout's name for the host. Its program, folders and databases have the same one."""
    title: str
    config_files: tuple[str, ...]
    """The settings files that it merges, the one that wins first."""
    reader: str
    """The module that reads its database."""

    def variable(self, name: str) -> str:
        """The name of one of its environment variables."""
        return f"{self.name.upper()}_{name}"


SESSION_MARK = "opencode:"
"""Sets the `session` argument that Pageout's plugin adds to a call apart from one that the model wrote."""

OPENCODE = Product(
    name="opencode",
    title="OpenCode",
    config_files=("opencode.jsonc", "opencode.json", "config.json"),
    reader="pageout.hosts.opencode.log.database",
)
