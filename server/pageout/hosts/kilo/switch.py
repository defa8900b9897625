"""Kilo's own switch for automatic compaction."""

from pathlib import Path

from pageout.hosts.kilo import KILO
from pageout.hosts.opencode import switch


def is_off(folder: Path) -> bool:
    return switch.is_off(folder, KILO)
