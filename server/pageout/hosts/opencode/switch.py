"""OpenCode's own settings for compaction, where its plugin is not told them."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from pageout.hosts.opencode.finding import config_folder, settings_files
from pageout.hosts.opencode.product import OPENCODE, Product
from pageout.hosts.switches import first_value, is_set, value_at


def is_off(folder: Path, product: Product = OPENCODE) -> bool:
    if is_set(os.environ.get(product.variable("DISABLE_AUTOCOMPACT"))):
        return True
    return compaction_setting("auto", folder, product) is False


def compaction_setting(name: str, folder: Path, product: Product) -> Any:
    with suppress(ValueError):
        inline = value_at(json.loads(os.environ.get(product.variable("CONFIG_CONTENT"), "")), "compaction", name)
        if inline is not None:
            return inline
    files = list(settings_files(product, folder))
    named = os.environ.get(product.variable("CONFIG"))
    if named:
        # It comes after the user's files and before the project's.
        files.insert(sum(file.parent == config_folder(product) for file in files), Path(named))
    return first_value(reversed(files), "compaction", name)
