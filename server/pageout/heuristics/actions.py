"""What a tool call does, judged by its arguments and its command line, so that any host's tools are understood."""

import re
from functools import lru_cache
from itertools import islice
from typing import Literal, NamedTuple

from pageout.conversation.entry import Entry, Message, strings
from pageout.conversation.text_cache import cached_if_short
from pageout.heuristics.answers import asks_the_user
from pageout.heuristics.commands import files_at_risk, purpose_of, without_preamble
from pageout.heuristics.scripts import commands_in_script, is_tool_script, strings_in_script

Effect = Literal[
    "read",  # shows a file
    "edit",
    "write",
    "search",  # looks through files
    "lookup",  # shows something other than files
    "deed",  # changes something other than a file's text, or is an unknown tool that may
    "run",  # a command of unknown purpose, such as a build or a test
    "todo",
    "plan",
    "ask",  # asks the user
    "delegate",
    "own tool",
]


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
    at_risk: tuple[str, ...] = ()
    """The files and folders that it may change in ways that the call does not show."""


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
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_READING_VERBS = frozenset({"read", "view", "open", "cat", "show", "get", "readfile"})
_EDITING_VERBS = frozenset(
    {
        "edit",
        "write",
        "patch",
        "replace",
        "create",
        "delete",
        "update",
        "remove",
        "truncate",
        "append",
        "move",
        "rename",
    }
)
_LOOKING_VERBS = _READING_VERBS - {"open"} | frozenset(
    """list ls search find fetch lookup look query describe check inspect retrieve browse count stat info status grep
    glob webfetch websearch lsp output wait poll think calculate screenshot snapshot skill mode diff""".split()  # noqa: SIM905
)
_CHANGING_VERBS = _EDITING_VERBS | frozenset(
    "send post add set book cancel pay refund submit publish mark put insert close".split()  # noqa: SIM905
)

_PATCH_OPENING = "*** Begin Patch"
_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)$", re.MULTILINE)
_FILE = r"[\w@~./-]{0,200}[\w@]\.[A-Za-z]\w{0,7}"
_ARGUMENT_FILE = re.compile(rf"""[\s'"]({_FILE})(?![^\s'";|])""")
_REDIRECT = re.compile(rf"""(?:>(?<![\d>=-]>)>?|t(?<!\wt)ee(?: -a)? ) ?['"]?({_FILE})(?![^\s'";])""")
_IN_PLACE = re.compile(r"\b(?:sed|perl) +-\w{0,4}i")
_PRINTERS = ("cat ", "sed -n", "head ", "tail ", "nl ", "bat ", "Get-Content ")
_FINDERS = ("rg ", "grep ", "git grep ", "find ", "fd ", "ls ", "tree ", "wc ")
_LOG_ENDINGS = (".log", ".out")

_SCANNED_NAME_CHARS = 120
_SCANNED_COMMAND_CHARS = 2_000
_DESCRIBING_STRINGS = 4
_DESCRIBING_STRING_CHARS = 80
_FILE_KEY_PARTS = 3
_TOOLS_CACHED = 256
_COMMANDS_CACHED = 1_000


@lru_cache(maxsize=_TOOLS_CACHED)
def own_tool(name: str) -> str | None:
    """Which of Pageout's tools a name stands for, under any host's prefix."""
    match = _OWN_TOOL.fullmatch(name[-_SCANNED_NAME_CHARS:])
    if match is None:
        return None
    return match[1]


def action_of(call: Entry) -> Action:
    """What a call does. A patch, a path or a command among its arguments says more than the tool's name."""
    arguments = call.arguments_object
    if own_tool(call.tool.lower()):
        return Action("own tool", _first_string(arguments, ("ref", "query")))

    script = _first_string(arguments, ("input", "code"))
    if script and is_tool_script(script) and not script.startswith(_PATCH_OPENING):
        return _script_action(script)

    if _PATCH_OPENING in call.text:
        patched_files = _PATCHED_FILE.findall(call.text)
        if patched_files:
            return _patch_action(call.text, patched_files)

    path = _first_string(arguments, _PATH_KEYS)
    if path:
        return _file_action(call.tool, path, arguments)

    command = _command_line(arguments)
    if command:
        return _command_action(command)

    return Action(_effect_by_name(call.tool, arguments), _describe_target(arguments))


def _script_action(script: str) -> Action:
    """A script does what the patches in it do, or else what its commands do."""
    patches = "\n".join(text for text in strings_in_script(script) if text.lstrip().startswith(_PATCH_OPENING))
    commands = " && ".join(commands_in_script(script))
    patched_files = _PATCHED_FILE.findall(patches)
    if patched_files:
        return _patch_action(patches, patched_files)._replace(at_risk=files_at_risk(commands))
    if commands:
        return _command_action(commands)
    return Action("run", script)


@cached_if_short(_COMMANDS_CACHED, _SCANNED_COMMAND_CHARS)
def _command_action(command: str) -> Action:
    """Agents repeat their commands, and one compaction asks about each several times."""
    return _shell_action(command)._replace(shell=True, at_risk=files_at_risk(command))


def _first_string(arguments: Message, keys: tuple[str, ...]) -> str:
    """The value of the first of `keys` that holds a string, or an empty one."""
    for value in map(arguments.get, keys):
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

    verbs = _words_of(f"{name} {_first_string(arguments, ('command',))}")
    if verbs & _EDITING_VERBS:
        return Action("edit", path, (path,))
    if verbs & _READING_VERBS:
        return Action("read", path, (path,))
    if verbs & _LOOKING_VERBS:
        return Action("search", path)
    return Action("deed", path, at_risk=(path,))


@lru_cache(maxsize=_TOOLS_CACHED)
def _words_of(name: str) -> frozenset[str]:
    """The whole words of a tool's own name, so that `update_readme` is not taken to read."""
    return frozenset(map(str.lower, _NAME_WORD.findall(name.rpartition("__")[2])))


def _edits_in(arguments: Message) -> list[Message]:
    """The objects that may each describe one edit: those of an `edits` list, or else the arguments themselves."""
    edits = arguments.get("edits")
    if not isinstance(edits, list):
        return [arguments]
    return [edit for edit in edits if isinstance(edit, dict)]


def _shell_action(command: str) -> Action:
    """Judge a command by its first line. The lines below it are taken for a here-document."""
    line, _, body = without_preamble(command).partition("\n")
    line = line[:_SCANNED_COMMAND_CHARS]

    written_files = [path for path in _REDIRECT.findall(line) if not path.endswith(_LOG_ENDINGS)]
    if written_files:
        writes_whole_file = bool(body) and ">>" not in line
        if writes_whole_file:
            return Action("write", command, tuple(written_files), body)
        return Action("edit", command, tuple(written_files), body)

    files = tuple(dict.fromkeys(_ARGUMENT_FILE.findall(f" {line}")))
    if files and _IN_PLACE.search(line):
        return Action("edit", command, files[-1:])
    purpose = purpose_of(command)
    if purpose == "deed":
        return Action("deed", command)
    if files and line.startswith(_PRINTERS):
        return Action("read", command, files)
    if line.startswith(_FINDERS):
        return Action("search", command, files)
    return Action(purpose, command)


def _effect_by_name(tool: str, arguments: Message) -> Effect:
    """The effect of a call that names no file and runs no command."""
    name = tool.lower()
    tasks = arguments.get("todos") or arguments.get("plan")
    if isinstance(tasks, list) or name in ("taskcreate", "taskupdate"):
        return "todo"
    if isinstance(arguments.get("plan"), str):
        return "plan"
    if asks_the_user(tool):
        return "ask"
    has_brief = "prompt" in arguments or name.endswith("spawn_agent")
    if has_brief and ("agent" in name or "task" in name):
        return "delegate"
    if "pattern" in arguments:
        return "search"
    verbs = _words_of(tool)
    if verbs & _LOOKING_VERBS and not verbs & _CHANGING_VERBS:
        return "lookup"
    return "deed"


def file_key(path: str) -> str:
    """The end of a path. It is the same for a file's relative and absolute path, which one session mixes."""
    last_parts = path.replace("\\", "/").split("/")[-_FILE_KEY_PARTS:]
    return "/".join(part for part in last_parts if part not in ("", "."))


def same_file(one: str, other: str) -> bool:
    """Whether two paths are equal, or one is the end of the other."""
    one = one.replace("\\", "/").removeprefix("./")
    other = other.replace("\\", "/").removeprefix("./")
    return one == other or one.endswith(f"/{other}") or other.endswith(f"/{one}")
