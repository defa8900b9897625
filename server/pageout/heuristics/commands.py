"""What a command line does besides reading and writing named files."""

import re
from functools import lru_cache
from typing import Literal

Purpose = Literal["deed", "lookup", "run"]
"""It changes something; it only looks; or nothing is known, as for a build or a test."""

ANY_FILE = "*"

_SCANNED_CHARS = 20_000
_DOCUMENT_START_CHARS = 110
# One compaction asks about each command several times.
_SCRIPTS_CACHED = 500
_PREAMBLE = re.compile(r"\s*(?:cd +\S+ *(?:&&|;) *)?")
_OPENS_WITH_RELATIVE_CD = re.compile(r"""\s*cd +['"]?+(?![/~$]|[A-Za-z]:)""")
_HERE_DOCUMENT = re.compile(r"""<<-? ?['"]?(\w+)['"]?(?=[^\n]*\n).*?(?:\n\s*\1\b|\Z)""", re.DOTALL)
_QUOTED = re.compile(r"""'[^']*'|"(?:[^"\\]|\\.)*\"""")
_PLAIN_WORD = re.compile(r"[\w@~./*-]+")
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_LAUNCHER = re.compile(
    r"^(?:\w+=\S* +|(?:sudo|time|env|do|then|xargs|npx|bunx|uvx|timeout \S+|(?:uv|poetry) run|python3? -m) +|\S*/bin/)+"
)
_GIT_OPTIONS = re.compile(r"^git(?: +(?:-[Cc] +\S+|--no-pager))+")

_CHANGES_SOMETHING = re.compile(
    r"git (?:commit|push|pull|merge|rebase|reset|revert|cherry-pick|checkout|switch|restore|apply|am|clean|clone|mv|rm"
    r"|stash(?! list| show)|tag [^-]|tag -[ad]|branch -[dDm]|worktree (?:add|remove))(?![\w-]*-base)"
    r"|(?:gh|glab) \w+ (?:create|edit|merge|close|comment|delete|review|ready|reopen|run|rerun)\b"
    r"|(?:rm|rmdir|mv|cp|ln|chmod|chown|kill|pkill|patch|scp|rsync|dropdb|createdb|systemctl (?:start|stop|restart)) "
    r"|(?:curl|gh api) .*(?:-X ?|--(?:request|method) )(?:POST|PUT|PATCH|DELETE)"
    r"|(?:\S+ ){1,2}(?:install|uninstall|add|remove|publish|deploy|release|migrate|upgrade|apply|delete|destroy|push"
    r"|create|update|close|send|rollback|restart)(?: |$)"
    r"|\S*(?:deploy|migrate|publish|release)\S*"
)
_ONLY_LOOKS = re.compile(
    r"git (?:status|diff|log|show|branch|blame|fetch|remote|rev-\w+|ls-\w+|merge-base|grep|stash list|worktree list)\b"
    r"|(?:\S+ ){1,2}(?:list|ls|view|status|show|diff|describe|get|--help|--version)(?: |$)"
    r"|(?:ls|cat|head|tail|nl|sed|awk|rg|grep|find|fd|tree|wc|pwd|which|echo|printf|cd|sort|uniq|cut|jq|sleep|stat|file"
    r"|du|df|ps|diff|date|true|test)(?: |$)"
)
_REWRITES_THE_TREE = re.compile(
    r"git (?:pull|merge |rebase|reset --hard|revert|cherry-pick|apply|am |clean|stash(?! list| show))|patch "
    r"|git (?:checkout|switch) (?!-[bc] \S+$)(?!.*-- )"
    r"|(?:make|just|mise|npm|pnpm|yarn|bun|cargo|go|deno|terraform|dotnet)(?: run)? (?:fmt|format|fix|lint:fix)\b"
)
_CHANGES_ITS_OPERANDS = re.compile(
    r"(?:git )?(?:rm|mv) |cp |git restore (?!--staged)|git checkout .*?-- "
    r"|(?:black|isort|rustfmt|ruff format)(?!.* --(?:check|diff))(?: |$)"
    r"|(?:ruff|eslint|prettier|biome|gofmt|goimports|clang-format|rubocop)(?: check| format| lint)?"
    r"(?=.* (?:--fix|--write|-w|-i|-a)\b)"
)


def without_preamble(command: str) -> str:
    """A command without the change of folder that opens it."""
    return _PREAMBLE.sub("", command, count=1)


def without_absolute_preamble(command: str) -> str:
    """Models open many commands with a change to the project's own folder. A change to a relative one matters."""
    if _OPENS_WITH_RELATIVE_CD.match(command):
        return command.lstrip()
    return without_preamble(command)


def without_documents(command: str) -> str:
    """A command with each here-document cut to its start, so that the commands after it can be seen."""
    return _HERE_DOCUMENT.sub(_document_start, command)


def _document_start(document: re.Match[str]) -> str:
    if len(document[0]) <= 2 * _DOCUMENT_START_CHARS:
        return document[0]
    return f"{document[0][:_DOCUMENT_START_CHARS]}… {document[1]}"


def purpose_of(command: str) -> Purpose:
    only_looks = True
    for part in _simple_commands(command):
        if _ONLY_LOOKS.match(part) and not part.startswith("git "):
            continue
        if _CHANGES_SOMETHING.match(part):
            return "deed"
        only_looks = only_looks and bool(_ONLY_LOOKS.match(part))
    if only_looks:
        return "lookup"
    return "run"


def files_at_risk(command: str) -> tuple[str, ...]:
    """The files and folders that a command may change without saying how, such as by a checkout or a formatter."""
    paths: list[str] = []
    for part in _simple_commands(command):
        if _REWRITES_THE_TREE.match(part):
            return (ANY_FILE,)
        program = _CHANGES_ITS_OPERANDS.match(part)
        if program:
            paths += _operands(part, program.end())
    return tuple(paths)


def _operands(part: str, start: int) -> list[str]:
    operands = [word for word in part[start:].split() if not word.startswith("-") and ">" not in word]
    if part.startswith("cp "):
        operands = operands[-1:]
    is_unknown = not operands or any(word == "." or word[0] == "$" for word in operands)
    if is_unknown:
        return [ANY_FILE]
    return operands


def _simple_commands(command: str) -> tuple[str, ...]:
    """Each program of a command line with its arguments. Quoted text cannot pass for a command."""
    return _split_script(command[:_SCANNED_CHARS])


@lru_cache(maxsize=_SCRIPTS_CACHED)
def _split_script(script: str) -> tuple[str, ...]:
    script = _HERE_DOCUMENT.sub("", script)
    script = _QUOTED.sub(_as_one_word, script).replace("\\\n", " ")
    parts = []
    for part in _SEPARATOR.split(script):
        part = _GIT_OPTIONS.sub("git", _LAUNCHER.sub("", part.strip(" \t()")))
        if part and not part.startswith("#"):
            parts.append(part)
    return tuple(parts)


def _as_one_word(quoted: re.Match[str]) -> str:
    text = quoted[0][1:-1]
    if _PLAIN_WORD.fullmatch(text):
        return text
    return "$TEXT"
