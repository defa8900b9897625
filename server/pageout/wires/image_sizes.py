"""An image's width and height, read from its header without decoding the rest."""

import base64
import struct

Size = tuple[int, int]

# Base64 writes each group of three bytes as four characters.
GROUP_BYTES = 3
GROUP_CHARS = 4
_HEADER_BYTES = 30
_JPEG_SEGMENT = struct.Struct(">BBHxHH")
_JPEG_MARKER = 0xFF
_JPEG_MARKER_BYTES = 2
_JPEG_FRAME_MARKERS = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_MOST_JPEG_SEGMENTS = 256
_WEBP_SIDE_BITS = 14
_WEBP_SIDE_MASK = (1 << _WEBP_SIDE_BITS) - 1


def image_size(data: str) -> Size | None:
    """The size of a PNG, JPEG, GIF or WebP in base64 or a data URL. None for anything else."""
    start = 0
    if data.startswith("data:"):
        start = data.find(",") + 1
    try:
        header = _bytes_at(data, start, 0, _HEADER_BYTES)
        if header.startswith(b"\x89PNG"):
            return struct.unpack_from(">16xII", header)
        if header.startswith(b"GIF8"):
            return struct.unpack_from("<6xHH", header)
        if header.startswith(b"RIFF"):
            return _webp_size(header)
        if header.startswith(b"\xff\xd8"):
            return _jpeg_size(data, start)
    except (ValueError, struct.error):
        return None
    return None


def _bytes_at(data: str, start: int, offset: int, length: int) -> bytes:
    """Some bytes of the base64 that begins at `start`."""
    group, skipped = divmod(offset, GROUP_BYTES)
    first = start + group * GROUP_CHARS
    groups = (skipped + length) // GROUP_BYTES + 1
    decoded = base64.urlsafe_b64decode(data[first : first + groups * GROUP_CHARS])
    return decoded[skipped : skipped + length]


def _webp_size(header: bytes) -> Size | None:
    if b"WEBPVP8X" in header:
        width, height = struct.unpack_from("24x3s3s", header)
        return int.from_bytes(width, "little") + 1, int.from_bytes(height, "little") + 1
    if b"WEBPVP8L" in header:
        [bits] = struct.unpack_from("<21xI", header)
        return (bits & _WEBP_SIDE_MASK) + 1, (bits >> _WEBP_SIDE_BITS & _WEBP_SIDE_MASK) + 1
    if b"WEBPVP8 " in header:
        width, height = struct.unpack_from("<26xHH", header)
        return width & _WEBP_SIDE_MASK, height & _WEBP_SIDE_MASK
    return None


def _jpeg_size(data: str, start: int) -> Size | None:
    offset = _JPEG_MARKER_BYTES
    for _ in range(_MOST_JPEG_SEGMENTS):
        segment = _bytes_at(data, start, offset, _JPEG_SEGMENT.size)
        opening, marker, length, height, width = _JPEG_SEGMENT.unpack(segment)
        if opening != _JPEG_MARKER:
            return None
        if marker in _JPEG_FRAME_MARKERS:
            return width, height
        offset += _JPEG_MARKER_BYTES + length
    return None
