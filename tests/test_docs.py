"""What the docs show is what Pageout gives."""

from pathlib import Path

from pageout import Session
from support.histories import checkpoint_of, sample

DOCS = Path(__file__).parents[1] / "docs"


def test_the_checkpoint_in_the_docs_is_a_real_one():
    result = Session("shop").compact(sample()["messages"][:33], budget_tokens=2_000)
    assert checkpoint_of(result.messages) in (DOCS / "checkpoint.md").read_text("utf-8")
