"""pi's own switch for automatic compaction."""

from pathlib import Path

from pageout.hosts.pi.finding import config_folder
from pageout.hosts.switches import first_value


def is_off(folder: Path) -> bool:
    files = [folder / ".pi" / "settings.json", config_folder() / "settings.json"]
    return first_value(files, "compaction", "enabled") is False
