"""The patches and commands inside a script that calls tools, as Codex writes in code mode."""

import json
import re

_CALLS_A_TOOL = re.compile(r"\btools\.\w+\(")
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_STRINGS = re.compile(_STRING, re.DOTALL)
_COMMAND = re.compile(rf"""\b(?:cmd|command)["']?\s*:\s*({_STRING})""", re.DOTALL)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)


def is_tool_script(source: str) -> bool:
    return _CALLS_A_TOOL.search(source) is not None


def strings_in_script(source: str) -> list[str]:
    return list(map(_value, _STRINGS.findall(source)))


def commands_in_script(source: str) -> list[str]:
    return list(map(_value, _COMMAND.findall(source)))


def _value(literal: str) -> str:
    return _ESCAPE.sub(_unescape, literal[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    if len(escape[1]) > 1 or escape[1] in "nrt":
        return str(json.loads(f'"{escape[0]}"'))
    return escape[1]
