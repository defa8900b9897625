"""What stays of older steps."""

import re

from support.histories import (
    assistant,
    blocks,
    busywork,
    checkpoint_of,
    count,
    filler,
    sample,
    section,
    step,
    text_of,
    user,
)


def source(name, version="first"):
    return "\n".join(f"    total_{name}_{n} = compute_{version}(rows, column={n})" for n in range(12))


def read(path, text):
    return step("Read", {"file_path": path}, text)


def edit(path, old, new):
    return step("Edit", {"file_path": path, "old_string": old, "new_string": new}, "Edited.")


def test_the_file_being_edited_stays_as_it_is_now(work):
    old, new = source("cart").split("\n")[5], "    total_cart_5 = compute_again(rows, column=55)"
    history = [user("Go."), *read("/app/cart.py", source("cart")), *edit("/app/cart.py", old, new), *busywork(30)]
    messages = work.compact(history, budget_tokens=6_000).messages
    shown = text_of(messages)
    assert source("cart").split("\n")[2] in shown
    assert new in shown
    assert old not in shown
    assert "file changed since" in shown


def test_an_old_read_of_a_file_read_again_and_an_earlier_run_of_a_command_go(work):
    history = [
        user("Go."),
        *read("/app/cart.py", source("cart")),
        *step("Bash", {"command": "make test"}, "the first run printed this line"),
        *read("/app/cart.py", source("cart", "second")),
        *step("Bash", {"command": "make test"}, "the second run printed this line"),
        *busywork(30),
    ]
    shown = text_of(work.compact(history, budget_tokens=8_000).messages)
    assert "compute_second" in shown
    assert "compute_first" not in shown
    assert "the first run" not in shown


def test_of_a_failing_log_the_failure_stays_and_the_passing_part_goes(work):
    passing = [f"tests/test_{n}.py::test_case_{n} PASSED in the usual time" for n in range(400)]
    log = "\n".join([*passing[:200], "FAILED tests/test_cart.py::test_total - AssertionError: 3 != 4", *passing[200:]])
    history = [user("Go."), *step("Bash", {"command": "pytest"}, log, error=True), *busywork(8)]
    shown = text_of(work.compact(history, budget_tokens=6_000).messages)
    assert "AssertionError: 3 != 4" in shown
    assert shown.count("PASSED") < 60


def test_what_was_paged_back_in_returns_from_the_archive(work):
    wanted = filler("ledger", 12)
    context = work.compact(
        [user("Go."), *step("Bash", {"command": "audit"}, wanted), *busywork(60)], budget_tokens=6_000
    ).messages
    assert wanted not in text_of(context)
    context += step("transcript_search", {"ref": "po:3"}, str(work.read("po:3")))
    for _ in range(2):
        context = work.compact(context + busywork(6), budget_tokens=6_000).messages
    assert all(line in text_of(context) for line in wanted.split("\n"))


def test_keep_holds_an_entry_whole_and_focus_favours_a_topic(work):
    history = [user("Go."), *busywork(1, "kept"), *busywork(1, "zebra"), *busywork(60)]
    plain = text_of(work.compact(history, budget_tokens=7_000).messages)
    chosen = work.compact(history, budget_tokens=7_000, keep=["po:3"], focus="zebra").messages
    assert blocks(history, "tool_result")[0] in blocks(chosen)
    assert text_of(chosen).count("zebra") > plain.count("zebra") + 5


def test_passages_are_contiguous_verbatim_and_labelled_and_names_keep_to_three_percent(work):
    history = sample()["messages"]
    originals = {block["tool_use_id"]: block["content"] for block in blocks(history, "tool_result")}
    messages = work.compact(history, budget_tokens=24_000).messages
    passages = 0
    for result in blocks(messages, "tool_result"):
        _, *parts = re.split(r"\n\[lines (\d+)-(\d+)\]\n", result["content"])
        for first, last, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            assert text == "\n".join(originals[result["tool_use_id"]].split("\n")[int(first) - 1 : int(last)])
            passages += 1
    assert passages > 3
    assert 0 < count(section(checkpoint_of(messages), "Names")) <= 720


def test_keep_holds_the_users_image_and_names_a_ref_that_does_not_exist(work):
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "abcd" * 2_000}}
    history = [user([image, {"type": "text", "text": "Match this."}]), assistant("Matched.")]
    history += [user("Now go through the logs, one by one, and tell me what you find in them."), *busywork(12)]
    assert "images and documents: po:1" in checkpoint_of(work.compact(history, budget_tokens=6_000).messages)
    messages = work.compact(history, budget_tokens=6_000, keep=["po:1", "po:999"]).messages
    assert blocks(messages, "image") == [image]
    assert "too large or not found: po:999" in section(checkpoint_of(messages), "Left out")
    work.compact(messages + (more := busywork(1)))
    assert work.export() == history + more


def lines_shown(text, messages):
    shown = text_of(messages)
    return sum(line in shown for line in text.split("\n"))


def test_a_file_that_was_read_outlasts_newer_output_of_commands(work):
    history = [user("Go."), *read("/app/cart.py", source("cart"))]
    for n in range(10):
        history += step("Bash", {"command": f"dump {n}"}, "\n".join(f"job {n} line {k} is ok" for k in range(100)))
    messages = work.compact(history + busywork(4, lines=5), budget_tokens=4_000).messages
    assert lines_shown(source("cart"), messages) == 12


def test_of_files_alike_the_one_read_last_stays_and_the_one_read_first_goes(work):
    history = [user("Go.")]
    for n in range(30):
        history += read(f"/app/m{n}.py", source(f"m{n}"))
    # Its lines are longer, so size alone would not choose it.
    history += read("/app/shopping_cart.py", source("shopping_cart"))
    messages = work.compact(history + busywork(4, lines=5), budget_tokens=5_000).messages
    assert lines_shown(source("shopping_cart"), messages) == 12
    assert lines_shown(source("m0"), messages) == 0


def test_what_the_agent_wrote_outlasts_newer_files_that_it_only_read(work):
    written = source("shopping_cart")
    history = [user("Go."), *step("Write", {"file_path": "/app/shopping_cart.py", "content": written}, "Written.")]
    for n in range(10):
        history += read(f"/app/m{n}.py", "\n".join([source(f"a{n}"), source(f"b{n}"), source(f"c{n}")]))
    messages = work.compact(history + busywork(4, lines=5), budget_tokens=5_000).messages
    assert lines_shown(written, messages) == 12


def test_a_name_that_the_agent_used_outlasts_shorter_ones_that_it_only_saw(work):
    script = f"python - <<END\n{filler('setup', 150)}\nreconcile_ledger_totals()\n{filler('finish', 150)}\nEND"
    listing = "\n".join(f"job_{n}_id is waiting in the queue" for n in range(600))
    history = [user("Go."), *step("Bash", {"command": script}, "ok"), *step("Bash", {"command": "jobs"}, listing)]
    messages = work.compact(history + busywork(4, lines=5), budget_tokens=2_000).messages
    assert "reconcile_ledger_totals" in text_of(messages)
    assert "finish row 0 " not in text_of(messages)
