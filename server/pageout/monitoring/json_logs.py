"""Every log record of the process as one line of JSON on standard error.

Libraries quote headers, requests and connection strings in their messages. So a message is kept only if it is written
out in the source code, and of its arguments only numbers are. An exception is described without its text.
"""

import inspect
import json
import logging
import sys
import threading
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pageout.error_log import causes_of

_FIELDS = "pageout_fields"
_LEFT_OUT = "..."

_logger = logging.getLogger("pageout")


def log_event(message: str, level: int = logging.INFO, error: BaseException | None = None, **fields: Any) -> None:
    """Log a line of Pageout's own. The caller sees to it that no field holds a client's text."""
    _logger.log(level, message, exc_info=error, extra={_FIELDS: fields})


def log_as_json() -> None:
    """Send all that this process would print about itself through the formatter."""
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
    # A handler that fails would print the record as it is.
    logging.raiseExceptions = False
    logging.captureWarnings(True)
    sys.excepthook = lambda _type, error, _traceback: _log_uncaught(error)
    sys.unraisablehook = lambda raised: _log_uncaught(raised.exc_value)
    threading.excepthook = lambda raised: _log_uncaught(raised.exc_value)


def _log_uncaught(error: BaseException | None) -> None:
    log_event("uncaught exception", logging.ERROR, error)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
        }
        if hasattr(record, _FIELDS):
            line |= {"message": record.msg, **getattr(record, _FIELDS)}
        else:
            line |= {"message": _library_message(record), "source": f"{record.module}:{record.lineno}"}
        if record.exc_info and record.exc_info[1]:
            line["causes"] = list(map(asdict, causes_of(record.exc_info[1])))
        return json.dumps(line)


def _library_message(record: logging.LogRecord) -> str:
    if not _is_written_in_source(record):
        return _LEFT_OUT
    template = str(record.msg).strip()
    if not record.args or not isinstance(record.args, tuple):
        return template
    try:
        return template % tuple(map(_without_text, record.args))
    except (TypeError, ValueError):
        return template


def _is_written_in_source(record: logging.LogRecord) -> bool:
    """Whether the message is a constant of the function that logs it, which is still on the stack."""
    frame = inspect.currentframe()
    while frame:
        if (frame.f_code.co_filename, frame.f_code.co_name) == (record.pathname, record.funcName):
            return isinstance(record.msg, str) and record.msg in frame.f_code.co_consts
        frame = frame.f_back
    return False


def _without_text(argument: object) -> object:
    if isinstance(argument, int | float):
        return argument
    if isinstance(argument, BaseException):
        return type(argument).__name__
    return _LEFT_OUT
