"""What a tool call does, judged by its arguments and its command line, so that any host's tools are understood."""

import re
from itertools import islice
from typing import Any, Literal, NamedTuple

from pageout.conversation.entry import Entry, strings

Effect = Literal["read", "edit", "write", "search", "run", "todo", "plan", "ask", "delegate", "memory", "other"]


class Action(NamedTuple):
    effect: Effect
    target: str
    """The path, command or query that the call is about."""
    paths: tuple[str, ...] = ()
    written: str = ""
    """The text that an edit or write puts in the file."""
    replaced: str = ""
    shell: bool = False


_OWN_TOOL = re.compile(
    r"(?:.*pageout[\w-]{0,20}?[_.:/]{1,2})?(compact|prune_preview|checkpoint_write|checkpoint_read|transcript_search)",
    re.IGNORECASE,
)
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "filename", "file", "target_file")
_NEW_KEYS = ("new_string", "newString", "newText", "new_text", "new_str", "new_source", "code_edit", "insert_text")
_OLD_KEYS = ("old_string", "oldString", "oldText", "old_text", "old_str")
_CONTENT_KEYS = ("content", "contents", "file_text", "text")
_QUERY_KEYS = ("pattern", "query", "regex", "url")
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FILE = r"[\w@~./-]{0,200}[\w@]\.[A-Za-z]\w{0,7}"
_ARGUMENT_FILE = re.compile(rf"""(?<![^\s'"])({_FILE})(?![^\s'";|])""")
_REDIRECT = re.compile(rf"""(?:(?<![\d>=-])>>?|\btee(?: -a)? ) ?['"]?({_FILE})(?![^\s'";])""")
_IN_PLACE = re.compile(r"\b(?:sed|perl) +-\w{0,4}i")
_PREAMBLE = re.compile(r"\s*(?:cd +\S+ *(?:&&|;) *)?")
_PRINTERS = ("cat ", "sed -n", "head ", "tail ", "nl ", "bat ", "Get-Content ")
_FINDERS = ("rg ", "grep ", "git grep ", "find ", "fd ", "ls ", "tree ", "wc ")


def own_tool(name: str) -> str | None:
    """Which of Pageout's tools a name stands for, under any host's prefix."""
    match = _OWN_TOOL.fullmatch(name[-120:])
    return match[1] if match else None


def action_of(call: Entry) -> Action:
    arguments = call.arguments_object
    name = call.tool.lower()
    if own_tool(name):
        return Action("memory", _first(arguments, ("ref", "query")))
    if "*** Begin Patch" in call.text and (patched := _PATCHED_FILE.findall(call.text)):
        return _patch(call.text, patched)
    if path := _first(arguments, _PATH_KEYS):
        return _on_file(name, path, arguments)
    if command := _command(arguments):
        return _shell(command)._replace(shell=True)
    return Action(_effect_by_name(name, arguments), _first(arguments, _QUERY_KEYS) or _label(arguments))


def _first(arguments: dict[str, Any], keys: tuple[str, ...]) -> str:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return ""


def _label(arguments: dict[str, Any]) -> str:
    return _first(arguments, ("description", "title", "subject")) or ", ".join(
        text[:80] for text in islice(strings(arguments), 4)
    )


def _command(arguments: dict[str, Any]) -> str:
    action = arguments.get("action")
    holder = action if isinstance(action, dict) else arguments
    words = list(strings(holder.get("command") or holder.get("cmd") or holder.get("commands")))
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _patch(text: str, paths: list[str]) -> Action:
    lines = text[text.index("*** Begin Patch") :].split("\n")
    written = "\n".join(line[1:] if line[:1] in "+ " else "" for line in lines if not line.startswith("-"))
    replaced = "\n".join(line[1:] for line in lines if line.startswith("-"))
    return Action("edit", ", ".join(paths), tuple(dict.fromkeys(path.strip() for path in paths)), written, replaced)


def _on_file(name: str, path: str, arguments: dict[str, Any]) -> Action:
    listed = arguments.get("edits")
    edits = [edit for edit in listed if isinstance(edit, dict)] if isinstance(listed, list) else [arguments]
    if any(key in edit for edit in edits for key in _NEW_KEYS):
        written, replaced = ("\n".join(_first(edit, keys) for edit in edits) for keys in (_NEW_KEYS, _OLD_KEYS))
        return Action("edit", path, (path,), written, replaced)
    if any(key in arguments for key in _CONTENT_KEYS):
        return Action("write", path, (path,), _first(arguments, _CONTENT_KEYS))
    if query := _first(arguments, _QUERY_KEYS):
        return Action("search", f"{query} in {path}")
    verb = f"{name} {_first(arguments, ('command',))}"
    if any(word in verb for word in ("read", "view", "open", "cat", "show", "get")):
        return Action("read", path, (path,))
    if any(word in verb for word in ("edit", "write", "patch", "replace", "create", "delete", "update")):
        return Action("edit", path, (path,))
    return Action("other", path)


def _shell(command: str) -> Action:
    preamble = _PREAMBLE.match(command)
    line, _, body = command[preamble.end() if preamble else 0 :].partition("\n")
    line = line[:2_000]
    if written := [path for path in _REDIRECT.findall(line) if not path.endswith((".log", ".out"))]:
        return Action("write" if body and ">>" not in line else "edit", command, tuple(written), body)
    files = tuple(dict.fromkeys(_ARGUMENT_FILE.findall(line)))
    if files and _IN_PLACE.search(line):
        return Action("edit", command, files[-1:])
    if files and line.startswith(_PRINTERS):
        return Action("read", command, files)
    return Action("search", command, files) if line.startswith(_FINDERS) else Action("run", command)


def _effect_by_name(name: str, arguments: dict[str, Any]) -> Effect:
    if isinstance(arguments.get("todos") or arguments.get("plan"), list) or name in ("taskcreate", "taskupdate"):
        return "todo"
    if isinstance(arguments.get("plan"), str):
        return "plan"
    if "questions" in arguments or name.startswith("ask"):
        return "ask"
    if "prompt" in arguments and ("agent" in name or "task" in name):
        return "delegate"
    return "search" if "pattern" in arguments else "other"


def file_key(path: str) -> str:
    """The same for a file's relative and absolute path, which one session uses side by side."""
    return "/".join(part for part in path.replace("\\", "/").split("/")[-3:] if part not in ("", "."))


def same_file(one: str, other: str) -> bool:
    longer, shorter = sorted((path.replace("\\", "/").removeprefix("./") for path in (one, other)), key=len)[::-1]
    return longer == shorter or longer.endswith(f"/{shorter}")
