"""The text that opens an empty context window, for hosts that can replace their history with nothing else."""

import json
import os
from contextlib import suppress

from pageout.hosts import requests
from pageout.hosts.log_session import session_of
from pageout.logs.log import START, Cursor, Log
from pageout.session import Session
from pageout.settings import Settings

REPLACING = "PAGEOUT_REPLACE_HISTORY"
"""`install --replace-history` sets this variable for the server, whose reply to `compact` depends on it."""

# The most that was seen to arrive whole in Codex and in Gemini CLI.
_MOST_CHARS = 60_000
# Less would not hold the task.
_LEAST_CHARS = 6_000
_CHARS_PER_TOKEN = 3
_FOCUS_CHARS = 1_000
_CUT = "\n[…]\n"


def is_replacing() -> bool:
    return bool(os.environ.get(REPLACING))


def opening(log: Log, settings: Settings) -> str:
    """Archive the log, and give a checkpoint of it as the agent's waiting `compact` asks, if there is one."""
    session = session_of(log)
    session.settings = settings
    session.catch_up(log)
    request = requests.take(session) or {}
    budget = request.get("budget_tokens", session.settings.budget_tokens)
    text = session.handoff(min(max(budget * _CHARS_PER_TOKEN, _LEAST_CHARS), _MOST_CHARS))
    if request.get("focus"):
        text += f"\nThe focus that you gave to compact: {_quoted(request['focus'][:_FOCUS_CHARS])}"
    return text


def opening_after_failure(log: Log) -> str:
    """The last good checkpoint if the store still gives it, and the user's turns straight from the log."""
    parts = ["Pageout could not build a checkpoint. Tell the user to run `pageout doctor`."]
    turns = "\n".join(_newest_turns(log, _MOST_CHARS // 2))
    with suppress(Exception):
        session = session_of(log)
        turns = session.redact(turns)
        parts += _last_checkpoint(session)
    parts.append(f"The user's turns, oldest first. The last is the newest request. See what is done of it.\n{turns}")
    return "\n\n".join(parts)


def _last_checkpoint(session: Session) -> list[str]:
    for checkpoint in session.checkpoints():
        if checkpoint.by == "pageout":
            return [f"The last good one, which is out of date:\n{session.checkpoint_read(checkpoint.id)}"]
    return []


def _newest_turns(log: Log, room: int) -> list[str]:
    lines: list[str] = []
    for turn in reversed(_users_turns(log)):
        if len(turn) > room:
            if lines:
                break
            turn = turn[: room // 2] + _CUT + turn[-room // 2 :]
        lines.insert(0, f"User: {_quoted(turn)}")
        room -= len(turn)
    return lines


def _users_turns(log: Log) -> list[str]:
    """What the user said on the log's current branch."""
    turns: list[str] = []
    count_after = {START: 0}
    for row in log.rows(Cursor()):
        if row.after is not None and row.after in count_after:
            del turns[count_after[row.after] :]
        turns += [entry.text for entry in row.entries if entry.kind == "user"]
        count_after[row.key] = len(turns)
    return turns


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
