"""The processes that import several conversations at once."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from threading import Thread
from typing import Any

from pageout.archive.catch_up import CaughtUp
from pageout.cli.collector import collect_rarely
from pageout.conversation.text_cache import TextCache
from pageout.logs.log import Log
from pageout.search.terms import limit_cached_words
from pageout.session import Session

# More would pass 300 MB together, and mostly wait for each other's writes to the index.
MOST_WORKERS = 3
# Less than this is imported in the time that it takes to start a process.
_LEAST_BYTES = 8 * 2**20
# An entry is hashed and then packed, and never seen again.
_TEXTS_CACHED = 200
_WORDS_CACHED_IN_ALL = 510_000


def import_log(log: Log, name: str) -> CaughtUp:
    """Archive a conversation and make it searchable."""
    return Session(name, project=log.project, host=log.host).import_log(log)


def workers_for(total_bytes: int) -> Executor:
    cores = os.cpu_count() or 1
    if total_bytes < _LEAST_BYTES or cores == 1:
        return _ThisProcess()
    count = min(cores, MOST_WORKERS)
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _start_worker, (count,))


class _ThisProcess(Executor):
    def submit(self, work: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            future.set_result(work(*arguments, **options))
        except Exception as error:
            future.set_exception(error)
        return future


def _start_worker(workers: int) -> None:
    collect_rarely()
    TextCache.most_texts = _TEXTS_CACHED
    limit_cached_words(_WORDS_CACHED_IN_ALL // workers)
    # To end at once with the command is safe: the next import goes on from what was stored.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent:
        parent.join()
        os._exit(1)
