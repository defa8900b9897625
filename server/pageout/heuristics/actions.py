"""What a tool call does, judged by its arguments and its command line, so that any host's tools are understood."""

import re
from itertools import islice
from typing import Literal, NamedTuple

from pageout.conversation.entry import Entry, Message, strings

Effect = Literal["read", "edit", "write", "search", "run", "todo", "plan", "ask", "delegate", "memory", "other"]


class Action(NamedTuple):
    """What a call does, and to what."""

    effect: Effect
    target: str
    """The path, command or query that the call is about."""
    paths: tuple[str, ...] = ()
    """The files that the call reads or changes."""
    written: str = ""
    """The text that an edit or write puts in the file."""
    replaced: str = ""
    """The text that an edit takes out."""
    shell: bool = False
    """Whether the call is a command line."""


_OWN_TOOL = re.compile(
    r"(?:.*pageout[\w-]{0,20}?[_.:/]{1,2})?(compact|prune_preview|checkpoint_write|checkpoint_read|transcript_search)",
    re.IGNORECASE,
)
_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "filename", "file", "target_file")
_NEW_KEYS = ("new_string", "newString", "newText", "new_text", "new_str", "new_source", "code_edit", "insert_text")
_OLD_KEYS = ("old_string", "oldString", "oldText", "old_text", "old_str")
_CONTENT_KEYS = ("content", "contents", "file_text", "text")
_QUERY_KEYS = ("pattern", "query", "regex", "url")
_DESCRIPTION_KEYS = ("description", "title", "subject")
_READING_VERBS = re.compile("read|view|open|cat|show|get")
_EDITING_VERBS = re.compile("edit|write|patch|replace|create|delete|update")

_PATCH_OPENING = "*** Begin Patch"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FILE = r"[\w@~./-]{0,200}[\w@]\.[A-Za-z]\w{0,7}"
_ARGUMENT_FILE = re.compile(rf"""(?<![^\s'"])({_FILE})(?![^\s'";|])""")
_REDIRECT = re.compile(rf"""(?:(?<![\d>=-])>>?|\btee(?: -a)? ) ?['"]?({_FILE})(?![^\s'";])""")
_IN_PLACE = re.compile(r"\b(?:sed|perl) +-\w{0,4}i")
_PREAMBLE = re.compile(r"\s*(?:cd +\S+ *(?:&&|;) *)?")
_PRINTERS = ("cat ", "sed -n", "head ", "tail ", "nl ", "bat ", "Get-Content ")
_FINDERS = ("rg ", "grep ", "git grep ", "find ", "fd ", "ls ", "tree ", "wc ")
_LOG_ENDINGS = (".log", ".out")

_SCANNED_NAME_CHARS = 120
_SCANNED_COMMAND_CHARS = 2_000
_DESCRIBING_STRINGS = 4
_DESCRIBING_STRING_CHARS = 80
_FILE_KEY_PARTS = 3


def own_tool(name: str) -> str | None:
    """Which of Pageout's tools a name stands for, under any host's prefix."""
    match = _OWN_TOOL.fullmatch(name[-_SCANNED_NAME_CHARS:])
    if match is None:
        return None
    return match[1]


def action_of(call: Entry) -> Action:
    """What a call does. A patch, a path or a command among its arguments says more than the tool's name."""
    arguments = call.arguments_object
    name = call.tool.lower()
    if own_tool(name):
        return Action("memory", _first_string(arguments, ("ref", "query")))

    if _PATCH_OPENING in call.text:
        patched_files = _PATCHED_FILE.findall(call.text)
        if patched_files:
            return _patch_action(call.text, patched_files)

    path = _first_string(arguments, _PATH_KEYS)
    if path:
        return _file_action(name, path, arguments)

    command = _command_line(arguments)
    if command:
        return _shell_action(command)._replace(shell=True)

    return Action(_effect_by_name(name, arguments), _describe_target(arguments))


def _first_string(arguments: Message, keys: tuple[str, ...]) -> str:
    """The value of the first of `keys` that holds a string, or an empty one."""
    for key in keys:
        value = arguments.get(key)
        if isinstance(value, str):
            return value
    return ""


def _describe_target(arguments: Message) -> str:
    """A call's query, or else its description, or else the start of its first arguments."""
    for keys in (_QUERY_KEYS, _DESCRIPTION_KEYS):
        target = _first_string(arguments, keys)
        if target:
            return target
    first_strings = islice(strings(arguments), _DESCRIBING_STRINGS)
    return ", ".join(text[:_DESCRIBING_STRING_CHARS] for text in first_strings)


def _command_line(arguments: Message) -> str:
    """The command that a call runs, without a `bash -c` around it. Empty if there is none."""
    if isinstance(arguments.get("action"), dict):
        arguments = arguments["action"]
    for key in ("command", "cmd", "commands"):
        if not arguments.get(key):
            continue
        match list(strings(arguments[key])):
            case [_, "-c" | "-lc", script]:
                return script
            case words:
                return " ".join(words)
    return ""


def _patch_action(text: str, paths: list[str]) -> Action:
    written = []
    replaced = []
    for line in text[text.index(_PATCH_OPENING) :].split("\n"):
        sign = line[:1]
        if sign == "-":
            replaced.append(line[1:])
        elif sign in ("+", " "):
            written.append(line[1:])
        else:
            written.append("")
    distinct_paths = tuple(dict.fromkeys(map(str.strip, paths)))
    return Action("edit", ", ".join(paths), distinct_paths, "\n".join(written), "\n".join(replaced))


def _file_action(name: str, path: str, arguments: Message) -> Action:
    edits = _edits_in(arguments)
    if any(edit.keys() & _NEW_KEYS for edit in edits):
        written = []
        replaced = []
        for edit in edits:
            written.append(_first_string(edit, _NEW_KEYS))
            replaced.append(_first_string(edit, _OLD_KEYS))
        return Action("edit", path, (path,), "\n".join(written), "\n".join(replaced))

    if arguments.keys() & _CONTENT_KEYS:
        return Action("write", path, (path,), _first_string(arguments, _CONTENT_KEYS))

    query = _first_string(arguments, _QUERY_KEYS)
    if query:
        return Action("search", f"{query} in {path}")

    verbs = f"{name} {_first_string(arguments, ('command',))}"
    if _READING_VERBS.search(verbs):
        return Action("read", path, (path,))
    if _EDITING_VERBS.search(verbs):
        return Action("edit", path, (path,))
    return Action("other", path)


def _edits_in(arguments: Message) -> list[Message]:
    """The objects that may each describe one edit: those of an `edits` list, or else the arguments themselves."""
    edits = arguments.get("edits")
    if not isinstance(edits, list):
        return [arguments]
    return [edit for edit in edits if isinstance(edit, dict)]


def _shell_action(command: str) -> Action:
    """Judge a command by its first line. The lines below it are taken for a here-document."""
    preamble = _PREAMBLE.match(command)
    start = preamble.end() if preamble else 0
    line, _, body = command[start:].partition("\n")
    line = line[:_SCANNED_COMMAND_CHARS]

    written_files = [path for path in _REDIRECT.findall(line) if not path.endswith(_LOG_ENDINGS)]
    if written_files:
        writes_whole_file = bool(body) and ">>" not in line
        if writes_whole_file:
            return Action("write", command, tuple(written_files), body)
        return Action("edit", command, tuple(written_files), body)

    files = tuple(dict.fromkeys(_ARGUMENT_FILE.findall(line)))
    if files and _IN_PLACE.search(line):
        return Action("edit", command, files[-1:])
    if files and line.startswith(_PRINTERS):
        return Action("read", command, files)
    if line.startswith(_FINDERS):
        return Action("search", command, files)
    return Action("run", command)


def _effect_by_name(name: str, arguments: Message) -> Effect:
    """The effect of a call that names no file and runs no command."""
    tasks = arguments.get("todos") or arguments.get("plan")
    if isinstance(tasks, list) or name in ("taskcreate", "taskupdate"):
        return "todo"
    if isinstance(arguments.get("plan"), str):
        return "plan"
    if "questions" in arguments or name.startswith("ask"):
        return "ask"
    if "prompt" in arguments and ("agent" in name or "task" in name):
        return "delegate"
    if "pattern" in arguments:
        return "search"
    return "other"


def file_key(path: str) -> str:
    """The end of a path. It is the same for a file's relative and absolute path, which one session mixes."""
    last_parts = path.replace("\\", "/").split("/")[-_FILE_KEY_PARTS:]
    return "/".join(part for part in last_parts if part not in ("", "."))


def same_file(one: str, other: str) -> bool:
    """Whether two paths are equal, or one is the end of the other."""
    one = one.replace("\\", "/").removeprefix("./")
    other = other.replace("\\", "/").removeprefix("./")
    return one == other or one.endswith(f"/{other}") or other.endswith(f"/{one}")
