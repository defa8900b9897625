"""A full page of the archive reaches the model whole, in each real host."""

import json
import re

import pytest

from pageout import limits
from pageout.session import Session
from support.gemini_route import GEMINI_ROUTES
from support.other_hosts import Codex, Gemini, OpenCode
from support.responses_route import RESPONSES_ROUTES
from support.scripted_api import Call, Reply, ScriptedApi

pytestmark = pytest.mark.host

PAGE = {"ref": "po:long:1"}
SCRIPT = f"text(await tools.mcp__pageout__transcript_search({json.dumps(PAGE)}))"


@pytest.mark.parametrize(
    ("kind", "options", "call"),
    [
        (Codex, {}, Call("mcp__pageout.transcript_search", PAGE)),
        (Codex, {"model": "gpt-6.3-astra"}, Call("exec", SCRIPT)),
        (OpenCode, {}, Call("pageout_transcript_search", PAGE)),
        (Gemini, {}, Call("mcp_pageout_transcript_search", PAGE)),
    ],
    ids=["codex", "codex-code-mode", "opencode", "gemini"],
)
def test_a_full_page_arrives_whole(tmp_path, kind, options, call):
    with ScriptedApi(routes=RESPONSES_ROUTES | GEMINI_ROUTES) as api:
        host = kind(tmp_path, api, **options).install()
        # Mostly two or three bytes to a character, since hosts count bytes.
        text = "".join(f"row{number:04} 归档的历史记录 проверено\n" for number in range(2_000))
        session = Session("long", home=host.store)
        session.compact([{"role": "user", "content": text}])
        page = session.read("po:1").text
        _, answered = host.say("Read it.", Reply(calls=[call]), "Done.")
    assert len(page.encode()) > limits.REPLY_CHARS
    assert re.findall(r"row\d{4}", answered.text) == re.findall(r"row\d{4}", page)
