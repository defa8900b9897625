"""The bundle, and a client that behaves as Claude Desktop does: no metadata, one server for all chats, no project."""

import json
import re
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

from support.chat_client import chat_client
from support.host_logs import append, codex_header, codex_says
from support.real_hosts import host_command

BUILD = Path(__file__).parents[3] / "bundle" / "build.py"


@pytest.fixture
def bundle(user):
    """The unpacked bundle. Its own copy of the code runs, on the libraries of this environment in place of uv's."""
    user.run([sys.executable, BUILD, user.home / "pageout.mcpb"])
    folder = user.home / "Claude Extensions" / "pageout"
    with ZipFile(user.home / "pageout.mcpb") as packed:
        packed.extractall(folder)
    user.env["PYTHONPATH"] = str(folder / "server")
    return folder


def manifest_of(bundle):
    return json.loads((bundle / "manifest.json").read_text())


def desktop(user, bundle, cwd="/"):
    return chat_client(user, [sys.executable, bundle / manifest_of(bundle)["server"]["entry_point"]], cwd, "claude-ai")


def session_in(reply):
    return re.search(r"s-[0-9a-f]{10}", reply)[0]


@pytest.mark.host
def test_the_bundle_passes_the_official_validator(user, bundle):
    assert "validation passes" in user.run([*host_command("mcpb"), "validate", bundle / "manifest.json"]).stdout
    assert user.run([*host_command("mcpb"), "info", user.home / "pageout.mcpb"]).returncode == 0


def test_two_interleaved_chats_write_search_restart_and_resume(user, bundle):
    with desktop(user, bundle) as client:
        offered = [tool["name"] for tool in client.request("tools/list")["tools"]]
        assert offered == [tool["name"] for tool in manifest_of(bundle)["tools"]]
        written = client.text("checkpoint_write", title="Trip", completed=["Booked the ferry"], next_action="Hotel")
        compacted = client.text("compact", notes="Thesis: chapter two argues that the ferry tax failed.")
        trip, thesis = session_in(written), session_in(compacted)
        assert trip != thesis
        assert "No context was freed" in compacted
        assert "new chat" in compacted
        assert all(re.search(r"[Pp]ass th\w+ session", reply) for reply in (written, compacted))
        client.text("checkpoint_write", session=trip, completed=["Chose Hotel Aurora"], next_action="Pack the tent")
        client.text("checkpoint_write", session=thesis, completed=["Drafted it"], next_action="Write chapter three")

        own = client.text("transcript_search", session=trip, query="ferry")
        assert "Booked the ferry" in own
        assert "chapter two" not in own
        unnamed = client.text("transcript_search", query="ferry")
        assert all(f"po:{session}:" in unnamed for session in (trip, thesis))

    # An update of the app, or of the bundle, changes the folder in which the server starts.
    with desktop(user, bundle, cwd=bundle) as client:
        choices = client.text("checkpoint_read")
        assert re.search(rf"{trip}: Trip", choices)
        assert re.search(rf"{thesis}: .*Thesis", choices)
        resumed = client.text("checkpoint_read", session=trip)
        assert all(words in resumed for words in ("Booked the ferry", "Hotel Aurora", "Pack the tent"))
        assert "chapter" not in resumed
        assert thesis in json.dumps(client.request("prompts/get", {"name": "resume"}))
        prompt = json.dumps(client.request("prompts/get", {"name": "resume", "arguments": {"session": thesis}}))
        assert all(words in prompt for words in ("the ferry tax failed", "Write chapter three"))


def test_another_hosts_archive_is_found_only_by_scope(user, bundle):
    log = user.home / "rollout.jsonl"
    append(log, codex_header(), codex_says("user", "The ferry leaves from pier nine."))
    user.pageout("import", log, "--session", "from-codex")
    with desktop(user, bundle) as client:
        assert "pier nine" not in client.text("transcript_search", query="ferry")
        assert "po:from-codex:1" in client.text("transcript_search", query="ferry", scope="all")
        assert "pier nine" in client.text("transcript_search", ref="po:from-codex:1")
