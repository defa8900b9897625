"""The part of the ledger that holds the files that were read and changed."""

from fnmatch import fnmatchcase
from typing import TypedDict

from pageout.compaction.ledger.heat import heat_after
from pageout.heuristics.actions import file_key, same_file

_MOST_FILES = 400


class File(TypedDict):
    path: str
    changed: int
    """The entry that last changed it, or 0."""
    at_risk: int
    """The last call that may have changed it without showing how, or 0."""
    named_at: int
    """The last such call that named it, as one that moves or removes it does."""
    read: int
    step: int
    edits: int
    heat: float


Files = dict[str, File]
"""Least recently used first."""


def key_of(files: Files, path: str) -> str:
    """The first spelling of a file's path stands for its others."""
    if path in files:
        return path
    name = path.rpartition("/")[2]
    alike = [key for key, file in files.items() if key.endswith(name) and same_file(file["path"], path)]
    if len(alike) != 1:
        return path
    # A bare name such as `index.ts` may be any folder's.
    has_folder = "/" in path.lstrip("./")
    if has_folder or file_key(path) == file_key(alike[0]):
        return alike[0]
    return path


def touch(files: Files, key: str, path: str, step: int) -> File:
    """Mark a file as used at this step."""
    file = files.pop(key, None) or File(
        path=path, changed=0, at_risk=0, named_at=0, read=0, step=step, edits=0, heat=0.0
    )
    file["path"] = max(file["path"], path, key=len)
    file["heat"] = heat_after(file["heat"], step - file["step"]) + 1
    file["step"] = step
    files[key] = file
    if len(files) > _MOST_FILES:
        del files[_least_needed(files)]
    return file


def mark_at_risk(files: Files, patterns: list[str], call: int) -> None:
    """Mark the files that a command names: by their path, by a folder that holds them, or by a wildcard."""
    for pattern in patterns:
        named = pattern.removeprefix("./").rstrip("/")
        for file in files.values():
            path = "/" + file["path"]
            is_named = same_file(file["path"], named) or f"/{named}/" in path
            if is_named or ("*" in named and fnmatchcase(path, f"*{named}")):
                file["at_risk"] = call
            if is_named:
                file["named_at"] = call


def _least_needed(files: Files) -> str:
    older = list(files)[: _MOST_FILES // 2]
    for key in older:
        if not files[key]["changed"]:
            return key
    return older[0]
