"""The start of a session's id is enough, through every door, and never leads out of a reader's scope."""

import pytest

from pageout import Pageout, Session
from pageout.errors import BadInput
from support.histories import user
from support.real_hosts import as_json

BILLING = "3f2a9c1e-0000-4000-8000-000000000001"
SIMILAR = "3f2a77b0-0000-4000-8000-000000000002"


@pytest.fixture(autouse=True)
def sessions(shell, tmp_path):
    Session(BILLING, project=shell.project).compact([user("The replica port is 6439.")])
    Session(f"{BILLING}-agent-a1", project=shell.project).compact([user("Look for the port.")])
    Session(SIMILAR, project=tmp_path / "other").compact([user("The other port is 7001.")])


@pytest.mark.parametrize(
    "command",
    [("search", "port", "--session", "3f2a9"), ("show", "po:3f2a9:1"), ("export", "3f2a9")],
    ids=lambda command: command[0],
)
def test_commands_read_by_a_prefix(shell, command):
    assert "6439" in shell.pageout(*command).stdout


def test_commands_pin_and_forget_by_a_prefix(shell):
    [pin] = as_json(shell.pageout("pin", "Be brief.", "--session", "3f2a9", "--json"))
    assert pin["session"] == BILLING
    assert as_json(shell.pageout("forget", "3f2a9", "--json")) == {"session": BILLING, "entries": 1}


def test_a_prefix_of_two_ids_is_refused_with_both(shell):
    refusal = shell.pageout("forget", "3f2a", check=False).stderr
    assert BILLING in refusal
    assert SIMILAR in refusal


def test_tools_that_write_take_a_name_as_it_is(server):
    server.text("checkpoint_write", session="3f2a9", completed=[], next_action="Report")
    assert not Session(BILLING).checkpoints()
    assert "6439" not in server.text("checkpoint_read", session="3f2a9")


def test_tools_that_read_and_prompts_and_resources_take_a_prefix(server):
    assert "6439" in server.text("checkpoint_read", session="3f2a9")
    assert "6439" in server.text("transcript_search", query="port", session="3f2a9")
    Session(BILLING).checkpoint_write(["Found 6439"], "Report")
    assert "6439" in server.text("transcript_search", ref="po:3f2a9:1")
    assert "6439" in str(server.request("prompts/get", {"name": "resume", "arguments": {"session": "3f2a9"}}))
    assert "6439" in str(server.request("resources/read", {"uri": "pageout://checkpoints/3f2a9/cp-1"}))


@pytest.mark.parametrize("name", ["ses_4f9KqTz1abcdEFGH", "20270102_104200_a1b2c3", "s-0a1b2c3d4e", "9c1e3f2a77b0"])
def test_every_hosts_ids_are_completed(name):
    Session(name).compact([user("Go.")])
    assert Session().other(name[:7]).name == name


def test_a_name_that_a_person_chose_is_not_completed():
    Session("customer-1234").compact([user("Private.")])
    assert Session().other("customer-1").name == "customer-1"


def test_a_loops_model_completes_only_within_its_scope(shell, monkeypatch):
    monkeypatch.chdir(shell.project)
    confined = Pageout("own")
    for prefix in ("3f2a9", "3f2a", "ffff"):
        assert confined.call("checkpoint_read", {"session": prefix}).startswith("Error: Only this conversation")
        assert confined.call("transcript_search", {"ref": f"po:{prefix}:1"}).startswith("Error: Only this conv")
    in_project = Pageout("own", scope="project")
    assert "6439" in in_project.call("checkpoint_read", {"session": "3f2a"})
    outside, missing = (in_project.call("checkpoint_read", {"session": prefix}) for prefix in ("3f2a7", "ffff"))
    assert outside == missing
    with pytest.raises(BadInput, match="3 sessions"):
        Session().other("3f2a")
