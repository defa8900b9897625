"""Which hits come first, and whether they show enough to answer from."""

import os

import pytest

from pageout import Session
from support.histories import assistant, filler, step, user

ANSWER = "We dropped the queue because its broker loses messages on restart."


def refs(results):
    return [hit.ref for hit in results.hits]


def chatter(count, text="Step {n} is done."):
    return [m for n in range(count) for m in (user(f"On to {n}."), assistant(text.format(n=n)))]


def test_what_was_said_comes_before_files_that_hold_more_of_the_words(work):
    dumps = []
    for n in range(20):
        dumps += step("Read", {"file_path": f"q{n}.py"}, f"queue {n}: dropped by the worker\n{filler(f'f{n}', 40)}")
    work.compact([user("Go."), assistant(ANSWER), *dumps])
    assert work.search("Why was the worker's queue dropped?").hits[0].excerpt == ANSWER


def test_a_long_reply_shows_the_whole_sentences_that_answer(work):
    remarks = [f"Remark {n} is about something else altogether." for n in range(60)]
    reply = " ".join([*remarks[:30], ANSWER, *remarks[30:]])
    work.compact([user("Go."), assistant(reply)])
    excerpt = work.search("Why was the queue with the broker dropped?").hits[0].excerpt
    assert ANSWER in excerpt
    assert excerpt.endswith(".…")
    assert len(excerpt) < 500


def test_words_in_one_passage_beat_words_spread_over_a_reply(work):
    padding = "Nothing to see in this sentence. " * 20
    spread = f"The queue is long. {padding} A broker called. {padding} We restart at noon."
    work.compact([user("Go."), assistant(ANSWER), *chatter(10), user("More."), assistant(spread)])
    assert work.search("queue broker restart").hits[0].excerpt == ANSWER


def test_an_answer_is_found_across_the_calls_that_came_between(work):
    calls = [m for n in range(10) for m in step("Bash", {"command": f"c{n}"}, f"out {n}")]
    work.compact([*chatter(20), user("Which region hosts staging?"), *calls, assistant("Frankfurt."), *chatter(20)])
    assert "Frankfurt." in [hit.excerpt for hit in work.search("In what region is staging hosted?", limit=2).hits]


@pytest.mark.parametrize("ending", [".", "?"])
def test_an_answer_in_an_old_session_is_found_among_thousands_of_newer_turns(work, ending):
    work.compact([user("Which region hosts staging?"), assistant("Frankfurt."), user("Thanks.")])
    Session("later").compact([turn(f"Step {n}{ending}") for n in range(600) for turn in (user, assistant)])
    assert work.search("staging region", scope="all").hits[1].excerpt == "Frankfurt."


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("What task did the user originally give?", "Port the exporter."),
        ("What task did the user give last?", "Now tidy up."),
    ],
)
def test_a_question_about_the_start_or_the_end_finds_that_turn(work, question, expected):
    work.compact([user("Port the exporter."), *chatter(20, "Task {n} is done."), user("Now tidy up.")])
    assert work.search(question).hits[0].excerpt == expected


@pytest.mark.parametrize("query", ["broker loses messages", "why was the queue dropped"])
@pytest.mark.parametrize(
    "copy",
    [
        "This session is being continued from a previous conversation that ran out of context. {}",
        "<pageout-checkpoint>\n{}\n</pageout-checkpoint>",
    ],
)
def test_an_original_comes_before_a_summary_that_quotes_it(work, query, copy):
    original = step("Bash", {"command": "cat log"}, f"{filler('a', 40)}\n{ANSWER}")
    work.compact([user("Go."), *original, assistant("Seen."), user(copy.format(ANSWER))])
    assert refs(work.search(query)) == ["po:3", "po:5"]


def test_thousands_of_outputs_do_not_hide_the_turn_that_has_their_word(work):
    outputs = [m for n in range(1_200) for m in step("Bash", {"command": f"c{n}"}, f"invoice {n}")]
    work.compact([user("Each invoice is in euros."), *outputs])
    assert refs(work.search("invoice"))[0] == "po:1"


def test_a_long_abandoned_branch_does_not_hide_the_live_one(work):
    start = [user("Invoices are in euros."), assistant("Noted.")]
    work.compact([*start, *chatter(2_100, "Sent invoice {n}.")])
    work.compact([*start, user("Another way.")])
    assert refs(work.search("invoice")) == ["po:1"]


def test_an_old_session_that_goes_on_comes_before_a_newer_one_that_ended(work, own_store):
    work.compact([user("Hello.")])
    Session("ended").compact(chatter(1_100, "I deploy part {n}."))
    for archive in own_store.glob("transcripts/*.jsonl"):
        os.utime(archive, (1, 1))
    work.compact([user("Hello."), assistant("I deploy today.")])
    assert work.search("deploy", scope="all").hits[0].excerpt == "I deploy today."


def test_a_phrase_that_was_said_comes_before_the_name_that_it_spells(work):
    outputs = [m for n in range(30) for m in step("Bash", {"command": f"c{n}"}, f"net_price = {n}")]
    work.compact([user("Round the net price down."), *outputs])
    assert refs(work.search("net price"))[0] == "po:1"


@pytest.mark.parametrize("gap", ["\t", "→"])
def test_a_number_is_found_in_a_table_and_not_as_the_number_of_a_line(work, gap):
    rows = "\n".join(f"{n:6}{gap}value = other" for n in range(400, 410))
    file = step("Read", {"file_path": "settings.py"}, rows)
    table = step("Bash", {"command": "cat errors.tsv"}, rows.replace("other", "error"))
    work.compact([user("Go."), *file, *table])
    assert refs(work.search("404", scope="all")) == ["po:5"]
    assert sorted(refs(work.search("value", scope="all"))) == ["po:3", "po:5"]
