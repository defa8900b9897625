"""Start the sweep in a process of its own, so that it holds up no reply.

A server calls this from a thread. It must import no host's folder: two threads that enter one package by different
modules can leave each other with a half-imported one.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from pageout.hosts.sweep_state import note_settings
from pageout.projects import project_of
from pageout.settings import load_settings
from pageout.stores import default_store


def start_sweep() -> subprocess.Popen[bytes] | None:
    """Start `pageout archive` if any host is swept. It outlives the caller."""
    settings = load_settings()
    state = note_settings(settings)
    if not settings.auto_archive or not state.installed:
        return None
    # A worktree may be deleted before its session's log is read.
    with suppress(FileNotFoundError):
        project_of(Path.cwd(), default_store(settings))
    return subprocess.Popen(
        # The flags keep the current folder and PYTHONPATH from shadowing an import.
        [sys.executable, "-E", "-P", "-m", "pageout", "archive"],
        # Not the project's folder, which Windows would then refuse to delete.
        cwd=settings.home,
        env={**os.environ, "PAGEOUT_HOME": str(settings.home)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
