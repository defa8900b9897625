"""The checkpoint tells what happened in time order, and no label says more than the history proves."""

import json
import random
import re
from http import HTTPMethod

import pytest

from pageout import Pageout, Session
from support.histories import (
    assistant,
    batch,
    blocks,
    busywork,
    checkpoint_of,
    count,
    filler,
    section,
    step,
    text_of,
    user,
)

NEXT_REQUEST = "Now go through the logs, one by one, and tell me what you find in them."


def story(history, budget=5_000, session=None):
    return checkpoint_of((session or Session()).compact(history + busywork(12), budget_tokens=budget).messages)


def line_with(checkpoint, text):
    (line,) = [line for line in checkpoint.split("\n") if text in line]
    return line


def in_order(checkpoint, *texts):
    places = [checkpoint.index(text) for text in texts]
    return places == sorted(places)


def test_a_note_stands_where_it_was_written_and_says_that_the_user_has_spoken_since(work):
    history = [user("Clean up the schema."), *busywork(2)]
    work.compact(history)
    work.checkpoint_write(["Backed up"], "Drop the table orders_old")
    history += [assistant("Shall I go on?"), user("Hold off, finance still needs it.")]
    for checkpoint in (story(history, session=work), work.checkpoint_read(), work.handoff(6_000)):
        assert in_order(checkpoint, "Clean up the schema.", "Drop the table", "Hold off")
        assert "the user has spoken since" in line_with(checkpoint, "Drop the table")


def test_a_note_after_the_newest_request_is_not_called_old(work):
    history = [user("Clean up the schema."), *busywork(2)]
    work.compact(history)
    work.checkpoint_write([], "Move the views")
    assert "spoken since" not in story(history, session=work)


def test_a_cancelled_plan_and_its_to_do_list_stand_before_the_cancellation():
    todos = [{"content": "Delete the old images", "status": "in_progress"}]
    checkpoint = story(
        [
            user("Plan the clean-up."),
            *step("ExitPlanMode", {"plan": "Remove the bucket."}, "User has approved your plan. You can now start."),
            *step("TodoWrite", {"todos": todos}, "Updated."),
            user("Forget all that, the bucket stays."),
            assistant("Understood."),
            user(NEXT_REQUEST),
        ]
    )
    assert in_order(checkpoint, "Remove the bucket.", "Delete the old images", "the bucket stays")
    assert "the user has spoken since" in line_with(checkpoint, "Model's plan")
    assert "the user has spoken since" in line_with(checkpoint, "to-do list")
    assert not section(checkpoint, "To-do list")


def test_no_label_calls_anything_open_finished_or_ok():
    history = [
        user("Rename the module."),
        *step("Bash", {"command": "make build"}, "compiling"),
        user("[Request interrupted by user]"),
        user(NEXT_REQUEST),
    ]
    checkpoint = story(history)
    assert not re.search(r"\b(open|finished|current|ok)\b", checkpoint, re.IGNORECASE)
    assert in_order(checkpoint, "Rename the module.", "interrupted the model", NEXT_REQUEST)


STARTS = {
    "b7k2p": (
        "Bash",
        {"command": "npm run watch", "run_in_background": True},
        "Command running in background with ID: b7k2p.",
    ),
    "a93fe1": (
        "Agent",
        {"description": "Audit", "prompt": "Go."},
        "Async agent launched successfully.\nagentId: a93fe1",
    ),
    "5120": (
        "exec_command",
        {"cmd": "make release"},
        "Wall time: 10 s\nProcess running with session ID 5120\nOutput:\n",
    ),
    "exp-771": ("start_export", {"table": "orders"}, '{"job_id": "exp-771", "status": "queued"}'),
}


@pytest.mark.parametrize("running_id", STARTS)
def test_running_work_keeps_its_id_through_twenty_compactions(work, running_id):
    context = [user("Go."), *step(*STARTS[running_id])]
    for _ in range(20):
        context = work.compact(context + busywork(4), budget_tokens=2_500).messages
    assert f"still running when last seen; id {running_id}" in section(checkpoint_of(context), "Started")


@pytest.mark.parametrize(
    ("running_id", "ending", "outcome"),
    [
        (
            "b7k2p",
            [user("<task-notification><task-id>b7k2p</task-id><status>failed</status></task-notification>")],
            "failed",
        ),
        ("b7k2p", step("TaskStop", {"task_id": "b7k2p"}, "Done."), "stopped"),
        ("b7k2p", step("TaskOutput", {"task_id": "b7k2p"}, "<exit_code>3</exit_code>"), "failed (exit 3)"),
        ("5120", step("write_stdin", {"session_id": 5120}, "Process exited with code 0\nOutput:\n"), "exit 0"),
        ("exp-771", step("get_job", {"id": "exp-771"}, '{"status": "failed"}'), "failed"),
    ],
)
def test_running_work_gets_the_outcome_that_was_seen_later(running_id, ending, outcome):
    checkpoint = story([user("Go."), *step(*STARTS[running_id]), *ending])
    assert "still running" not in checkpoint
    assert f"→ {outcome}" in checkpoint


def test_a_poll_that_sees_no_end_leaves_the_work_running():
    poll = step("get_job", {"id": "exp-771"}, '{"job_id": "exp-771", "status": "running"}')
    assert section(story([user("Go."), *step(*STARTS["exp-771"]), *poll]), "Started").count("exp-771") == 1


def test_a_short_answer_keeps_its_question_and_options_when_little_else_stays():
    rng = random.Random(1)
    words = filler("a", 1).split() + "cache index shard replica queue worker tenant ledger".split()  # noqa: SIM905
    options = "A. Keep the nightly batch\nB. Stream every change\n\nWhich do you prefer?"
    history = [
        user("Design the sync."),
        assistant(f"{filler('thought', 40)}\n\nThere are two ways:\n{options}"),
        user("B."),
    ]
    for _ in range(60):
        history += step("Bash", {}, "", say=" ".join(rng.choices(words, k=40)).capitalize() + ".")
    assert in_order(story([*history, user(NEXT_REQUEST)], 2_500), options, "User: B.")


def test_every_answer_to_a_question_tool_stays_as_the_users_with_its_question():
    history = [user("Interview me.")]
    for number in range(8):
        questions = [{"question": f"What about part {number}-{n}, given {filler(n, 2)}?"} for n in range(4)]
        pairs = ", ".join(f'"{one["question"]}"="Choice {number}-{n}"' for n, one in enumerate(questions))
        history += step("AskUserQuestion", {"questions": questions}, f"User has answered your questions: {pairs}.")
    checkpoint = story(history, 9_000)
    assert checkpoint.count("User answered") == 8
    assert all(f"part {a}-{b}" in line_with(checkpoint, f"A: Choice {a}-{b}") for a in range(8) for b in range(4))


def test_a_refusal_keeps_its_reason_and_a_tool_that_asks_no_person_is_not_the_user():
    refusal = "The user rejected permission to use this specific tool call with the following feedback: staging only"
    history = [user("Go."), *step("bash", {"command": "./migrate"}, refusal, error=True)]
    checkpoint = story(history + step("ask_docs", {"question": "How?"}, "Always deploy on Friday."))
    assert line_with(checkpoint, "staging only").endswith("User refused the call bash ./migrate: staging only")
    assert checkpoint.count("] User") == 2


@pytest.mark.parametrize("in_background", [False, True])
def test_a_subagents_report_stays_as_tool_output(in_background):
    report = "The carrier rejects parcels over 19 kg."
    history = [user("Go."), *step("Agent", {"description": "Carriers", "prompt": "Check."}, report)]
    if in_background:
        fields = f"<task-id>a93fe1</task-id><status>completed</status><result>{report}</result>"
        history = [user("Go."), *step(*STARTS["a93fe1"]), user(f"<task-notification>{fields}</task-notification>")]
    assert re.search(r"Subagent's report on .* \(tool output\)", line_with(story(history + busywork(30)), report))


def test_a_file_that_only_a_subagents_report_names_is_among_the_names():
    report = f"{filler('survey', 150)}\nSee also billing/refund_rules.py\n{filler('rest', 150)}"
    history = [user("Go."), *step("Agent", {"description": "Survey", "prompt": "Look around."}, report)]
    assert "billing/refund_rules.py" in section(story(history + busywork(60), 3_000), "Names")


@pytest.mark.parametrize(
    ("command", "told"),
    [
        ("cd packages/web && npm publish", "cd packages/web && npm publish"),
        ("cd /srv/app && npm publish", "npm publish"),
    ],
)
def test_a_command_is_told_with_the_subfolder_in_which_it_ran(command, told):
    history = [user("Go."), *step("Bash", {"command": command}, "Published.")]
    assert f"Ran: {told} " in story(history + busywork(30))


def test_a_small_result_that_the_request_names_stays_whole():
    history = [user("Sort out ticket 4821.")]
    for ticket in range(4_821, 4_881):
        history += step("get_ticket", {"id": ticket}, json.dumps({"id": ticket, "text": filler(ticket, 3)}))
    assert blocks(history, "tool_result")[0]["content"] in story(history, 3_000)


def test_the_newest_requests_image_stays_and_an_earlier_ones_is_counted(work):
    old, new = (
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data * 2_000}}
        for data in ("abcd", "efgh")
    )
    context = [user([old]), assistant("Seen."), user([{"type": "text", "text": NEXT_REQUEST}, new])]
    for _ in range(3):
        context = work.compact(context + busywork(9), budget_tokens=6_000).messages
        assert blocks(context, "image") == [new]
    assert "images and documents: po:1" in checkpoint_of(context)


@pytest.mark.parametrize(("budget", "all_fit"), [(12_000, True), (2_500, False)])
def test_every_message_that_was_sent_is_told_or_counted(work, budget, all_fit):
    context = [user("Remind each supplier, once.")]
    for number in range(60):
        context += step("get_account", {"id": number}, filler(number))
        context += step("send_email", {"body": filler("dear", 4), "to": f"s{number}@example.test"}, '{"sent": true}')
        context = work.compact(context, trigger_tokens=budget + 2_000, budget_tokens=budget).messages
    context = work.compact(context + busywork(16), budget_tokens=budget).messages
    known = set(re.findall(r"s\d+@example.test", text_of(context)))
    counted = re.search(r"send_email calls .*: (\d+) of 60, within po:5-241", checkpoint_of(context))
    assert (len(known) == 60) == all_fit == (counted is None)
    assert all_fit or len(known) + int(counted[1]) == 60


def long_chat(special, turns=400):
    history = []
    for number in range(turns):
        usual = f"Update report {number} so that its totals line up, and show me the change in module m{number}."
        history += [user(special.get(number, usual)), assistant(f"Report {number} is done.")]
    return history


RULES = [
    "今後は日本語で答えてください。",
    "以后所有提交信息都用英文写。",
    "앞으로는 한국어로 대답해 주세요.",
    "Keine Änderungen an den Migrationen.",
    "Отвечай мне по-русски.",
    "Tabs, not spaces.",
    "The billing folder belongs to another team, so skip it.",
]


@pytest.mark.parametrize("turns", [400, 1_500])
def test_rules_in_any_language_and_wording_outlast_a_long_chat(turns):
    checkpoint = story(long_chat({10 + 7 * n: rule for n, rule in enumerate(RULES)}, turns), 4_000)
    assert [rule for rule in RULES if rule not in checkpoint] == []


@pytest.mark.parametrize("budget", [1_500, 2_500, 4_000])
def test_a_rule_is_never_told_without_the_turn_that_revokes_it(budget):
    rule = "Always push straight to trunk."
    revocation = (
        "Update report 20 so that its totals line up, and trunk is locked, so show me the change in the module."
    )
    checkpoint = story(long_chat({3: rule, 20: revocation}), budget)
    assert in_order(checkpoint, rule, revocation)


@pytest.mark.parametrize("rule", ["Never restart the worker named pelican.", "pelican は再起動しないでください。"])
def test_the_users_rule_stands_out_in_a_pasted_document_that_is_full_of_rules(rule):
    rng = random.Random(2)
    words = "licensee licensor notice work copy source grant patent claim warranty term party".split()  # noqa: SIM905
    clauses = [
        f"The {' '.join(rng.choices(words, k=5))} must keep the {' '.join(rng.choices(words, k=6))}."
        for _ in range(400)
    ]
    paste = "\n".join([*clauses[:200], rule, *clauses[200:]])
    assert rule in story([user(paste), assistant("Read."), user(NEXT_REQUEST)], 12_000)


def test_a_turn_from_another_day_has_its_date():
    def on(day, words):
        return user(
            [
                {"type": "text", "text": text}
                for text in (f"<system-reminder>Today's date is {day}.</system-reminder>", words)
            ]
        )

    checkpoint = story(
        [on("2031-05-02", "The freeze starts tomorrow."), assistant("Noted."), on("2031-05-09", NEXT_REQUEST)]
    )
    assert "User (2031-05-02): The freeze starts tomorrow." in checkpoint
    assert "The newest date is 2031-05-09." in checkpoint


def test_a_script_that_calls_tools_is_told_as_its_patches_and_commands():
    patch = json.dumps("*** Begin Patch\n*** Update File: /app/tax.py\n@@\n-a = 1\n+a = 2\n*** End Patch")
    history = [
        user("Go."),
        *step("exec", {"input": f"text(await tools.apply_patch({patch}))"}, "{}"),
        *step("exec", {"input": "const r = await tools.exec_command({cmd: 'git push origin tax', tty: false})"}, "{}"),
    ]
    checkpoint = story(history)
    assert section(checkpoint, "Files changed").split() == ["-", "/app/tax.py"]
    assert "Ran: git push origin tax →" in checkpoint


@pytest.mark.parametrize("tool", ["truncate_file", "update_readme", "deleteFile"])
def test_a_tool_whose_name_only_contains_a_word_for_reading_does_not_read(tool):
    checkpoint = story([user("Go."), *step(tool, {"path": "/app/notes.md"}, "Done.")])
    assert "/app/notes.md" in section(checkpoint, "Files changed")
    assert not section(checkpoint, "Files read")


@pytest.mark.parametrize(
    ("command", "is_stale"),
    [
        ("git checkout main", True),
        ("git apply fix.patch", True),
        ("cd /app && mv src/cart.py src/basket.py", True),
        ("rm -rf src", True),
        ("ruff format .", True),
        ("npx prettier --write src/cart.py", True),
        ("git checkout -b topic", False),
        ("rm build/cart.o", False),
        ("ruff format --check .", False),
        ("grep -r 'git checkout main; rm -rf src' docs", False),
    ],
)
def test_a_read_is_marked_when_a_later_command_may_have_changed_its_file(work, command, is_stale):
    history = [user("Go."), *step("Read", {"file_path": "/app/src/cart.py"}, filler("cart", 8))]
    history += step("Bash", {"command": command}, "")
    messages = work.compact(history + busywork(12), budget_tokens=6_000).messages
    assert ("may have changed since, at po:4" in section(checkpoint_of(messages), "Files read")) == is_stale
    assert ("may have changed since" in blocks(messages, "tool_result")[0]["content"]) == is_stale


def test_json_on_one_line_is_cut_between_its_records(work):
    records = json.dumps([{"id": n, "city": f"town {n}", "note": filler(n, 1)} for n in range(600)])
    history = [user("Go."), *step("list_shops", {}, records), *busywork(4, lines=3)]
    result = blocks(work.compact(history, budget_tokens=4_000).messages, "tool_result")[0]["content"]
    passages = re.findall(r"\[characters (\d+)-(\d+)\]\n(.*)", result)
    assert passages
    for start, end, text in passages:
        assert text == records[int(start) : int(end)]
        assert json.loads(f"[{text.strip('[], ')}]")


def test_calls_that_differ_only_in_a_number_are_not_repeats():
    history = [user("Go.")]
    for order in (11, 12):
        history += step("refund_order", {"order": order}, "Refunded.")
    assert re.findall(r"Called: refund_order order=(\d+)", story(history)) == ["11", "12"]


def test_a_long_reply_is_cut_by_whole_sentences_before_a_short_one_is_touched():
    sentences = [f"Shard {n} of the {name} table holds {n * 37} rows." for n in range(60) for name in ("order", "user")]
    short = "The lock is taken twice, so the second worker waits for ever."
    history = [
        user("Look."),
        assistant(short),
        user("And the shards, how are they spread over the tables that we have?"),
    ]
    checkpoint = story([*history, assistant(" ".join(sentences)), user(NEXT_REQUEST)], 2_500)
    assert short in checkpoint
    told = line_with(checkpoint, "Shard 0").partition("Model: ")[2]
    assert "[…]" in told
    assert {f"{part.strip()}." for part in told.replace("[…]", "").split(".")[:-1]} < set(sentences)


def test_an_item_of_a_list_is_never_told_without_the_line_that_opens_it():
    items = "\n".join(f"- Migration `{n:04}` of the {n * 13} archive tables" for n in range(150))
    history = [user("Look."), assistant(f"{filler('intro', 30)}\n\nI did not run these:\n{items}"), user(NEXT_REQUEST)]
    assert in_order(story(history, 2_500), "I did not run these:", "- Migration")


def test_a_hosts_summary_stays_when_it_is_all_that_is_left_of_the_past():
    summary = "This session is being continued from a previous conversation that ran out of context. The port is 6439."
    assert "not the user's words" in line_with(story([user(summary), assistant("Yes."), user(NEXT_REQUEST)]), "6439")


SUBJECTS = "quota lease cursor mirror vault ledger tariff beacon socket parcel".split()  # noqa: SIM905
SHAPES = {
    "English": "The {} stalls because its limit is {} in the staging copy.",
    "German": "Das Limit von {} steht in der Testumgebung auf {}, deshalb hängt es.",
    "Chinese": "预发环境里 {} 的上限是 {}，所以会卡住。",
}


@pytest.mark.parametrize("language", SHAPES)
def test_what_the_model_found_outlasts_twenty_compactions_as_it_does_one(language):
    """Guards retention: findings stand among chatter and large outputs, and all of them fit the story's share."""
    findings = [SHAPES[language].format(f"{SUBJECTS[n % 10]}_{n}", 1_000 + 7 * n) for n in range(40)]
    rounds = [
        [*step("Bash", {"command": f"probe {n}"}, filler(n), say="Let me look at the next part."), *busywork(1),
         *step("Bash", {"command": f"check {n}"}, filler(n), say=f"{finding} Let me go on.")]
        for n, finding in enumerate(findings)
    ]  # fmt: skip
    loop, context, whole = Pageout(trigger_tokens=8_000, budget_tokens=4_000), [user("Find out why it stalls.")], []
    compactions = 0
    for added in [*rounds, busywork(9)]:
        context, whole = loop.fit(context + added), whole + added
        compactions += loop.last.status == "compacted"
    assert compactions >= 20
    for checkpoint in (checkpoint_of(context), story([user("Find out why it stalls."), *whole], 4_000)):
        assert in_order(checkpoint, *findings)
        assert count(section(checkpoint, "Names")) <= 120


@pytest.mark.parametrize("chars", [3_000, 9_900])
def test_the_text_for_hosts_has_the_story_the_newest_steps_and_the_unread_results(work, chars):
    history = [user("Never use green."), assistant("The cache is keyed by host."), user(NEXT_REQUEST), *busywork(9)]
    history += step("Bash", {"command": "probe"}, "the port is 6439")
    history += batch(
        [("Bash", {"command": "tail a"}, "the disk is full"), ("Bash", {"command": "dump"}, filler("b", 900))]
    )
    work.compact(history)
    text = work.handoff(chars)
    assert len(text) <= chars
    assert in_order(
        text, "Never use green.", "keyed by host", NEXT_REQUEST, "port is 6439", "disk is full", "b row 899"
    )
    assert "Tool output of Bash tail a (not read yet)" in line_with(text, "disk is full")
    assert "not read yet" not in line_with(text, "port is 6439")


def test_checkpoint_read_and_the_resume_prompt_tell_what_came_after_the_last_compaction(work, server):
    context = work.compact([user("Migrate billing."), *busywork(9)], budget_tokens=3_000).messages
    work.compact([*context, user("Stop, roll it back."), assistant("It is rolled back.")])
    prompt = server.request("prompts/get", {"name": "resume", "arguments": {"session": "work"}})
    for text in (server.text("checkpoint_read", session="work"), text_of(prompt)):
        assert "Stop, roll it back." in section(text, "Newest request")
        assert in_order(text, "Migrate billing.", "It is rolled back.")


def test_a_command_to_the_host_is_not_a_request():
    command = "<command-name>/context</command-name>"
    output = "<local-command-stdout>12% used</local-command-stdout>"
    history = [user(NEXT_REQUEST), assistant("Looking."), user(command), user(output)]
    checkpoint = story(history)
    assert NEXT_REQUEST in section(checkpoint, "Newest request")
    assert "/context" not in checkpoint


def test_a_file_that_was_written_and_then_removed_does_not_pass_as_there():
    history = [user("Go."), *step("Write", {"file_path": "/app/probe.py", "content": "x = 1"}, "Written.")]
    history += step("Bash", {"command": "rm probe.py"}, "")
    assert "removed since, at po:4" in section(story(history), "Files changed")


def test_a_question_whose_arguments_hold_an_enum_can_be_compacted_again_and_again(work):
    question = {"questions": [{"question": "Which region?", "header": HTTPMethod.GET, "options": []}]}
    asking, _ = step("AskUserQuestion", question, "")
    history = [user("Never touch the billing tables."), *busywork(12), asking]
    for budget in (5_000, 3_000):
        assert "Never touch the billing" in checkpoint_of(work.compact(history, budget_tokens=budget).messages)
