"""The agent's to-do list, from whichever tool keeps it."""

import re
from typing import Any

from pageout.conversation.entry import Entry

Todos = dict[str, list[str]]
"""Status and text, by the item's id."""

_TASK_ID = re.compile(r"#(\d{1,9})")
_MOST = 100


def updated(todos: Todos, arguments: Any, result: Entry) -> Todos:
    if not isinstance(arguments, dict):
        return todos
    items = arguments.get("todos", arguments.get("plan"))
    if isinstance(items, list):
        return {str(index): _item(item) for index, item in enumerate(items[:_MOST])}
    created = _TASK_ID.search(result.text, 0, 200)
    key = f"#{arguments.get('taskId') or (created[1] if created else len(todos) + 1)}"
    status, text = todos.get(key, ["pending", ""])
    changed = {**todos, key: [str(arguments.get("status", status)), str(arguments.get("subject", text))]}
    return {key: item for key, item in list(changed.items())[-_MOST:] if item[0] != "deleted" and item[1]}


def _item(item: Any) -> list[str]:
    if not isinstance(item, dict):
        return ["pending", str(item)]
    text = item.get("content") or item.get("step") or item.get("description") or item.get("title") or ""
    return [str(item.get("status", "pending")), str(text)]
