"""The command with which a host starts this very installation of Pageout."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

SERVER_NAME = "pageout"
TOOL_NAMES = ("compact", "prune_preview", "checkpoint_write", "checkpoint_read", "transcript_search")

Shell = Literal["sh", "cmd", "powershell"]

# Hosts start Pageout inside a project: -P and -E keep the project's files and PYTHONPATH from shadowing any import.
_MODULE = ("-E", "-P", "-m", "pageout")


@dataclass(frozen=True)
class Launcher:
    python: str
    home: str | None = None
    """PAGEOUT_HOME, where the user has set it: hosts do not pass the environment on reliably."""
    platform: str = sys.platform

    @classmethod
    def current(cls) -> "Launcher":
        home = os.environ.get("PAGEOUT_HOME")
        # Not resolved: a virtual environment's interpreter is a link to one that does not have Pageout.
        return cls(sys.executable, str(Path(home).expanduser().absolute()) if home else None)

    @property
    def env(self) -> dict[str, str]:
        return {"PAGEOUT_HOME": self.home} if self.home else {}

    def serve(self, host: str) -> list[str]:
        return [self.python, *_MODULE, "serve", "--host", host]

    def server_entry(self, host: str) -> dict[str, Any]:
        """The server as most hosts' settings describe one."""
        command, *args = self.serve(host)
        return {"command": command, "args": args} | ({"env": self.env} if self.env else {})

    def hook(self, host: str, event: str) -> list[str]:
        return [self.python, *_MODULE, "hook", host, event, *(["--home", self.home] if self.home else [])]

    def hook_line(self, host: str, event: str, windows_shell: Shell) -> str:
        """The hook as one line for the shell in which the host runs it."""
        argv = self.hook(host, event)
        if self.platform != "win32" or windows_shell == "sh":
            return shlex.join(argv)
        if windows_shell == "cmd":
            return subprocess.list2cmdline(argv)
        return " ".join(["&", *map(_powershell_word, argv)])


def _powershell_word(word: str) -> str:
    return word if word.replace("-", "").isalnum() else "'" + word.replace("'", "''") + "'"


def is_pageout_hook(item: Any) -> bool:
    """Whether an item of a host's hook list runs Pageout, wherever that was installed."""
    return "-m pageout hook " in str(item)
