"""What the model receives from the real Claude Code after `pageout install claude-code`."""

import re
import time
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from threading import Thread

import pytest

from support.claude_code import (
    CHECKPOINT,
    bash,
    blocks,
    call,
    last_result,
    line_of,
    message_tokens,
    pageout,
    work,
)
from support.real_hosts import wait_for
from support.scenario import RULE
from support.scripted_api import Call, Reply

pytestmark = pytest.mark.host

SCREENSHOT = {
    "type": "base64",
    "media_type": "image/png",
    "data": "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
}


def assert_compacted(before, after):
    assert message_tokens(after) < 0.7 * message_tokens(before)
    assert after.text.count(CHECKPOINT) == 1
    assert RULE in after.text
    assert blocks(before, "thinking")
    assert not blocks(after, "thinking")


def compact_and_search(window, prompt, label):
    turn = window.say(
        prompt, *work(label), pageout("compact"), pageout("transcript_search", query=line_of(label)), "Done."
    )
    before, after, found = turn.requests[-3:]
    assert prompt in after.text
    assert_compacted(before, after)
    assert line_of(label) in before.text
    assert line_of(label) not in after.text
    assert line_of(label) in last_result(found)
    assert len(turn.notices) == 1
    assert re.fullmatch(r"Compacted .*\d tokens.*", turn.notices[0])
    return turn


def test_the_agents_compact_takes_effect_at_its_next_step_twice_and_after_a_resume(claude):
    with claude.window() as window:
        compact_and_search(window, f"Check the records. {RULE}", "alpha")
        second = compact_and_search(window, "Now the others.", "beta")
    with claude.window("--resume", second.session) as window:
        resumed = window.say("Go on.", pageout("transcript_search", query=line_of("alpha", 1)), "Done.")
        assert RULE in resumed.requests[0].text
        assert line_of("alpha", 1) not in resumed.requests[0].text
        assert blocks(resumed.requests[0], "thinking") == blocks(second.last, "thinking")
        assert message_tokens(resumed.requests[0]) < 1.2 * message_tokens(second.last)
        assert line_of("alpha", 1) in last_result(resumed.last)
        compact_and_search(window, "And the rest.", "gamma")
    exported = claude.pageout("export", second.session).stdout
    assert [exported.count(line_of(label, 7)) for label in ("alpha", "beta", "gamma")] == [1, 1, 1]
    assert exported.count(RULE) == 1
    assert CHECKPOINT not in exported


def test_the_tools_are_loaded_from_the_first_request(claude):
    tools = {tool["name"]: tool for tool in claude.say("Hello.", "Hello.").last.body["tools"]}
    ours = [tool for name, tool in tools.items() if name.startswith("mcp__pageout__")]
    assert len(ours) == 5
    assert not any(tool.get("defer_loading") for tool in ours)


def test_the_users_compact_command_makes_no_summary_request(claude):
    before = claude.say(RULE, *work("alpha"), "Done.").last
    assert len(claude.say("/compact keep the totals", flags=["--continue"]).notices) == 1
    assert_compacted(before, claude.say("Go on.", "Done.", flags=["--continue"]).last)


def test_the_hosts_own_automatic_compaction_makes_no_summary_request(claude):
    claude.configure(auto_compact=False)
    full = Reply(calls=[Call("Bash", {"command": "true"})], input_tokens=990_000)
    assert_compacted(*claude.say(RULE, *work("alpha"), full, "Done.").requests[-2:])


@pytest.mark.parametrize(("density", "steps"), [(1.0, 17), (1.7, 11)])
def test_it_compacts_by_itself_from_96000_to_17000_of_the_models_own_tokens(claude, density, steps):
    def counted(reply):
        return lambda request: replace(reply, input_tokens=int(len(request.text) / 4 * density))

    turn = claude.say(RULE, *map(counted, work("alpha", steps, lines=560)), "Done.")
    sizes = [message_tokens(request) * density for request in turn.requests]
    at = next(index for index, request in enumerate(turn.requests) if CHECKPOINT in request.text)
    step = sizes[2] - sizes[1]
    assert sizes[at - 1] < 96_000 * 1.1
    assert sizes[at - 1] + step > 96_000 * 0.9
    assert 8_500 < sizes[at] <= 17_000 * 1.1
    assert_compacted(*turn.requests[at - 1 : at + 1])
    assert len(turn.notices) == 1


def test_the_trigger_keeps_the_rule_and_the_task_twice_and_after_a_resume(claude):
    claude.configure(trigger_tokens=16_000, budget_tokens=7_000)
    task = "Count the newts in every pond."
    first = claude.say(RULE, "Noted.")
    for prompt, label in ((task, "alpha"), ("Go on.", "beta")):
        search = pageout("transcript_search", query=line_of(label))
        turn = claude.say(prompt, *work(label, 6), search, "Done.", flags=["--resume", first.session])
        at = next(index for index, request in enumerate(turn.requests[2:], 2) if not blocks(request, "thinking"))
        assert_compacted(*turn.requests[at - 1 : at + 1])
        assert task in turn.requests[at].text
        assert line_of(label) not in turn.requests[-2].text
        assert line_of(label) in last_result(turn.last)


def test_a_prompt_that_crosses_the_trigger_is_answered_from_the_compacted_history(claude):
    first = claude.say(RULE, *work("alpha"), "Done.")
    claude.configure(trigger_tokens=20_000, budget_tokens=8_000)
    second = claude.say("Which record came last?", "That one.", flags=["--continue"])
    assert_compacted(first.last, second.last)
    assert "Which record came last?" in second.last.text


def pause(claude, minutes, after="Done."):
    """Make all that the host has logged this much older."""
    (log,) = (claude.home / ".claude" / "projects").rglob("*.jsonl")
    wait_for(lambda: f'"{after}"' in log.read_text())
    then = (datetime.now(UTC) - timedelta(minutes=minutes)).strftime("%Y-%m-%dT%H:%M:%S.000Z")
    with log.open("r+") as file:
        text = re.sub(r'(?<="timestamp":")[^"]{24}', then, file.read())
        file.seek(0)
        file.write(text)


def test_a_prompt_compacts_below_the_trigger_once_the_cache_has_expired(claude):
    claude.configure(budget_tokens=8_000)
    with claude.window() as window:
        window.say(RULE, *work("alpha"), "Done.")
        pause(claude, minutes=4)
        before = window.say("Still there?", "Yes.").last
        assert CHECKPOINT not in before.text
        pause(claude, minutes=6, after="Yes.")
        assert_compacted(before, window.say("Go on.", "Going.").last)


@pytest.mark.parametrize(("minutes", "is_free"), [(4, False), (6, True)])
def test_a_tool_that_outlasts_the_cache_is_a_pause_too(claude, minutes, is_free):
    claude.configure(budget_tokens=8_000)
    waiting = bash("until test -e go-on; do sleep 0.1; done; sleep 3; echo It took a while")

    def let_time_pass():
        wait_for(lambda: any((claude.home / ".claude" / "projects").rglob("*.jsonl")))
        pause(claude, minutes, after="Waiting.")
        (claude.project / "go-on").touch()

    def wait(_):
        Thread(target=let_time_pass).start()
        return replace(waiting, text="Waiting.")

    *_, before, after = claude.say(RULE, *work("alpha"), wait, "Done.").requests
    assert "It took a while" in last_result(after)
    if is_free:
        assert_compacted(before, after)
    else:
        assert CHECKPOINT not in after.text


@pytest.mark.parametrize("switch", ['"env": {"DISABLE_AUTO_COMPACT": "1"}', '"idleCompaction": false'])
def test_a_pause_compacts_nothing_later_if_the_hosts_compaction_is_off(claude, switch):
    claude.configure(budget_tokens=8_000)
    claude.write({".claude/settings.json": f"{{{switch}}}"})
    with claude.window() as window:
        window.say(RULE, *work("alpha"), "Done.")
        pause(claude, minutes=6)
        assert CHECKPOINT not in window.say("Go on.", "Going.").last.text
        # The host runs a mod's /compact only when it is idle.
        time.sleep(2)
        assert CHECKPOINT not in window.say("And on.", "Gone.").last.text


def test_it_does_not_compact_by_itself_when_that_is_turned_off(claude):
    claude.configure(trigger_tokens=10_000, budget_tokens=4_000, auto_compact=False)
    assert CHECKPOINT not in claude.say(RULE, *work("alpha", 5), "Done.").last.text


def test_it_does_not_compact_by_itself_to_free_less_than_a_third(claude):
    claude.configure(trigger_tokens=60_000, budget_tokens=36_000)
    # The newest request stays whole, so at most the one output can go: a fifth of the history.
    request = "\n".join(line_of("pasted", record=number) for number in range(1_200))
    steps = [*work("alpha", 1), *(bash("true") for _ in range(4)), replace(bash("true"), input_tokens=90_000)]
    turn = claude.say(request, *steps, "Done.")
    assert any(event.get("status") == "compacting" for event in turn.events)
    assert CHECKPOINT not in turn.last.text


def test_tokens_that_were_written_to_the_cache_count_once(claude):
    claude.configure(trigger_tokens=30_000, budget_tokens=8_000)
    turn = claude.say(RULE, *work("alpha", 6), "Done.")
    usage = [event["message"]["usage"] for event in turn.events if event["type"] == "assistant"][-1]
    assert usage["cache_creation"]["ephemeral_5m_input_tokens"] > 30_000
    assert CHECKPOINT not in turn.last.text


@pytest.mark.parametrize(
    "model",
    ["claude-haiku-4-5", "claude-sonnet-4-5", "claude-opus-4-5", "claude-sonnet-4-6[1m]", "claude-opus-4-6[1m]"],
)
def test_compact_takes_effect_at_the_next_step_on_models_that_ignore_the_threshold_alone(claude, model):
    variable = bash("echo ${CLAUDE_CODE_AUTO_COMPACT_WINDOW-unset}")
    turn = claude.say(RULE, *work("alpha", 3), pageout("compact"), variable, "Done.", flags=["--model", model])
    assert turn.last.body["model"].startswith(model.removesuffix("[1m]"))
    assert [CHECKPOINT in request.text for request in turn.requests[-3:]] == [False, True, True]
    assert last_result(turn.last).startswith("unset")


def test_in_a_short_history_compact_says_that_nothing_is_freed(claude):
    with claude.window() as window:
        turn = window.say("Hello.", pageout("compact"), "Done.")
        later = window.say("Go on.", *work("alpha", 2), "Done.")
    assert last_result(turn.last).startswith("No context was freed: ")
    assert CHECKPOINT not in later.last.text


def test_the_newest_requests_screenshot_outlives_two_compactions_and_a_resume(claude):
    prompt = [{"type": "image", "source": SCREENSHOT}, {"type": "text", "text": "Make the page look like this."}]
    steps = [*work("alpha", 5), pageout("compact"), *work("beta", 5), pageout("compact")]
    turn = claude.say(prompt, *steps, "Done.")
    resumed = claude.say("Go on.", "Done.", flags=["--continue"])
    (sent,) = blocks(turn.requests[0], "image")
    assert len(turn.notices) == 2
    for request in (turn.requests[6], turn.last, resumed.last):
        assert CHECKPOINT in request.text
        assert [image["source"] for image in blocks(request, "image")] == [sent["source"]]


def test_compacting_again_and_again_does_not_make_the_host_end_the_turn(claude):
    rounds = [step for index in range(4) for step in (*work(f"round{index}", 1, 560), pageout("compact"))]
    turn = claude.say(RULE, *work("alpha", 3), *rounds, *work("omega", 3), "Done.")
    assert turn.events[-1]["result"] == "Done."
    assert "filled up again" not in "".join(request.text for request in turn.requests)


def test_with_the_hosts_automatic_compaction_off_it_takes_effect_when_the_turn_ends(claude):
    claude.env["DISABLE_AUTO_COMPACT"] = "1"
    with claude.window() as window:
        turn = window.say(RULE, *work("alpha"), pageout("compact"), "Done.")
        window.until("result")
        assert_compacted(turn.last, window.say("Go on.", "Done.").last)


def test_commands_never_inherit_the_lowered_threshold(claude):
    claude.env["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"] = "77"
    turn = claude.say(
        RULE, *work("alpha"), pageout("compact"), bash("printenv CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"), "Done."
    )
    assert CHECKPOINT in turn.last.text
    assert last_result(turn.last) == "77"


def test_the_default_budget_grows_for_a_long_skill(claude):
    skill = "".join(f"Verse rule {number} is to rhyme with care.\n" for number in range(900))
    claude.write({".claude/skills/epic/SKILL.md": f"---\nname: epic\ndescription: Long\n---\n{skill}"})
    turn = claude.say(RULE, call("Skill", skill="epic"), *work("alpha", 8, lines=560), pageout("compact"), "Done.")
    assert CHECKPOINT in turn.last.text
    assert all(line in turn.last.text for line in skill.splitlines())
    size = re.search(r"to ([\d,]+) tokens", turn.notices[0])[1]
    assert 20_000 < int(size.replace(",", "")) <= 32_000


def test_instructions_skills_the_plan_and_the_to_do_list_outlive_two_compactions(claude):
    claude.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    skill_body = "Some background on verse.\n" * 100 + "A couplet closes each answer."
    files = {
        "CLAUDE.md": "Indent with three spaces.",
        "lib/CLAUDE.md": "In lib, names are Latin.",
        "lib/a.txt": "the text of a file",
        ".claude/skills/verse/SKILL.md": f"---\nname: verse\ndescription: Rhyme\n---\n{skill_body}",
    }
    claude.write(files)

    def write_plan(request):
        return call(
            "Write", file_path=re.search(r"plan at (/.*?\.md)", request.text)[1], content="First drain the pond."
        )

    read = [call("Read", file_path=str(claude.project / "lib/a.txt")) for _ in range(2)]
    start = [
        call("Skill", skill="verse"),
        read[0],
        write_plan,
        call("TaskCreate", subject="Count the newts", description="All"),
    ]
    expected = ("three spaces", "are Latin", "A couplet closes", "drain the pond", "the newts", "Plan mode is active")
    claude.configure(trigger_tokens=30_000, budget_tokens=14_000)
    turn = claude.say(RULE, *start, *work("alpha", 15), read[1], "Done.", flags=["--permission-mode", "plan"])
    compacted = [request for request in turn.requests[1:] if not blocks(request, "thinking")]
    assert len(compacted) >= 2
    for request in compacted:
        assert [text for text in expected if text not in request.text] == []
        assert request.text.count("Some background on verse") == 100
    assert "the text of a file" in last_result(turn.last)


def test_a_slash_command_and_its_arguments_outlive_a_compaction(claude):
    (claude.project / ".claude" / "commands").mkdir(parents=True)
    (claude.project / ".claude" / "commands" / "audit.md").write_text(
        "Background.\n" * 400 + "Audit in alphabetical order."
    )
    turn = claude.say(f"/audit {RULE}", *work("alpha"), pageout("compact"), "Done.")
    assert_compacted(*turn.requests[-2:])
    assert "Audit in alphabetical order." in turn.last.text
    assert turn.last.text.count("Background.") >= 400


def test_parallel_calls_stay_paired_when_their_results_are_cut(claude):
    batch = Reply("Running all.", [reply.calls[0] for reply in (*work("alpha", 6, 560), pageout("compact"))], "Hm.")
    turn = claude.say(RULE, *work("early", 2), batch, "Done.")
    assert CHECKPOINT in turn.last.text
    assert {made.id for made in batch.calls} <= {block["id"] for block in blocks(turn.last, "tool_use")}
    resumed = claude.say("Go on.", "Done.", flags=["--continue"]).last
    assert blocks(resumed, "tool_use") == blocks(turn.last, "tool_use")
    assert not blocks(resumed, "thinking")
    assert message_tokens(resumed) < message_tokens(turn.last) + 5_000


def test_prune_mode_leaves_receipts_and_archives_nothing_twice(claude):
    turn = claude.say(RULE, *work("alpha", 4), pageout("compact", mode="prune", keep_steps=1), "Done.")
    assert CHECKPOINT not in turn.last.text
    assert line_of("alpha", 2) not in turn.last.text
    claude.say("Go on.", pageout("prune_preview"), "Done.", flags=["--continue"])
    # The preview's reply, which comes later, quotes the rule.
    exported = claude.pageout("export", turn.session).stdout.partition("mcp__pageout__prune_preview")[0]
    assert "Go on." in exported
    assert [exported.count(text) for text in (RULE, line_of("alpha"), line_of("alpha", 3))] == [1, 1, 1]


def test_what_the_user_types_in_mid_turn_is_kept_as_the_users_words(claude):
    with claude.window() as window:

        def interrupt(_):
            window.send(RULE)
            return bash("true")

        turn = window.say("Check the records.", interrupt, *work("alpha", 10), pageout("compact"), "Done.")
    assert_compacted(*turn.requests[-2:])
    assert claude.pageout("export", turn.session).stdout.count(RULE) == 1


def test_search_finds_output_that_the_host_only_saved_to_a_file(claude):
    search = pageout("transcript_search", query=line_of("huge", record=2500))
    turn = claude.say("Go.", *work("huge", 1, 3000), search, pageout("prune_preview"), "Done.")
    assert line_of("huge", record=2500) not in last_result(turn.requests[1])
    assert line_of("huge", record=2500) in last_result(turn.requests[2])
    assert turn.session in last_result(turn.last)
