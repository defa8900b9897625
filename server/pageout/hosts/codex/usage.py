"""The usage that Codex logged. It comes after the reply, and often after the results of the reply's calls."""

from collections import deque
from collections.abc import Iterator

from pageout.conversation.entry import Entry, Message
from pageout.hosts.codex.log import entries_of
from pageout.logs.json_lines import read_objects
from pageout.logs.log import Cursor, Log
from pageout.logs.usage import Event, HostCompaction, events_in, model_call


def events(log: Log) -> Iterator[Event]:
    return events_in(read_objects(log.path, Cursor()), _Reader().events_of)


class _Reader:
    def __init__(self) -> None:
        self._model = ""
        self._unbilled: deque[Entry] = deque()
        self._total: Message | None = None

    def events_of(self, line: Message) -> Iterator[Event]:
        self._unbilled += entries_of(line)
        match line:
            case {"type": "turn_context", "payload": {"model": model}}:
                self._model = model
            case {"type": "compacted"}:
                yield HostCompaction()
            case {"payload": {"type": "token_count", "info": {"total_token_usage": total, "last_token_usage": used}}}:
                # The count is repeated when only the rate limits have changed.
                if total != self._total:
                    self._total = total
                    yield from self._around_call(used)

    def _around_call(self, used: Message) -> Iterator[Event]:
        while self._unbilled and not self._unbilled[0].by_model:
            yield self._unbilled.popleft()
        read = used.get("cached_input_tokens") or 0
        yield model_call(self._model, used["input_tokens"] - read, read)
        yield from self._unbilled
        self._unbilled.clear()
