"""Export in another format than the one that was archived."""

import pytest

from pageout import Session
from support.histories import assistant, batch, text_of, user
from support.validity import anthropic_fault, chat_fault, responses_fault

FAULTS = {"anthropic": anthropic_fault, "openai-chat": chat_fault, "openai-responses": responses_fault}
IMAGES = ["A" * 8_000, "B" * 400]


@pytest.mark.parametrize("archived_as", FAULTS)
@pytest.mark.parametrize("exported_as", FAULTS)
def test_the_images_of_results_are_exported_once_in_every_format(work, archived_as, exported_as):
    calls = []
    for data in IMAGES:
        image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}
        calls.append(("Screenshot", {}, [{"type": "text", "text": "Taken."}, image]))
    work.compact([user("Look."), *batch(calls), assistant("Seen.")])
    other = Session("other")
    other.compact(work.export(archived_as))
    exported = other.export(exported_as)
    assert [text_of(exported).count(data) for data in IMAGES] == [1, 1]
    assert FAULTS[exported_as](exported) is None
