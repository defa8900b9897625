"""What the docs show is what Pageout gives."""

import re
from pathlib import Path

import pytest

from pageout import Session
from support.histories import checkpoint_of, sample

DOCS = Path(__file__).parents[1] / "docs"


def test_the_checkpoint_in_the_docs_is_a_real_one():
    result = Session("shop").compact(sample()["messages"][:33], budget_tokens=2_000)
    assert checkpoint_of(result.messages) in (DOCS / "checkpoint.md").read_text("utf-8")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page", [*sorted(DOCS.parent.glob("*.md")), *sorted(DOCS.glob("*.md"))], ids=lambda page: page.name
)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
