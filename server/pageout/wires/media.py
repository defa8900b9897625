"""Images, documents and encrypted data: how to tell them from text, and what they cost."""

import base64
import re
from typing import Any

# Providers scale an image down to about this much, whatever its size in bytes.
IMAGE_TOKENS = 1_600
_PDF_PAGE_TOKENS = 2_000
_PDF_BYTES_PER_PAGE = 100_000
_PDF_PAGE = re.compile(rb"/Type ?/Page\b")
_AUDIO_CHARS_PER_TOKEN = 2_000
IMAGE_TYPES = ("image", "image_url", "input_image", "computer_screenshot")
_FILE_TYPES = ("document", "file", "input_file")
_OPAQUE = re.compile(r"(?:data:[\w/+.-]{1,100};base64,)?[A-Za-z0-9+/=_-]{256,}")


def is_opaque(string: str) -> bool:
    """Whether a string is encoded bytes, such as an image or a signature."""
    return len(string) >= 256 and _OPAQUE.fullmatch(string) is not None


def opaque_tokens(kind: str | None, data: str) -> int:
    if kind in _FILE_TYPES:
        encoded = data.rpartition(",")[2].rstrip("=")
        pdf = base64.urlsafe_b64decode(encoded[: len(encoded) // 4 * 4] + "===")
        return _PDF_PAGE_TOKENS * (len(_PDF_PAGE.findall(pdf)) or 1 + len(pdf) // _PDF_BYTES_PER_PAGE)
    if kind == "input_audio":
        return 1 + len(data) // _AUDIO_CHARS_PER_TOKEN
    if kind == "image_generation_call":
        return IMAGE_TOKENS
    return encrypted_tokens(data)


def encrypted_tokens(data: Any) -> int:
    # Base64 of a text with about four bytes to a token.
    return len(data) * 3 // 16 if isinstance(data, str) else 0


def embedded_images(block: Any) -> list[tuple[str, str]]:
    """Media type and base64 data of each image in a block or in its content."""
    if not isinstance(block, dict):
        return []
    inner = block.get("content", block.get("output"))
    urls = (image_url(part) or "" for part in (inner if isinstance(inner, list) else [block]))
    parts = (url.removeprefix("data:").partition(";base64,") for url in urls if url.startswith("data:image/"))
    return [(media_type, data) for media_type, _, data in parts if data]


def image_url(block: Any) -> str | None:
    """An image of any format as a URL, for use in another format."""
    match block:
        case {"type": "image", "source": {"data": str(data), "media_type": str(media_type)}}:
            return f"data:{media_type};base64,{data}"
        case (
            {"type": "image", "source": {"url": str(url)}} | {"image_url": {"url": str(url)}} | {"image_url": str(url)}
        ):
            return url
    return None
