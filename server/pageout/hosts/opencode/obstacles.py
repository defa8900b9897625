"""For `doctor`: what keeps an installed plugin from freeing anything."""

import os
import re
import shutil
import subprocess
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from pageout.hosts.opencode.finding import config_folder, settings_files
from pageout.hosts.opencode.product import OPENCODE, Product
from pageout.install.documents import read_settings
from pageout.install.launcher import SERVER_NAME

_OLDEST_OPENCODE = (1, 18, 29)
"""The first that is documented to load a plugin that serves both versions."""
_NEXT_OPENCODE = (3,)
_VERSION_SECONDS = 30


def obstacles(product: Product) -> list[str]:
    """Each names its fix. A project's settings are those that apply in the current folder."""
    problems = []
    pure = product.variable("PURE")
    if os.environ.get(pure, "").lower() in ("1", "true"):
        problems.append(f"{pure} is set, so {product.title} loads no plugins and nothing is freed. Unset it.")
    removed_in = None
    for path in settings_files(product, Path.cwd()):
        settings = read_settings(path)
        for item in _plugin_switches(settings):
            if fnmatchcase(SERVER_NAME, item.removeprefix("-")):
                removed_in = path if item.startswith("-") else None
        if path.parent != config_folder(product) and _turns_server_off(settings):
            problems.append(f"The server is switched off in {path}, so the agent cannot compact. Switch it on there.")
    if removed_in:
        problems.append(
            f'"plugins" in {removed_in} turns Pageout\'s plugin off, so nothing is freed. '
            f'Add "{SERVER_NAME}" to the end of that list.'
        )
    if product == OPENCODE:
        problems += _version_problems()
    return problems


def _plugin_switches(settings: dict[str, Any]) -> list[str]:
    match settings:
        case {"plugins": list(items)}:
            return [item for item in items if isinstance(item, str)]
    return []


def _turns_server_off(settings: dict[str, Any]) -> bool:
    match settings.get("mcp"):
        case {"pageout": {"enabled": False}} | {"servers": {"pageout": {"disabled": True}}}:
            return True
    return False


def _version_problems() -> list[str]:
    version = _installed_version()
    if version is None:
        return []
    if version < _OLDEST_OPENCODE:
        return ["OpenCode before 1.18.29 may not load the plugin, and then frees nothing. Run `opencode upgrade`."]
    if version >= _NEXT_OPENCODE:
        return [f"Pageout's plugin is not written for OpenCode {version[0]}. Upgrade Pageout and install it again."]
    return []


def _installed_version() -> tuple[int, ...] | None:
    """None if it is not on the path, does not say, or is a development build."""
    program = shutil.which(OPENCODE.name)
    if program is None:
        return None
    try:
        said = subprocess.run([program, "--version"], input=b"", capture_output=True, timeout=_VERSION_SECONDS).stdout
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"([1-9]\d*)\.(\d+)\.(\d+)", said)
    if found is None:
        return None
    return tuple(map(int, found.groups()))
