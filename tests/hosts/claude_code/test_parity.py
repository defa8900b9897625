"""Whatever the real Claude Code puts back after its own compaction is there after Pageout's."""

import json
import re

import pytest

from support.claude_code import CHECKPOINT, SUMMARY, ClaudeCode, all_text, bash, blocks, call, pageout, work
from support.scripted_api import Call, Reply

pytestmark = pytest.mark.host

SKILL = "A couplet closes each answer."
WAIT = "until [ -e over ]; do sleep 1; done"
TASK_FACTS = ("taskId", "description", "outputFilePath")
FILES = {
    "CLAUDE.md": "Indent with three spaces.",
    "lib/CLAUDE.md": "In lib, names are Latin.",
    "lib/a.txt": "the text of a file",
    ".claude/skills/verse/SKILL.md": f"---\nname: verse\ndescription: Rhyme\n---\n{SKILL}",
    ".claude/skills/prose/SKILL.md": "---\nname: prose\ndescription: Write plainly\n---\nNo couplets.",
    ".claude/agents/newt.md": "---\nname: newt\ndescription: Counts the newts\n---\nCount.",
}
# Pageout says these in words of its own, so their facts are compared. Any other kind must be there line by line,
# and so a kind that a new version of the host adds fails this test.
FACTS = {
    "compact_file_reference": lambda attachment: [attachment["filename"]],
    "invoked_skills": lambda attachment: [skill["content"] for skill in attachment["skills"]],
    "task_status": lambda attachment: [attachment[name] for name in TASK_FACTS if name in attachment],
    "deferred_tools_delta": lambda attachment: attachment["addedNames"],
}


def waiting_subagent(request):
    if "x-claude-code-agent-id" not in request.headers:
        return None
    if blocks(request, "tool_result"):
        return "Waited."
    return bash(WAIT)


def compact_a_busy_session(claude, trigger, *summary):
    """The first request after the compaction."""
    claude.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    claude.configure(auto_compact=False, budget_tokens=6_000)
    claude.write(FILES)
    claude.api.aside = waiting_subagent
    script = [
        call("Skill", skill="verse"),
        call("ToolSearch", query="select:WebFetch,TaskCreate"),
        call("Read", file_path=str(claude.project / "lib/a.txt")),
        call("TaskCreate", subject="Count the newts", description="All"),
        call("Bash", command=WAIT, run_in_background=True),
        call("Agent", description="Watch the pond", prompt="Wait there.", run_in_background=True),
        *work("alpha", 5),
    ]
    with claude.window() as window:
        try:
            if trigger == "auto":
                full = Reply(calls=[Call("Bash", {"command": "true"})], input_tokens=990_000)
                return window.say("Check the records.", *script, full, *summary, "Done.").last
            window.say("Check the records.", *script, "Done.")
            window.say("/compact", *summary)
            return window.say("Go on.", "Done.").last
        finally:
            (claude.project / "over").touch()
            # The host tells the model that the command has ended.
            window.until("result")


def log_of(claude):
    (log,) = claude.home.glob(".claude/projects/*/*.jsonl")
    return log


def put_back(claude):
    """Each kind of attachment that the host sent with its summary, and the texts that it stands for."""
    rows = [json.loads(line) for line in log_of(claude).read_text().splitlines()]
    boundary = next(index for index, row in enumerate(rows) if row.get("subtype") == "compact_boundary")
    for row in rows[boundary:]:
        if row["type"] == "assistant":
            return
        if row["type"] != "attachment":
            continue
        kind = row["attachment"]["type"]
        lines = [line for part in row.get("rendered") or () for line in part["content"].splitlines()]
        for text in FACTS[kind](row["attachment"]) if kind in FACTS else lines:
            yield kind, text


def comparable(text, claude):
    """Without what differs from run to run, or with the role in which a text is sent."""
    log = log_of(claude)
    tasks = re.findall(r"/tasks/(\w+)\.output", log.read_text())
    for number, word in enumerate(dict.fromkeys([str(claude.home.parent), log.parent.name, log.stem, *tasks])):
        text = text.replace(word, f"<varies {number}>")
    return re.sub("</?system-reminder>", "", text)


def tool_names(request):
    return {tool["name"] for tool in request.body["tools"]}


@pytest.mark.parametrize("trigger", ["auto", "manual"])
def test_what_the_host_puts_back_after_its_own_summary_is_there(claude, tmp_path, trigger):
    alone = ClaudeCode(tmp_path / "alone", claude.api)
    alone.pageout("uninstall", "claude-code")
    hosts = compact_a_busy_session(alone, trigger, SUMMARY)
    ours = compact_a_busy_session(claude, trigger)

    expected = list(put_back(alone))
    assert {kind for kind, _ in expected} >= {*FACTS, "skill_listing", "agent_listing_delta", "nested_memory"}
    assert CHECKPOINT in ours.text
    shown = comparable(all_text(ours), claude)
    assert [(kind, text) for kind, text in expected if comparable(text, alone) not in shown] == []
    assert "WebFetch" in tool_names(hosts)
    assert tool_names(hosts) <= tool_names(ours)


def test_skills_lists_and_loaded_tools_are_there_once_in_every_request(claude):
    skill = "".join(f"Verse rule {number} is to rhyme with care.\n" for number in range(600))
    claude.write(FILES | {".claude/skills/epic/SKILL.md": f"---\nname: epic\ndescription: Long\n---\n{skill}"})
    search = Reply(calls=[Call("ToolSearch", {"query": "select:WebFetch"}), *bash("true").calls])
    start = [call("Skill", skill="verse"), call("Skill", skill="epic"), search]
    rounds = [step for label in "abc" for step in (*work(label, 4), pageout("compact"))]
    turn = claude.say("Check the records.", *start, *rounds, bash("true"), "Done.")
    resumed = claude.say("Go on.", "Done.", flags=["--continue"])
    assert len(turn.notices) == 3
    for request in (*turn.requests[len(start) :], resumed.last):
        once = (SKILL, skill.strip(), "Write plainly", "Counts the newts", "Primary working directory")
        assert [all_text(request).count(text) for text in once] == [1] * len(once)
        assert "WebFetch" in tool_names(request)


def add_precompact_hook(claude, command):
    hooks = {"PreCompact": [{"hooks": [{"type": "command", "command": command}]}]}
    claude.write({".claude/settings.json": json.dumps({"hooks": hooks})})


def test_the_users_precompact_hook_runs_once_for_each_compaction(claude):
    add_precompact_hook(claude, "cat >> calls")
    with claude.window() as window:
        window.say("Check the records.", *work("alpha", 4), pageout("compact"), *work("beta", 4), "Done.")
        window.say("/compact keep the totals")
        assert window.say("Go on.", "Done.").last.text.count(CHECKPOINT) == 1
    calls = map(json.loads, (claude.project / "calls").read_text().splitlines())
    assert [(one["trigger"], one["custom_instructions"]) for one in calls] == [
        ("auto", None),
        ("manual", "keep the totals"),
    ]


def test_the_users_precompact_hook_can_forbid_a_compaction(claude):
    add_precompact_hook(claude, "echo not before lunch >&2; exit 2")
    with claude.window() as window:
        asked = window.say("Check the records.", *work("alpha", 4), pageout("compact"), "Done.")
        refused = window.say("/compact")
        assert CHECKPOINT not in window.say("Go on.", "Done.").last.text
    assert "not before lunch" in asked.last.text
    assert "not before lunch" in json.dumps(refused.events)
