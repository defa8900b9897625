"""Turn an installation plan into new file contents, all of them before any is written."""

import difflib
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from pageout.errors import PageoutError
from pageout.files import write_whole
from pageout.install.documents import SettingsFile, read_text, refusing
from pageout.install.plan import Change, OwnFile, Plan

_DIFF_HEADER_LINES = 2
# How far below a folder named `pageout` the folders of a plugin go, counting that folder.
_OWN_FOLDER_DEPTH = 4


@dataclass(frozen=True)
class Edit:
    """One file's text before and after. None stands for a file that does not exist."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        if self.before is None:
            return "create"
        if self.after is None:
            return "remove"
        return "change"

    def diff(self) -> str:
        """The changed lines. Context lines are left out, since they may hold the user's keys for other servers."""
        before = (self.before or "").splitlines()
        after = (self.after or "").splitlines()
        lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))
        return "\n".join(lines[_DIFF_HEADER_LINES:])

    def save(self) -> None:
        try:
            if self.after is None:
                _remove(self.path)
            else:
                _write(self.path, self.after)
        except OSError as error:
            raise PageoutError(f"Cannot write {self.path}: {error.strerror}. Fix that and try again.") from None


class _Wanted(NamedTuple):
    change: Change
    is_present: bool


def edits_for(plan: Plan, *, installed: bool) -> list[Edit]:
    """What must change for Pageout to be installed, or not to be. Empty if that is so already."""
    by_path: dict[Path, list[_Wanted]] = {}
    for change in plan.withdrawn:
        by_path.setdefault(change.path, []).append(_Wanted(change, is_present=False))
    for change in plan.changes:
        by_path.setdefault(change.path, []).append(_Wanted(change, is_present=installed))
    edits = []
    for path, changes in by_path.items():
        with refusing(path):
            before = read_text(path)
            after = _text_after(path, before, changes)
        if (after or "") != (before or ""):
            edits.append(Edit(path, before, after))
    return edits


def _text_after(path: Path, before: str | None, changes: Sequence[_Wanted]) -> str | None:
    last = changes[-1]
    if isinstance(last.change, OwnFile):
        return last.change.text if last.is_present else None
    file = SettingsFile(path, before)
    for change, is_present in changes:
        assert not isinstance(change, OwnFile)
        if is_present:
            file.apply(change)
        else:
            file.revert(change)
    return file.text()


def _write(path: Path, text: str) -> None:
    """Write in one step, since the host may be reading the file. A link stays a link."""
    target = path.resolve()
    # The folders are the host's, so they get ordinary permissions.
    target.parent.mkdir(parents=True, exist_ok=True)
    write_whole(target, [text.encode()], keep_mode=target.exists())


def _remove(path: Path) -> None:
    """Delete a file, and Pageout's folders that this leaves empty. A linked file is emptied instead."""
    if path.is_symlink():
        _write(path, "" if path.suffix == ".toml" else "{}\n")
        return
    path.unlink()
    if path.suffix == ".py":
        # The host has compiled its plugin.
        shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
    for folder in path.parents:
        if not _is_empty_and_ours(folder):
            break
        folder.rmdir()


def _is_empty_and_ours(folder: Path) -> bool:
    is_ours = "pageout" in folder.parts[-_OWN_FOLDER_DEPTH:] and folder != Path.home()
    return is_ours and not folder.is_symlink() and not any(folder.iterdir())
