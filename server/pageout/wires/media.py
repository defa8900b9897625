"""Images, documents and encrypted data: how to tell them from text, and what they cost."""

import base64
import re
from typing import Any

IMAGE_TYPES = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_TYPES = ("document", "file", "input_file")

# Providers scale an image down to about this much, whatever its size in bytes.
IMAGE_TOKENS = 1_600
_PDF_PAGE_TOKENS = 2_000
_PDF_BYTES_PER_PAGE = 100_000
_AUDIO_CHARS_PER_TOKEN = 2_000
_TEXT_BYTES_PER_TOKEN = 4

# Base64 writes each group of three bytes as four characters.
_GROUP_BYTES = 3
_GROUP_CHARS = 4
_SHORTEST_OPAQUE_CHARS = 256
_OPAQUE = re.compile(rf"(?:data:[\w/+.-]{{1,100}};base64,)?[A-Za-z0-9+/=_-]{{{_SHORTEST_OPAQUE_CHARS},}}")
_PDF_PAGE = re.compile(rb"/Type ?/Page\b")


def is_opaque(string: str) -> bool:
    """Whether a string is encoded bytes, such as an image or a signature."""
    return len(string) >= _SHORTEST_OPAQUE_CHARS and _OPAQUE.fullmatch(string) is not None


def opaque_tokens(kind: str | None, data: str) -> int:
    """An estimate of what encoded bytes cost in a block of this type."""
    if kind in _FILE_TYPES:
        return _PDF_PAGE_TOKENS * _pdf_pages(data)
    if kind == "input_audio":
        return 1 + len(data) // _AUDIO_CHARS_PER_TOKEN
    if kind == "image_generation_call":
        return IMAGE_TOKENS
    return encrypted_tokens(data)


def _pdf_pages(data: str) -> int:
    """The pages of a PDF in base64. Where compression hides them, they are estimated from its size."""
    encoded = data.rpartition(",")[2].rstrip("=")
    whole_groups = encoded[: len(encoded) - len(encoded) % _GROUP_CHARS]
    pdf = base64.urlsafe_b64decode(whole_groups + "===")
    pages = len(_PDF_PAGE.findall(pdf))
    if pages:
        return pages
    return 1 + len(pdf) // _PDF_BYTES_PER_PAGE


def encrypted_tokens(data: Any) -> int:
    """An estimate of the tokens in a text that is encrypted and in base64."""
    if not isinstance(data, str):
        return 0
    size = len(data) * _GROUP_BYTES // _GROUP_CHARS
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
