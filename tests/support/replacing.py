"""The scenario that Codex and Gemini CLI must both pass after `pageout install HOST --replace-history`."""

from pageout.conversation.entry import strings
from pageout.conversation.refs import CHECKPOINT_OPENING
from support.scenario import FACT, RULE, write_logs
from support.scripted_api import Reply

TASK = "Now find why Vec<Batch> overflows."
LATER_TASK = "Now write the report."
PAST_TRIGGER = 150_000


def calls(*made, **options):
    return Reply(calls=list(made), **options)


def check_that_history_is_replaced(host, compacting):
    """`compacting` holds the steps with which the agent frees its context."""
    assert host.pageout("doctor", host.name).stdout.split() == [host.name, "ok"]
    first_log, *logs = write_logs(host.project, 5)
    search = calls(host.tool("transcript_search", query="replica heron"))
    host.say(f"Read the first log. {RULE}", calls(host.read(first_log)), "Read.")
    session = host.session

    *_, before_call, after_call, found, before_trigger, after_trigger = host.say(
        TASK,
        calls(*map(host.read, logs)),
        Reply("The batches look alike.", calls=compacting[0].calls),
        *compacting[1:],
        search,
        calls(*map(host.read, logs)),
        calls(host.read(logs[0]), input_tokens=PAST_TRIGGER),
        "Found it.",
        resume=session,
    )
    assert FACT in before_call.text
    assert FACT not in after_call.text
    assert FACT in host.last_result(found)
    for before, after in ((before_call, after_call), (before_trigger, after_trigger)):
        assert len(after.text) < len(before.text)
        assert after.text.count(CHECKPOINT_OPENING) == 1
        assert all(words in after.text for words in (RULE, TASK, "The batches look alike."))
    assert after_trigger.text.count(TASK) == 1

    resumed, found = host.say(LATER_TASK, search, "Written.", resume=session)
    assert len(resumed.text) < len(before_trigger.text)
    assert all(words in resumed.text for words in (RULE, TASK, "Found it.", LATER_TASK))
    assert FACT in host.last_result(found)
    # Every request was a step of the script, so none asked for a summary.
    assert all(request in host.api.turns for request in host.api.requests if not request.path.endswith("Tokens"))
    assert CHECKPOINT_OPENING not in host.pageout("export", session).stdout


def lines_lost(own, ours):
    """The lines of the request after the host's own compaction that the request after Pageout's lacks."""
    kept = "\n".join(strings(ours))
    lines = "\n".join(strings(own)).splitlines()
    return {line for line in lines if line not in kept}
