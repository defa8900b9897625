"""Gemini CLI's own threshold. It has no switch, but no request reaches a threshold of the whole window."""

from pathlib import Path

from pageout.hosts.gemini.finding import config_folder
from pageout.hosts.switches import first_value

_DEFAULT_THRESHOLD = 0.5


def is_off(folder: Path) -> bool:
    return threshold(folder) >= 1


def threshold(folder: Path | None) -> float:
    """The share of the window at which it compresses."""
    files = [config_folder() / "settings.json"]
    if folder:
        files.insert(0, folder / ".gemini" / "settings.json")
    chosen = first_value(files, "model", "compressionThreshold")
    if isinstance(chosen, int | float):
        return chosen
    return _DEFAULT_THRESHOLD
