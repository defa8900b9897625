"""Token counts: cl100k, plus framing."""

import json
import os
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from typing import TYPE_CHECKING

from pageout.conversation.entry import Entry
from pageout.conversation.text_cache import TextCache

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from tiktoken import Encoding

FRAMING = 4
"""The tokens that an API puts around each entry."""

# The tokenizer's pattern overflows its stack on a long enough run of one character class.
_SLICE_CHARS = 200_000
_CHARS_WORTH_A_THREAD = 1_500
_BATCH_CHARS = 1_000_000
_SEPARATOR = "<|endoftext|>"

_counts: TextCache[int] = TextCache()


@cache
def encoding() -> "Encoding":
    """The tokenizer, loaded on first use."""
    from pageout.conversation.vocabulary import load_cl100k

    tokenizer = load_cl100k()
    # The pattern engine is faster in the first thread that uses it, so that must be the counting thread.
    _counting_thread(os.getpid()).submit(tokenizer.encode_ordinary, "It's 1 test.\n\n  ").result()
    return tokenizer


@cache
def _counting_thread(_process: int) -> "ThreadPoolExecutor":
    """The thread that counts long histories. Each process has its own, since a thread does not survive a fork."""
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(max_workers=1)


def count(text: str) -> int:
    """The tokens of a text."""
    known = _counts.get(text)
    if known is not None:
        return known
    tokenizer = encoding()
    tokens = 0
    for start in range(0, len(text), _SLICE_CHARS):
        tokens += len(tokenizer.encode_ordinary(text[start : start + _SLICE_CHARS]))
    _counts.put(text, tokens)
    return tokens


def joined(parts: Iterable[str]) -> str:
    """Join texts that were mostly counted already, so that `count` need not read them again."""
    runs = [""]
    for part in parts:
        # No token goes on from a line break to anything but white space.
        if runs[-1].endswith("\n") and part[:1].strip():
            runs.append(part)
        else:
            runs[-1] += part
    text = "".join(runs)
    _counts.put(text, sum(map(count, runs)))
    return text


def cost(entry: Entry) -> int:
    """The tokens that an entry takes in a request."""
    return FRAMING + count(entry.text) + entry.hidden_tokens


def total(entries: Iterable[Entry]) -> int:
    return sum(map(cost, entries))


def beside(*parts: object) -> int:
    """The tokens of a system prompt and tool definitions that are sent beside the messages."""
    tokens = 0
    for part in parts:
        if not part:
            continue
        if isinstance(part, str):
            tokens += count(part)
        else:
            tokens += count(json.dumps(part, default=str))
    return tokens


def common_start(before: list[Entry], after: list[Entry]) -> int:
    """The tokens up to the first change, which a prompt cache still holds."""
    tokens = 0
    for old, new in zip(before, after, strict=False):
        if old.text != new.text:
            break
        tokens += cost(new)
    return tokens


def count_ahead(entries: Iterable[Entry]) -> "Future[None] | None":
    """Start counting the entries on another core, if that is worth it, so that `cost` finds their counts."""
    uncounted = [entry.text for entry in entries if _counts.get(entry.text) is None]
    if sum(map(len, uncounted)) < _CHARS_WORTH_A_THREAD:
        return None
    return _counting_thread(os.getpid()).submit(_count_in_batches, encoding(), uncounted)


class Tally:
    """A history's size. A long one is counted on another core while the caller goes on."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self._counting = count_ahead(entries)

    @cached_property
    def size(self) -> int:
        """The tokens of all the entries. Waits for the count."""
        if self._counting:
            self._counting.result()
        return total(self._entries)

    def exceeds(self, limit: int) -> bool:
        """Whether the size is over `limit`. Does not wait for the count of a history that is far past it."""
        is_counting = self._counting is not None and not self._counting.done()
        # No token spans two words, so there are at least as many tokens as words.
        if is_counting and self._has_more_words_than(limit):
            return True
        return self.size > limit

    def _has_more_words_than(self, limit: int) -> bool:
        words = 0
        for entry in self._entries:
            words += len(entry.text.split(maxsplit=max(limit, 0)))
            if words > limit:
                return True
        return False


def _count_in_batches(tokenizer: "Encoding", texts: list[str]) -> None:
    """Cache the texts' counts with few calls, since after each call the thread has to wait for the interpreter."""
    for batch in _batches(texts):
        joined = _SEPARATOR.join(batch) + _SEPARATOR
        encoded = tokenizer.encode(joined, allowed_special={_SEPARATOR}, disallowed_special=())
        start = 0
        for text in batch:
            end = encoded.index(tokenizer.eot_token, start)
            _counts.put(text, end - start)
            start = end + 1


def _batches(texts: list[str]) -> Iterator[list[str]]:
    """Groups of texts to count in one call. A text that needs slicing or holds the separator is left to `count`."""
    batch: list[str] = []
    chars = 0
    for text in texts:
        if len(text) > _SLICE_CHARS or _SEPARATOR in text:
            continue
        if chars + len(text) > _BATCH_CHARS:
            yield batch
            batch = []
            chars = 0
        batch.append(text)
        chars += len(text)
    if batch:
        yield batch
