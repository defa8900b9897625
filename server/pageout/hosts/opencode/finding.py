"""Where OpenCode, or a fork of it, keeps its settings and sessions."""

import os
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pageout.hosts.opencode.product import Product

if TYPE_CHECKING:
    from pageout.logs.log import Log


def config_folder(product: Product) -> Path:
    # OpenCode uses the XDG folders on macOS and Windows too.
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", product.name)


def settings_files(product: Product, project: Path) -> Iterator[Path]:
    """The user's and the project's, the one that wins last."""
    own = config_folder(product)
    folders = [own]
    for folder in [*reversed(project.parents), project]:
        folders += [folder, folder / f".{product.name}"]
    for folder in folders:
        for name in reversed(product.config_files):
            # Outside the user's own folder, a file of this name belongs to some other program.
            is_foreign = name == "config.json" and folder != own
            if not is_foreign and (folder / name).is_file():
                yield folder / name


def databases(product: Product) -> list[Path]:
    """The database that the user chose, or else that of each release channel."""
    folder = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share", product.name)
    chosen = os.environ.get(product.variable("DB"))
    if chosen:
        paths = [folder / chosen]
    else:
        paths = list(folder.glob(f"{product.name}*.db"))
        # The stable channel's has the shortest name.
        paths.sort(key=lambda path: len(path.name))
    return [path for path in paths if path.is_file()]


def log_of(product: Product, session: str) -> "Log | None":
    from pageout.logs.sample import Sample

    reader = import_module(product.reader)
    for path in databases(product):
        logs: Iterable[Log] = reader.logs(Sample(path))
        for log in logs:
            if log.session == session:
                return log
    return None
