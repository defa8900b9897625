"""Claude Code's own switch for automatic compaction."""

import os
from pathlib import Path

from pageout.hosts.claude_code.finding import servers_file, settings_files
from pageout.hosts.switches import first_value, is_set

_VARIABLES = ("DISABLE_AUTO_COMPACT", "DISABLE_COMPACT")


def is_off(folder: Path) -> bool:
    files = settings_files(folder)
    for name in _VARIABLES:
        if is_set(first_value(files, "env", name) or os.environ.get(name)):
            return True
    return first_value([*files, servers_file()], "autoCompactEnabled") is False
