"""Images count by their pixels and PDFs by their pages, wherever they stand."""

import random
import struct
import zlib

import pytest

from pageout.wires import History
from support.histories import assistant, step, user
from support.wire_items import encoded, png

SIDES = 1_920, 1_080
EXIF = b"\xff\xe1" + struct.pack(">H", 5_003) + bytes(5_001)
IMAGES = {
    "png": png(*SIDES),
    "gif": encoded(b"GIF89a" + struct.pack("<HH", *SIDES)),
    "jpeg": encoded(b"\xff\xd8" + EXIF + b"\xff\xc2\0\x11\x08" + struct.pack(">HH", 1_080, 1_920)),
    "webp": encoded(b"RIFF\0\0\0\0WEBPVP8 " + bytes(7) + b"\x9d\x01\x2a" + struct.pack("<HH", *SIDES)),
    "lossless webp": encoded(b"RIFF\0\0\0\0WEBPVP8L\0\0\0\0\x2f" + struct.pack("<I", 1_919 | 1_079 << 14)),
    "extended webp": encoded(b"RIFF\0\0\0\0WEBPVP8X" + bytes(8) + b"\x7f\x07\0\x37\x04\0"),
}
ONE_PAGE = encoded(b"%PDF-1.4 /Type /Pages /Type /Page " + random.Random(0).randbytes(500_000))


def cost(*messages):
    return sum(entry.hidden_tokens for entry in History.of(list(messages)).entries if entry.kind != "call")


def inline(kind, data):
    return {"type": kind, "source": {"type": "base64", "media_type": "x/y", "data": data}}


@pytest.mark.parametrize("kind", IMAGES)
def test_each_image_format_counts_by_its_pixels(kind):
    assert cost(user([inline("image", IMAGES[kind])])) == 69 * 39


@pytest.mark.parametrize(("size", "tokens"), [((200, 200), 64), ((960, 540), 700), ((8_000, 8_000), 4_784)])
def test_claude_counts_patches_up_to_its_limit(size, tokens):
    assert cost(*step("screenshot", {}, [inline("image", png(*size))])) == tokens


@pytest.mark.parametrize(
    ("size", "detail", "tokens"),
    [((1_024, 1_024), "auto", 1_229), ((3_840, 2_160), "original", 9_792), ((4_000, 4_000), "low", 308)],
)
def test_openai_counts_patches_by_detail(size, detail, tokens):
    url = f"data:image/png;base64,{png(*size)}"
    assert cost(user([{"type": "input_image", "image_url": url, "detail": detail}])) == tokens
    assert cost(user([{"type": "image_url", "image_url": {"url": url, "detail": detail}}])) == tokens


@pytest.mark.parametrize("data", ["", "é" * 300, png(0, 0), IMAGES["jpeg"][:400], "iVBORw0KGgo"])
def test_an_image_that_cannot_be_measured_gets_a_typical_size(data):
    assert cost(user([inline("image", data)])) == 1_600


def test_an_image_inside_another_block_counts_as_an_image():
    data = png(960, 540)
    document = {"type": "document", "source": {"type": "content", "content": [inline("image", data)]}}
    plot = {"type": "code_interpreter_call", "outputs": [{"type": "image", "url": f"data:image/png;base64,{data}"}]}
    assert cost(user([document])) == cost(plot) == cost({"type": "mcp_call", "output": data}) == 700


def test_a_fetched_pdf_counts_by_its_pages():
    document = inline("document", ONE_PAGE)
    fetched = {"type": "web_fetch_tool_result", "tool_use_id": "s", "content": {"content": document}}
    assert cost(user([document])) == cost(assistant([fetched])) == 2_000


def test_pages_in_compressed_object_streams_are_counted():
    stream = b"<</Type/ObjStm/Filter/FlateDecode>>stream\n" + zlib.compress(b"<</Type/Page>>" * 20) + b"\nendstream\n"
    assert cost(user([inline("document", encoded(b"%PDF-1.7\n" + stream * 2))])) == 80_000


@pytest.mark.parametrize(
    "block",
    [
        {"type": "document", "source": {"type": "file", "file_id": "file_1"}},
        {"type": "document", "source": {"type": "url", "url": "https://example.com/a.pdf"}},
        {"type": "input_file", "file_id": "file-1"},
        {"type": "file", "file": {"file_id": "file-1"}},
    ],
)
def test_a_pdf_that_cannot_be_seen_counts_as_three_pages(block):
    assert cost(user([block])) == 6_000
