"""An installation plan: what a host's `setup.plan(launcher)` returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Keys = tuple[str, ...]
"""The way to a value in a settings file, from the top level down."""


@dataclass(frozen=True)
class Setting:
    """A value that is Pageout's own, in the user's JSON, TOML or YAML file."""

    path: Path
    keys: Keys
    value: Any
    is_shared: bool = False
    """Whether the key is the host's. Uninstalling then leaves any value but Pageout's, and puts back `before`."""
    before: Any = None


@dataclass(frozen=True)
class ListItems:
    """Pageout's items in a list that it shares with the user."""

    path: Path
    keys: Keys
    items: Sequence[Any]
    is_ours: Callable[[Any], bool] | None = None
    """Recognises the items of an earlier installation, which are replaced. By default only equal items are ours."""


@dataclass(frozen=True)
class OwnFile:
    """A whole file that Pageout owns, such as a plugin."""

    path: Path
    text: str


Change = Setting | ListItems | OwnFile


@dataclass(frozen=True)
class Plan:
    """What installing Pageout changes in one host. `install`, `uninstall` and `doctor` all work from it."""

    changes: Sequence[Change]
    notes: Sequence[str] = ()
    """What the user should know: what is pre-approved, and what now happens by itself."""
    steps: Sequence[str] = ()
    """What is left for the user to do."""
    problems: Callable[[], Sequence[str]] = tuple
    """For doctor: what else stands in the way on this host, each with its fix."""
    withdrawn: Sequence[Change] = ()
    """What an installation with other options wrote. Both `install` and `uninstall` take it out."""
