"""Every name that docs/python-api.md has given in a release, used as it says."""

import asyncio

import pytest

from pageout import BadInput, Compaction, Pageout, PageoutError, Session, StoreError
from support.histories import assistant, filler, step, user

TOOLS = {"compact", "prune_preview", "checkpoint_write", "checkpoint_read", "transcript_search"}


def test_pageout_has_its_documented_members(tmp_path, history):
    pageout = Pageout("billing", home=tmp_path, trigger_tokens=8_000, budget_tokens=4_000)
    assert set(pageout.tool_names) == TOOLS
    assert {tool["name"] for tool in pageout.tools("anthropic")} == TOOLS
    assert {tool["function"]["name"] for tool in pageout.tools("openai-chat")} == TOOLS
    assert {tool["name"] for tool in pageout.tools("openai-responses")} == TOOLS
    assert "transcript_search" in pageout.instructions

    messages = pageout.fit(history, system="Be brief.", tools=[])
    assert isinstance(pageout.last, Compaction)
    assert (pageout.last.status, pageout.last.messages) == ("compacted", messages)
    assert isinstance(pageout.session, Session)
    assert "6439" in pageout.call("transcript_search", {"query": "replica port"})
    assert Pageout("billing", home=tmp_path).session.export() == history


def test_afit_and_acall_do_the_same_for_async_code(history):
    pageout = Pageout(budget_tokens=4_000)
    messages = asyncio.run(pageout.afit(history, system="Be brief.", tools=[]))
    assert (pageout.last.status, pageout.last.messages) == ("compacted", messages)
    assert "6439" in asyncio.run(pageout.acall("transcript_search", {"query": "replica port"}))


def test_a_compaction_and_its_preview_have_their_documented_members(tmp_path, history):
    session = Session("billing", project=tmp_path)
    preview = session.prune_preview(history, budget_tokens=4_000)
    result = session.compact(history, budget_tokens=4_000, least_freed=0.1)
    assert (result.status, result.session, result.checkpoint) == ("compacted", "billing", "cp-1")
    assert result.tokens_after <= 4_000 < result.tokens_before
    assert result.messages[-1] == history[-1]
    assert "billing" in result.line

    assert preview.status == "compacted"
    assert sum(preview.before_by_kind.values()) == preview.tokens_before == result.tokens_before
    assert sum(preview.after_by_kind.values()) == preview.tokens_after == result.tokens_after
    assert f"{preview.payback_calls} model call" in str(preview)
    assert len(preview.items) >= len(history)
    assert session.prune_preview().tokens_before == result.tokens_after


def test_a_written_checkpoint_has_its_documented_members(work):
    written = work.checkpoint_write(completed=["Lexer done"], next_action="Parse")
    work.checkpoint_write(["Parser done"], "Release")
    assert (written.id, written.session) == ("cp-1", "work")
    assert "Release" in work.checkpoint_read()
    assert "Release" not in work.checkpoint_read(id="cp-1")


def test_hits_and_pages_have_their_documented_members(work):
    output = "the replica port is 6439\n" + filler("dump", 900)
    work.compact([user("Go."), *step("Bash", {"command": "probe"}, output)])
    results = work.transcript_search(query="replica port")
    (hit,) = results.hits
    assert (hit.ref, hit.session, results.next_offset) == ("po:3", "work", None)
    assert "Bash" in hit.origin
    assert "6439" in hit.excerpt
    assert hit.excerpt in str(results)

    page = work.transcript_search(ref=hit.ref, offset=0)
    assert page.text == output[: page.next_offset]
    assert page.images == []
    assert page.text in str(page)


def test_export_takes_a_format_and_a_head(work):
    history = [user("One."), assistant("Two."), user("Three.")]
    work.compact(history)
    assert work.export() == history
    assert work.export(format="anthropic", head="po:2") == history[:2]


def test_both_errors_are_pageout_errors(work, tmp_path):
    with pytest.raises(BadInput) as bad_input:
        work.compact("hello")
    (tmp_path / "file").touch()
    with pytest.raises(StoreError) as store_error:
        Session("work", home=tmp_path / "file").compact([user("Go.")], trigger_tokens=0)
    assert isinstance(bad_input.value, PageoutError)
    assert isinstance(store_error.value, PageoutError)
