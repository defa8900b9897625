"""How many pages a PDF has."""

import base64
import re
import zlib
from collections.abc import Iterator

from pageout.conversation.text_cache import TextCache
from pageout.wires.image_sizes import GROUP_CHARS

_BYTES_PER_PAGE = 100_000
_MOST_INFLATED_BYTES = 16_000_000
_PAGE = re.compile(rb"/Type\s{0,4}/Page\b")
_OBJECT_STREAM = re.compile(rb"/ObjStm\b.{0,400}?stream\r?\n", re.DOTALL)

_cache = TextCache[int]()


def pdf_pages(data: str) -> int:
    """The pages of a PDF in base64 or a data URL. Where encryption hides them, they are estimated from its size."""
    pages = _cache.get(data)
    if pages is None:
        pages = _count(_decode(data))
        _cache.put(data, pages)
    return pages


def _decode(data: str) -> bytes:
    encoded = data.rpartition(",")[2].partition("=")[0]
    whole_groups = encoded[: len(encoded) - len(encoded) % GROUP_CHARS]
    return base64.urlsafe_b64decode(whole_groups)


def _count(pdf: bytes) -> int:
    pages = len(_PAGE.findall(pdf))
    for objects in _compressed_objects(pdf):
        pages += len(_PAGE.findall(objects))
    if pages:
        return pages
    return 1 + len(pdf) // _BYTES_PER_PAGE


def _compressed_objects(pdf: bytes) -> Iterator[bytes]:
    """The content of each object stream, where PDF 1.5 and later keep their pages."""
    room = _MOST_INFLATED_BYTES
    position = 0
    while room > 0:
        opening = _OBJECT_STREAM.search(pdf, position)
        if not opening:
            return
        position = pdf.find(b"endstream", opening.end())
        if position < 0:
            return
        try:
            objects = zlib.decompressobj().decompress(pdf[opening.end() : position], room)
        except zlib.error:
            continue
        room -= len(objects)
        yield objects
