"""`transcript_search` by ref."""

import pytest

from pageout import BadInput
from support.histories import filler, step, user


def test_a_ref_gives_the_original_in_pages_and_a_range_labels_each_entry(work):
    text = filler("big", 3_000) + "\n" * 5_000 + "末" * 30_000
    work.compact([user("Go."), *step("Bash", {"command": "dump", "timeout": 5}, text)])
    pages = [work.read("po:3")]
    while pages[-1].next_offset:
        assert f"offset={pages[-1].next_offset}" in str(pages[-1])
        pages.append(work.read("po:3", pages[-1].next_offset))
    assert "".join(page.text for page in pages) == text
    assert all(len(str(page).encode()) < 38_000 and str(page).count("\n") < 2_000 for page in pages)
    assert work.read("po:1-2").text == "[po:1 user]\nGo.\n[po:2 call]\nBash\ncommand: dump\ntimeout: 5\n"
    for ref, cause in (
        ("po:9", "holds po:1-3"),
        ("12", "not a ref"),
        ("po:3-1", "not a ref"),
        ("po:nobody:1", "Nothing is archived"),
    ):
        with pytest.raises(BadInput, match=cause):
            work.read(ref)


def test_a_page_holds_24000_characters(work):
    work.compact([user("word " * 10_000)])
    assert work.transcript_search(ref="po:1").next_offset == 24_000
