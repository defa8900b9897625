"""Images, documents and encrypted data: how to tell them from text, and what they cost."""

import math
import re
from typing import Any, NamedTuple

from pageout.conversation.entry import Message, check_depth
from pageout.wires.image_sizes import GROUP_BYTES, GROUP_CHARS, Size, image_size
from pageout.wires.pdf_pages import pdf_pages

IMAGE_TYPES = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_TYPES = ("document", "file", "input_file")

IMAGE_TOKENS = 1_600
"""For an image whose size cannot be seen, as when it is given by id or URL."""
_PDF_PAGE_TOKENS = 2_000
_PAGES_OF_UNSEEN_PDF = 3
_AUDIO_CHARS_PER_TOKEN = 2_000
_TEXT_BYTES_PER_TOKEN = 4

_SHORTEST_OPAQUE_CHARS = 256
_OPAQUE = re.compile(rf"(?:data:[\w/+.-]{{1,100}};base64,)?[A-Za-z0-9+/=_-]{{{_SHORTEST_OPAQUE_CHARS},}}")
_PDF_OPENINGS = ("JVBERi", "data:application/pdf")


class _Patches(NamedTuple):
    """How a provider counts an image: scaled down to its limits, and cut into squares."""

    side: int
    longest_edge: int
    most: int
    tokens_each: float

    def tokens(self, size: Size | None) -> int:
        if not size or not all(size):
            return min(IMAGE_TOKENS, math.ceil(self.most * self.tokens_each))
        scale = min(1, self.longest_edge / max(size))
        across, down = (math.ceil(pixels * scale / self.side) for pixels in size)
        return math.ceil(min(across * down, self.most) * self.tokens_each)


# The limits of the newest models. Older ones scale further down, and cost less.
_CLAUDE = _Patches(side=28, longest_edge=2_576, most=4_784, tokens_each=1)
_OPENAI_LOW = _Patches(side=32, longest_edge=512, most=256, tokens_each=1.2)
_OPENAI_HIGH = _Patches(side=32, longest_edge=2_048, most=2_500, tokens_each=1.2)
_OPENAI_ORIGINAL = _Patches(side=32, longest_edge=6_000, most=10_000, tokens_each=1.2)


def is_opaque(string: str) -> bool:
    """Whether a string is encoded bytes, such as an image or a signature."""
    return len(string) >= _SHORTEST_OPAQUE_CHARS and _OPAQUE.fullmatch(string) is not None


def image_tokens(image: Message) -> int:
    """What an image block of any format costs."""
    match image:
        case {"source": {"data": str(data)}} | {"type": "image", "url": str(data)}:
            return _CLAUDE.tokens(image_size(data))
        case {"image_url": {"url": str(url)} as fields}:
            return _openai_patches(fields.get("detail")).tokens(image_size(url))
        case {"image_url": str(url)}:
            return _openai_patches(image.get("detail")).tokens(image_size(url))
    return _openai_patches(image.get("detail")).tokens(None)


def _openai_patches(detail: Any) -> _Patches:
    if detail == "low":
        return _OPENAI_LOW
    if detail == "high":
        return _OPENAI_HIGH
    return _OPENAI_ORIGINAL


def media_tokens(value: Any, kind: Any = None, depth: int = 0) -> int:
    """What the images, documents and encoded bytes anywhere in a value cost. `kind` is the type of its block."""
    if isinstance(value, str) and is_opaque(value):
        return opaque_tokens(kind, value)
    if isinstance(value, dict):
        if value.get("type") in IMAGE_TYPES:
            return image_tokens(value)
        if _is_unseen_document(value):
            return _PDF_PAGE_TOKENS * _PAGES_OF_UNSEEN_PDF
        if value.get("type") in _FILE_TYPES:
            kind = value["type"]
        value = list(value.values())
    if not isinstance(value, list):
        return 0
    check_depth(depth)
    return sum(media_tokens(item, kind, depth + 1) for item in value)


def _is_unseen_document(block: Message) -> bool:
    match block:
        case {"type": "document", "source": {"type": "file" | "url"}} | {"type": "file", "file": {"file_id": str()}}:
            return True
        case {"type": "input_file", "file_id": str()} | {"type": "input_file", "file_url": str()}:
            return True
    return False


def opaque_tokens(kind: str | None, data: str) -> int:
    """An estimate of what encoded bytes cost in a block of this type."""
    size = image_size(data)
    if size:
        return _CLAUDE.tokens(size)
    if kind in _FILE_TYPES or data.startswith(_PDF_OPENINGS):
        return _PDF_PAGE_TOKENS * pdf_pages(data)
    if kind == "input_audio" or data.startswith("data:audio/"):
        return 1 + len(data) // _AUDIO_CHARS_PER_TOKEN
    if kind == "image_generation_call" or data.startswith("data:image/"):
        return IMAGE_TOKENS
    return encrypted_tokens(data)


def encrypted_tokens(data: Any) -> int:
    """An estimate of the tokens in a text that is encrypted and in base64."""
    if not isinstance(data, str):
        return 0
    size = len(data) * GROUP_BYTES // GROUP_CHARS
    return size // _TEXT_BYTES_PER_TOKEN


def embedded_images(block: Any) -> list[tuple[str, str]]:
    """Media type and base64 data of each image in a block or in its content."""
    if not isinstance(block, dict):
        return []
    parts = block.get("content", block.get("output"))
    if not isinstance(parts, list):
        parts = [block]
    images = []
    for part in parts:
        url = image_url(part)
        if url is None or not url.startswith("data:image/"):
            continue
        media_type, data = split_data_url(url)
        if data:
            images.append((media_type, data))
    return images


def data_url(media_type: str, data: str) -> str:
    return f"data:{media_type};base64,{data}"


def split_data_url(url: str) -> tuple[str, str | None]:
    """The media type and base64 data of a URL. The data is None if the URL embeds none."""
    media_type, separator, data = url.removeprefix("data:").partition(";base64,")
    if not separator:
        return "", None
    return media_type, data


def image_url(block: Any) -> str | None:
    """An image of any format as a URL, for use in another format."""
    match block:
        case {"type": "image", "source": {"data": str(data), "media_type": str(media_type)}}:
            return data_url(media_type, data)
        case {"type": "image", "source": {"url": str(url)}}:
            return url
        case {"image_url": {"url": str(url)}} | {"image_url": str(url)}:
            return url
    return None
