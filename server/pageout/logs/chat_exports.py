"""Find the chats in a data export of claude.ai or ChatGPT: `conversations.json`, or the zip that it comes in."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from pageout.errors import BadInput
from pageout.logs import chatgpt, claude_ai
from pageout.logs.documents import array_items
from pageout.logs.log import Log
from pageout.logs.sample import ZIP_OPENING, Sample

# A large export is split into numbered files.
_FILE_OF_CHATS = re.compile(r"conversations(?:-\d+)?\.json")


def logs(sample: Sample) -> Iterator[Log]:
    """A log for each chat, if the file's first item is one. A damaged later chat is counted as unreadable."""
    service = None
    for index, chat in enumerate(_chats(sample)):
        if claude_ai.is_chat(chat):
            service = claude_ai
        elif chatgpt.is_chat(chat):
            service = chatgpt
        elif service is None:
            claude_ai.refuse_manifest(chat)
            return
        yield service.log_of(sample.path, chat, f"{sample.path.stem}-{index}")


def _chats(sample: Sample) -> Iterator[Any]:
    if sample.opening.startswith(ZIP_OPENING):
        yield from _zipped_chats(sample)
    elif sample.opening.startswith(b"["):
        with sample.path.open(encoding="utf-8-sig") as file:
            yield from array_items(file)
    else:
        yield sample.document


def _zipped_chats(sample: Sample) -> Iterator[Any]:
    try:
        with zipfile.ZipFile(sample.path) as archive:
            for name in sorted(archive.namelist()):
                if _FILE_OF_CHATS.fullmatch(PurePosixPath(name).name):
                    with io.TextIOWrapper(archive.open(name), encoding="utf-8-sig") as file:
                        yield from array_items(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        fix = "Download it again, or unpack conversations.json from it."
        raise BadInput(f"The zip cannot be opened ({error}). {fix}") from None
