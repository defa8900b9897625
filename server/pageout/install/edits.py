"""Turn a plan into new file contents, all of them before any is written."""

import difflib
import os
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pageout.errors import PageoutError
from pageout.install.documents import SettingsFile, read_text, refusing
from pageout.install.plan import Change, OwnFile, Plan


@dataclass(frozen=True)
class Edit:
    """None stands for a file that does not exist."""

    path: Path
    before: str | None
    after: str | None

    @property
    def action(self) -> str:
        return "create" if self.before is None else "remove" if self.after is None else "change"

    def diff(self) -> str:
        """Without context lines, which may hold the user's keys for other servers."""
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return "\n".join(list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:])

    def save(self) -> None:
        try:
            if self.after is None:
                _remove(self.path)
            else:
                _replace(self.path.resolve(), self.after)
        except OSError as error:
            raise PageoutError(f"Cannot write {self.path}: {error.strerror}. Fix that and try again.") from None


def edits_for(plan: Plan, *, installed: bool) -> list[Edit]:
    """What must change for Pageout to be installed, or not to be. Empty if that is so already."""
    by_path: dict[Path, list[Change]] = {}
    for change in plan.changes:
        by_path.setdefault(change.path, []).append(change)
    edits = (_edit(path, changes, installed) for path, changes in by_path.items())
    return [edit for edit in edits if (edit.after or "") != (edit.before or "")]


def _edit(path: Path, changes: Sequence[Change], installed: bool) -> Edit:
    with refusing(path):
        before = read_text(path)
        if isinstance(changes[0], OwnFile):
            return Edit(path, before, changes[0].text if installed else None)
        file = SettingsFile(path, before)
        for change in changes:
            assert not isinstance(change, OwnFile)
            (file.apply if installed else file.revert)(change)
        return Edit(path, before, file.text())


def _replace(path: Path, text: str) -> None:
    """In one step, since the host may be reading the file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.touch(0o600)
        with draft.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _remove(path: Path) -> None:
    if path.is_symlink():
        _replace(path.resolve(), "" if path.suffix == ".toml" else "{}\n")
        return
    path.unlink()
    for folder in path.parents:
        if not _is_empty_and_ours(folder):
            break
        folder.rmdir()


def _is_empty_and_ours(folder: Path) -> bool:
    inside_ours = "pageout" in folder.parts[-4:]
    return inside_ours and folder != Path.home() and not folder.is_symlink() and not any(folder.iterdir())
