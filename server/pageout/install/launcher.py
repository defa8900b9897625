"""The command with which a host starts this very installation of Pageout."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from typing import Any

from pageout.settings import default_home

SERVER_NAME = "pageout"
TOOL_NAMES = ("compact", "prune_preview", "checkpoint_write", "checkpoint_read", "transcript_search")

# Hosts start Pageout inside a project: -P and -E keep the project's files and PYTHONPATH from shadowing any import.
_ISOLATED = ("-E", "-P")
_MODULE = (*_ISOLATED, "-m", "pageout")
_HOOK = re.compile(r"-m\W+pageout\W+hook\W")


@dataclass(frozen=True)
class Launcher:
    """Builds the commands that start the server and the hooks."""

    python: str
    home: str | None = None
    """The store, where the environment has moved it: hosts do not pass the environment on reliably."""
    platform: str = sys.platform

    @classmethod
    def current(cls) -> "Launcher":
        """The launcher of this interpreter and this environment's store."""
        home = None
        if os.environ.get("PAGEOUT_HOME") or os.environ.get("XDG_DATA_HOME"):
            home = str(default_home())
        # Not resolved: a virtual environment's interpreter is a link to one that does not have Pageout.
        return cls(sys.executable, home)

    @property
    def env(self) -> dict[str, str]:
        if not self.home:
            return {}
        return {"PAGEOUT_HOME": self.home}

    def serve(self, host: str) -> list[str]:
        return [self.python, *_MODULE, "serve", "--host", host]

    def server_entry(self, host: str) -> dict[str, Any]:
        """The server as most hosts' settings describe one."""
        command, *args = self.serve(host)
        server: dict[str, Any] = {"command": command, "args": args}
        if self.env:
            server["env"] = self.env
        return server

    def module(self, name: str) -> list[str]:
        """The command that runs another of Pageout's modules."""
        return [self.python, *_ISOLATED, "-m", name]

    def hook(self, host: str, event: str) -> list[str]:
        argv = [self.python, *_MODULE, "hook", host, event]
        if self.home:
            argv += ["--home", self.home]
        return argv

    def hook_line(self, host: str, event: str) -> str:
        """The hook as one line for the shell in which hosts run it, which on Windows is PowerShell."""
        argv = self.hook(host, event)
        if self.platform != "win32":
            return shlex.join(argv)
        return " ".join(["&", *map(_powershell_word, argv)])

    def hook_fields(self, host: str, event: str) -> dict[str, Any]:
        """The hook for a host that also takes `args`. On Windows its shell may be Git Bash or PowerShell."""
        if self.platform != "win32":
            return {"command": self.hook_line(host, event)}
        command, *args = self.hook(host, event)
        return {"command": command, "args": args}


def _powershell_word(word: str) -> str:
    if word.replace("-", "").isalnum():
        return word
    # PowerShell takes curly quotes for quotes too. Each is escaped by doubling it.
    escaped = re.sub("['‘’]", r"\g<0>\g<0>", word)
    return f"'{escaped}'"


def is_pageout_hook(item: Any) -> bool:
    """Whether an item of a host's hook list runs Pageout, wherever that was installed, and nothing of the user's."""
    if not isinstance(item, dict):
        return False
    hooks = item.get("hooks")
    if not hooks or not isinstance(hooks, list):
        return False
    return all(_HOOK.search(str(hook)) for hook in hooks)
