"""Hermes's own switch for automatic compaction."""

from pathlib import Path

from pageout.errors import BadInput
from pageout.hosts.hermes.finding import config_folder
from pageout.hosts.switches import value_at
from pageout.install.documents import read_settings


def is_off(_folder: Path) -> bool:
    try:
        return value_at(read_settings(config_folder() / "config.yaml"), "compression", "enabled") is False
    except BadInput:
        return False
