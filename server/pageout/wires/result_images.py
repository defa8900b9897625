"""Keep the images of results in a format whose results have no place for them."""

from collections.abc import Iterable, Iterator
from itertools import groupby

from pageout.conversation.entry import Entry, strings
from pageout.protocols import Wire
from pageout.wires import media
from pageout.wires.openai_chat import OPENAI_CHAT
from pageout.wires.parts import with_base64


def with_result_images(entries: Iterable[Entry], wire: Wire) -> Iterator[Entry]:
    """The entries, and after each run of results the images that `wire` would leave out, in the user's role."""
    for is_result, group in groupby(entries, key=lambda entry: entry.kind == "result"):
        run = list(group)
        yield from run
        if is_result:
            for result in run:
                yield from _images_left_out(result, wire)


def _images_left_out(result: Entry, wire: Wire) -> Iterator[Entry]:
    if result.shortened or result.format == wire.name:
        return
    for media_type, data in media.embedded_images(result.block):
        if any(data in string for string in strings(with_base64(wire.join([result])))):
            continue
        yield Entry("context", "user", f"[An image in the result of call {result.call_id}]", opens=False)
        part = {"type": "image_url", "image_url": {"url": media.data_url(media_type, data)}}
        yield OPENAI_CHAT.entry("user", part, {"role": "user"}, opens=False)
