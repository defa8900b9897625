"""The agent's to-do list, from whichever tool keeps it."""

import re
from typing import Any

from pageout.conversation.entry import Entry

Todos = dict[str, list[str]]
"""Status and text, by the item's id."""

_TASK_ID = re.compile(r"#(\d{1,9})")
_TASK_ID_REACH = 200
_MOST_ITEMS = 100
_TEXT_KEYS = ("content", "step", "description", "title")


def updated(todos: Todos, arguments: Any, result: Entry) -> Todos:
    """The list after a call that replaces all of it, or that adds or changes one item."""
    if not isinstance(arguments, dict):
        return todos
    items = arguments.get("todos", arguments.get("plan"))
    if isinstance(items, list):
        return {str(index): _item(item) for index, item in enumerate(items[:_MOST_ITEMS])}
    key = f"#{arguments.get('taskId') or _new_id(todos, result)}"
    status, text = todos.get(key, ["pending", ""])
    changed = {**todos, key: [str(arguments.get("status", status)), str(arguments.get("subject", text))]}
    newest = list(changed.items())[-_MOST_ITEMS:]
    return {key: [status, text] for key, (status, text) in newest if text and status != "deleted"}


def _new_id(todos: Todos, result: Entry) -> str:
    if created := _TASK_ID.search(result.text, 0, _TASK_ID_REACH):
        return created[1]
    return str(len(todos) + 1)


def _item(item: Any) -> list[str]:
    if not isinstance(item, dict):
        return ["pending", str(item)]
    text = next(filter(None, map(item.get, _TEXT_KEYS)), "")
    return [str(item.get("status", "pending")), str(text)]
