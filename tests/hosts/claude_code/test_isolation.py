"""Conversations in the real Claude Code never get each other's history."""

import pytest

from support.claude_code import CHECKPOINT, bash, call, last_result, line_of, message_tokens, pageout, work
from support.scenario import RULE
from support.scripted_api import Call, Reply

pytestmark = pytest.mark.host

ANIMALS = ("aardvark", "bison", "caribou")


def search():
    return pageout("transcript_search", query="secretword")


def rewound_to(turn):
    answer = [event for event in turn.events if event["type"] == "assistant"][-1]
    return ["--resume", turn.session, "--resume-session-at", answer["uuid"]]


def animals_in(text):
    return [animal for animal in ANIMALS if animal in text]


def test_two_windows_in_one_project_search_and_compact_their_own_history(claude):
    with claude.window() as one, claude.window() as other:
        one.say("The secretword is aardvark.", *work("one", 6), "Noted.")
        other.say("The secretword is bison.", *work("other", 6), "Noted.")
        for window, animal in ((one, "aardvark"), (other, "bison")):
            turn = window.say("Recall it.", pageout("compact"), search(), "Done.")
            assert CHECKPOINT in turn.last.text
            assert animals_in(last_result(turn.last)) == animals_in(turn.last.text) == [animal]


def test_a_session_that_is_named_is_read_and_written_but_never_compacted(claude):
    other = claude.say("The secretword is aardvark.", "Noted.").session
    turn = claude.say(
        "The secretword is bison.",
        pageout("transcript_search", query="secretword", session=other),
        pageout("checkpoint_write", completed=["Fed the caribou"], next_action="Rest", session=other),
        pageout("checkpoint_read", session=other),
        pageout("checkpoint_read"),
        *work("own", 6),
        pageout("compact", session=other),
        "Done.",
    )
    searched, _, read, own = map(last_result, turn.requests[1:5])
    assert animals_in(searched) == ["aardvark"]
    assert "Fed the caribou" in read
    assert turn.session in own
    assert "Fed the caribou" not in own.partition(other)[0]
    assert message_tokens(turn.last) < 0.7 * message_tokens(turn.requests[-2])


def test_a_window_without_hooks_cannot_compact_another(claude):
    with claude.window() as window:
        # This call leaves the mod's mark on the session, and frees nothing.
        session = window.say("The secretword is aardvark.", pageout("compact"), *work("own", 4), "Noted.").session
        intruder = claude.say(
            "Make room.",
            pageout("compact", session=session, notes="Fed the bison", budget_tokens=700),
            "Done.",
            flags=["--settings", '{"disableAllHooks": true}'],
        )
        turn = window.say("Go on.", *work("more", 6), pageout("checkpoint_read"), "Done.")
    assert "No context was freed" in last_result(intruder.last)
    assert intruder.session in last_result(intruder.last)
    assert turn.notices == []
    own_story = last_result(turn.last).partition("Other sessions")[0]
    assert animals_in(turn.requests[-2].text) == animals_in(own_story) == ["aardvark"]


def test_a_fresh_session_is_offered_earlier_ones_and_is_never_told_to_pass_a_name_on(claude):
    write = pageout("checkpoint_write", completed=["Fed the caribou"], next_action="Rest")
    earlier = claude.say("Feed it.", write, "Done.")
    turn = claude.say("Resume.", pageout("checkpoint_read"), pageout("checkpoint_read", session=earlier.session), "Ok.")
    offered, resumed = map(last_result, turn.requests[1:])
    assert earlier.session in offered
    assert "Fed the caribou" in resumed
    # A fork would inherit such an order, and write into its parent's session.
    assert not any("Pass this session" in reply for reply in (last_result(earlier.last), offered, resumed))


def test_clear_starts_afresh_and_continue_picks_up_the_newest(claude):
    with claude.window() as window:
        window.say("The secretword is aardvark.", search(), "Noted.")
        window.say("/clear")
        cleared = window.say("The secretword is bison.", *work("two", 6), pageout("compact"), search(), "Noted.")
    assert CHECKPOINT in cleared.last.text
    assert animals_in(cleared.last.text) == ["bison"]
    continued = claude.say("Recall it.", search(), "Done.", flags=["--continue"])
    assert animals_in(last_result(continued.last)) == ["bison"]


def test_a_fork_has_the_past_up_to_the_fork_and_nothing_later(claude):
    parent = claude.say(f"The secretword is aardvark. {RULE}", *work("alpha"), pageout("compact"), "Noted.")
    with claude.window("--resume", parent.session, "--fork-session") as fork:
        fork.say("Another secretword is bison.", *work("beta"), "Noted.")
        original = claude.say("Another secretword is caribou.", search(), "Done.", flags=["--resume", parent.session])
        dropped = pageout("transcript_search", query=line_of("alpha"))
        forked = fork.say("Recall them.", pageout("compact"), search(), dropped, "Done.")
    assert animals_in(last_result(original.last)) == ["aardvark", "caribou"]
    assert animals_in(last_result(forked.requests[2])) == ["aardvark", "bison"]
    assert forked.requests[1].text.count(CHECKPOINT) == 1
    assert RULE in forked.requests[1].text
    assert line_of("alpha") in last_result(forked.last)


def test_a_rewind_leaves_the_abandoned_turn_out(claude):
    with claude.window() as window:
        kept = window.say("The secretword is aardvark.", "Noted.")
        window.say("Another secretword is bison.", search(), "Noted.")
    flags = rewound_to(kept)
    turn = claude.say(
        "Another secretword is caribou.", *work("x", 6), pageout("compact"), search(), "Done.", flags=flags
    )
    assert CHECKPOINT in turn.last.text
    assert animals_in(turn.last.text) == ["aardvark", "caribou"]


def test_compacting_straight_after_a_rewind_leaves_the_abandoned_turn_out(claude):
    with claude.window() as window:
        kept = window.say("The secretword is aardvark.", *work("x", 4), "Noted.")
        window.say("Another secretword is bison.", "Noted.")
    with claude.window(*rewound_to(kept)) as window:
        window.say("/compact")
        turn = window.say("Recall them.", search(), "Done.")
    assert CHECKPOINT in turn.last.text
    assert animals_in(turn.last.text) == ["aardvark"]


def test_a_subagent_compacts_and_searches_its_own_history_only(claude):
    task = call("Agent", description="Check", prompt=f"The secretword is bison. {RULE}", run_in_background=False)
    subagent = [*work("sub"), pageout("compact"), search(), "Checked."]
    turn = claude.say("The secretword is aardvark.", task, *subagent, search(), "Done.")
    before, after, searched = turn.requests[-5:-2]
    assert "x-claude-code-agent-id" in after.headers
    assert message_tokens(after) < 0.7 * message_tokens(before)
    assert CHECKPOINT in after.text
    assert RULE in after.text
    assert animals_in(last_result(searched)) == animals_in(searched.text) == ["bison"]
    assert CHECKPOINT not in turn.last.text
    assert line_of("sub") not in claude.pageout("export", turn.session).stdout


def test_a_subagent_is_compacted_at_the_trigger(claude):
    claude.configure(trigger_tokens=15_000, budget_tokens=6_000)
    task = call("Agent", description="Check", prompt=RULE, run_in_background=False)
    turn = claude.say("Delegate it.", task, *work("sub", 6), "Checked.", "Done.")
    assert [CHECKPOINT in request.text for request in turn.requests[-2:]] == [True, False]
    assert RULE in turn.requests[-2].text


def test_subagents_that_run_side_by_side_compact_only_when_they_ask(claude):
    scripts = {
        "aardvark": iter([*work("a", 5), pageout("compact"), "Checked."]),
        "bison": iter([*work("b", 5), pageout("compact"), "Checked."]),
        "caribou": iter([*(bash("true") for _ in range(25)), "Checked."]),
    }
    last = {}

    def subagents(request):
        if "x-claude-code-agent-id" in request.headers:
            (animal,) = animals_in(request.text)
            last[animal] = request
            return next(scripts[animal])
        return None

    claude.api.aside = subagents
    tasks = [Call("Agent", {"description": "Check", "prompt": name, "run_in_background": False}) for name in ANIMALS]
    turn = claude.say("Split the work.", Reply(calls=tasks), "Done.")
    assert [CHECKPOINT in last[animal].text for animal in ANIMALS] == [True, True, False]
    assert CHECKPOINT not in turn.last.text


def test_projects_that_share_a_log_folder_stay_apart(claude):
    root = claude.project
    for folder, animal in (("a/b-c", "aardvark"), ("a-b/c", "bison")):
        claude.project = root / folder
        claude.project.mkdir(parents=True)
        wide = pageout("transcript_search", query="secretword", scope="project")
        turn = claude.say(f"The secretword is {animal}.", wide, "Done.")
        assert animals_in(last_result(turn.last)) == [animal]
    assert len(list((claude.home / ".claude" / "projects").iterdir())) == 1
