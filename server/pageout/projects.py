"""Which project a folder belongs to. The Git worktrees of one repository are one project, named after its main one.

Hooks come through here, so Git's files are read and Git is not run.
"""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pageout.errors import StoreError

if TYPE_CHECKING:
    from pageout.archive.records import Pin, SessionInfo
    from pageout.protocols import Store

_PROJECTS_CACHED = 64
_GIT_LINK = "gitdir: "
_CLAUDE_WORKTREES = (".claude", "worktrees")

_are_labels = False


def treat_projects_as_labels() -> None:
    """From now on this process looks at no folder for a project. A service's projects are on other machines."""
    global _are_labels
    _are_labels = True


def project_of(folder: Path | str | None, store: "Store") -> str | None:
    """A project is a full path. Hosts with no project start the server in `/` or the home folder."""
    if not folder:
        return None
    if _are_labels:
        return str(folder)
    resolved = _resolved(os.path.abspath(folder), os.path.expanduser("~"))  # noqa: PTH100, PTH111
    return in_main_worktree(resolved, store)


def in_main_worktree(project: str | None, store: "Store") -> str | None:
    """The same place in the main worktree, for a path in a linked one. Any other path is given back as it is.

    The store remembers each worktree that is seen, for the time when it has been deleted.
    """
    if not project or _are_labels:
        return project
    return _moved_to_main(project, lambda folder, git: _main_worktree_of(folder, git, store))


def folders_holding(place: Path | str, folders: Iterable[str]) -> list[str]:
    """Those of the folders that the place is in, or would be in if it were in the main worktree. Outermost first."""
    own = _in_main_by_git(place)
    depths = {}
    for folder in folders:
        path = _in_main_by_git(folder)
        if own.is_relative_to(path):
            depths[folder] = len(path.parts)
    return sorted(depths, key=depths.__getitem__)


def _in_main_by_git(place: Path | str) -> Path:
    """It needs no store, and so does not know a worktree that has been deleted."""
    resolved = os.path.realpath(os.path.expanduser(place))  # noqa: PTH111
    return Path(_moved_to_main(resolved, lambda _, git: _linked_to(git)))


def _moved_to_main(project: str, main_worktree_of: Callable[[Path, Path], Path | None]) -> str:
    for folder, git in _folders_upwards(project):
        # Unlike `Path`, `os.path` does not raise where a folder may not be read.
        if os.path.isdir(git):  # noqa: PTH112
            break
        main = main_worktree_of(folder, git)
        if main:
            return str(main / Path(project).relative_to(folder))
    return project


@lru_cache(maxsize=_PROJECTS_CACHED)
def _folders_upwards(project: str) -> tuple[tuple[Path, Path], ...]:
    """Each with the place of its `.git`. None, for a path that is not a full one."""
    path = Path(project)
    if not path.is_absolute():
        return ()
    return tuple((folder, folder / ".git") for folder in (path, *path.parents))


def in_their_projects(sessions: list["SessionInfo"], store: "Store", here: str | None) -> list["SessionInfo"]:
    """The sessions, with those that were stored under a worktree's path in their project. `here` is the reader's."""
    _remember_worktrees_of(here, store)
    projects = {stored: in_main_worktree(stored, store) for stored in {info.project for info in sessions}}
    moved = []
    for info in sessions:
        if projects[info.project] != info.project:
            info = replace(info, project=projects[info.project])
        moved.append(info)
    return moved


def stored_pins(store: "Store") -> list["Pin"]:
    """Every pin, oldest first, with those that were stored under a worktree's path in their project."""
    return list(dict.fromkeys(pin_in_project(pin, store) for pin in store.pins()))


def pin_in_project(pin: "Pin", store: "Store") -> "Pin":
    return pin._replace(project=in_main_worktree(pin.project, store))


@lru_cache(maxsize=_PROJECTS_CACHED)
def _resolved(folder: str, user_home: str) -> str | None:
    path = Path(folder).resolve()
    if path in (Path(path.anchor), Path(user_home).resolve()):
        return None
    return str(path)


def _main_worktree_of(folder: Path, git: Path, store: "Store") -> Path | None:
    """None unless the folder is, or was, the top of a linked worktree."""
    main = _linked_to(git)
    if main:
        _remember(folder, main, store)
        return main
    if os.path.exists(folder):  # noqa: PTH110
        return None
    with suppress(StoreError):
        remembered = store.value("worktree", _key_of(folder))
        if remembered:
            return Path(os.fsdecode(remembered))
    # Claude Code makes its worktrees inside the repository, and deletes them by itself.
    if folder.parent.parts[-len(_CLAUDE_WORKTREES) :] == _CLAUDE_WORKTREES:
        return folder.parents[len(_CLAUDE_WORKTREES)]
    return None


def _linked_to(git: Path) -> Path | None:
    """A linked worktree's `.git` is a file that names a folder with a `commondir`. A submodule's has none."""
    link = _text_of(git)
    if not link.startswith(_GIT_LINK):
        return None
    own = git.parent / link.removeprefix(_GIT_LINK)
    common = _text_of(own / "commondir")
    if not common:
        return None
    repository = (own / common).resolve()
    is_in_main_worktree = (repository.parent / ".git").exists() and repository.name.startswith(".")
    if not is_in_main_worktree:
        return repository
    # The home folder is no project, though it may be a repository.
    if repository.parent == Path.home().resolve():
        return repository
    return repository.parent


def _remember_worktrees_of(project: str | None, store: "Store") -> None:
    """Git lists a worktree whose folder was deleted until it is pruned."""
    if not project or _are_labels:
        return
    for listed in Path(project).glob(".git/worktrees/*/gitdir"):
        link = _text_of(listed)
        if link:
            _remember((listed.parent / link).resolve().parent, Path(project), store)


def _remember(worktree: Path, main: Path, store: "Store") -> None:
    # A store that cannot be written must still be readable.
    with suppress(StoreError):
        if store.value("worktree", _key_of(worktree)) != os.fsencode(main):
            store.put_value("worktree", _key_of(worktree), os.fsencode(main))


def _key_of(worktree: Path) -> str:
    return hashlib.sha256(os.fsencode(worktree)).hexdigest()


def _text_of(file: Path) -> str:
    """Empty if it cannot be read."""
    try:
        return os.fsdecode(file.read_bytes()).strip()
    except (OSError, ValueError):
        return ""
