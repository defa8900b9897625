"""`forget --text` leaves neither the text nor a hash of it, and what is sent again is still recognised."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from pageout import BadInput, Session
from pageout.archive.records import Pin
from pageout.hosts import requests
from support import host_logs
from support.histories import archived, assistant, busywork, checkpoint_of, filler, step, stored_bytes, user

PIN, OTHER_PIN = "4821", "7395"
HASH = re.compile(r"\b[0-9a-f]{24}\b")


def history_with(pin):
    output = f"Error: card {pin} is locked\n{filler('card', 200)}"
    call = {"type": "tool_use", "id": "unlock", "name": "unlock", "input": {"code": int(pin), "card": f"card {pin}"}}
    result = {"type": "tool_result", "tool_use_id": "unlock", "content": output}
    return [user(f"My code is {pin}."), *WORK[:8], assistant([call]), user([result]), *WORK[8:]]


WORK = busywork(9)


def archive_of(home):
    """Every record, but for the sizes of compactions."""
    records = []
    for line in next(home.glob("transcripts/*.jsonl")).read_text().splitlines():
        record = json.loads(line)
        record.pop("tokens", None)
        records.append(record)
    return records


def holds(home, text):
    return re.search(rb"(?<![0-9a-f])%s(?![0-9a-f])" % text.encode(), stored_bytes(home))


@pytest.mark.parametrize("mode", ["auto", "prune"])
def test_two_stores_that_differed_only_in_the_text_are_the_same_afterwards(tmp_path, mode):
    """So no hash in the archive can tell which text it was."""
    for pin in (PIN, OTHER_PIN):
        session = Session("work", home=tmp_path / pin)
        options = {"mode": mode, "trigger_tokens": 0}
        context = session.compact(history_with(pin), **options).messages
        session.checkpoint_write([f"Tried {pin}"], "Go", title=f"Code {pin}")
        session.search("card")
        hashes = set(HASH.findall(json.dumps(archive_of(tmp_path / pin))))
        session.forget_text(pin)
        for gone in hashes - set(HASH.findall(json.dumps(archive_of(tmp_path / pin)))):
            assert gone.encode() not in stored_bytes(tmp_path / pin)
        session.compact([*context, assistant(f"Still {pin}?"), user(f"Yes, {pin}.")], **options)
        assert not holds(tmp_path / pin, pin)
    assert archive_of(tmp_path / PIN) == archive_of(tmp_path / OTHER_PIN)


@pytest.mark.parametrize("mode", ["auto", "prune"])
@pytest.mark.parametrize("send", ["full", "compacted"])
def test_a_history_that_is_sent_again_is_recognised_and_stays_clean(work, own_store, mode, send):
    history = history_with(PIN)
    context = work.compact(history, mode=mode, trigger_tokens=0).messages
    count = len(archived(own_store))
    for text in (PIN, "is locked", "My code"):
        work.forget_text(text)
    work.compact([*(history if send == "full" else context), assistant("Done.")], trigger_tokens=10**6)
    assert len(archived(own_store)) == count + 1
    assert len(work.export()) == len(history) + 1
    assert not holds(own_store, PIN)


def test_a_number_in_openais_arguments_goes_and_they_stay_json(work, own_store):
    call = {"id": "c", "type": "function", "function": {"name": "unlock", "arguments": f'{{"code": {PIN}}}'}}
    history = [
        user("Go."),
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "ok"},
    ]
    work.compact(history)
    for _ in range(2):
        work.forget_text(PIN)
        work.compact(history)
    (stored,) = work.export("openai-chat")[1]["tool_calls"]
    assert json.loads(stored["function"]["arguments"]) == {"code": "[forgotten]"}
    assert len(archived(own_store)) == 3


@pytest.mark.parametrize("kind", ["codex", "messages"])
def test_the_keys_of_a_log_without_ids_tell_nothing_and_it_is_still_read_once(tmp_path, monkeypatch, kind):
    def line(text):
        return host_logs.codex_says("user", text) if kind == "codex" else user(text)

    keys = {}
    for pin in (PIN, OTHER_PIN):
        home, log = tmp_path / pin, tmp_path / f"{pin[0]}.jsonl"
        monkeypatch.setenv("PAGEOUT_HOME", str(home))
        opening = [host_logs.codex_header()] if kind == "codex" else []
        host_logs.append(log, *opening, line("Hello."), line(f"Use {pin}."), line("Thanks."))
        host_logs.catch_up(log)
        Session().forget_text(pin)
        keys[pin] = HASH.findall(json.dumps(archive_of(home)))
        host_logs.append(log, line(f"Again {pin}."))
        host_logs.catch_up(log)
        texts = [re.findall(r"Hello|Use \S+|Thanks|Again \S+", json.dumps(e["block"]))[0] for e in archived(home)]
        assert [text.split(".")[0] for text in texts] == ["Hello", "Use [forgotten]", "Thanks", "Again [forgotten]"]
        keys[pin] += [record["key"] for record in archived(home, "row")] + [e.get("row") for e in archived(home)]
    assert keys[PIN] == keys[OTHER_PIN]


def test_what_redaction_left_of_a_text_goes_too(work, own_store):
    work.compact([user('DB_PASSWORD="[redacted password #0a1b2c];Lm2Qz7Pw" and [redacted password #0a1b2c] here')])
    assert work.forget_text("aB3dE9f;Lm2Qz7Pw") == {"work": 1}
    assert work.read("po:1").text == 'DB_PASSWORD="[forgotten]" and [redacted password #0a1b2c] here'
    assert b"lm2qz7pw" not in stored_bytes(own_store).lower()


@pytest.mark.parametrize("spelling", ["\0".join("heron\nmerger"), "heron\r\nmerger", "heron\\\\nmerger"])
def test_other_spellings_of_the_text_go_too(work, spelling):
    work.compact([user(f"<{spelling}>")])
    work.forget_text("heron\nmerger")
    assert work.read("po:1").text == "<[forgotten]>"


def test_a_later_focus_or_pin_is_kept_clean(work, own_store):
    work.forget_text("heron merger")
    requests.leave(work, {"focus": "the heron merger"})
    work.change_pins([Pin("Hide the heron merger.")])
    assert b"heron" not in stored_bytes(own_store)
    assert requests.take(work) == {"focus": "the [forgotten]"}


def test_a_removed_checkpoint_is_not_listed(work):
    work.compact(history_with(PIN), budget_tokens=4_000)
    work.checkpoint_write(["Something"], "Go")
    work.forget_text(PIN)
    assert [checkpoint.id for checkpoint in work.checkpoints()] == ["cp-2"]


def test_without_keeping_it_out_no_hash_of_the_text_is_left(work, own_store):
    work.compact([user(f"My code is {PIN}.")])
    work.forget_text("another text")
    others = work.store.forgotten_texts()
    work.forget_text(PIN)
    work.forget_text(PIN, keep_out=False)
    assert work.store.forgotten_texts() == others
    assert not holds(own_store, PIN)


def test_damaged_and_half_written_lines_and_files_are_wiped_too(work, own_store):
    work.compact([user("One."), assistant("The heron merger."), user("Three.")])
    archive = next(own_store.glob("transcripts/*.jsonl"))
    archive.write_bytes(archive.read_bytes().replace(b'merger."', b"merger.'") + b'{"block":"heron merger')
    for name in (
        "transcripts/lost.jsonl",
        "transcripts/x.partial",
        "index-0.sqlite",
        "transcripts/a.checkpoints/cp-1.md",
    ):
        (own_store / name).parent.mkdir(exist_ok=True)
        (own_store / name).write_text("heron merger\n")
    work.forget_text("heron merger")
    assert b"heron" not in stored_bytes(own_store)
    assert work.read("po:3").text == "Three."


def test_a_text_in_a_sessions_name_is_an_error_and_not_a_success():
    Session("heron merger").compact([user("The heron merger.")])
    with pytest.raises(BadInput, match="name or project of session heron merger"):
        Session().forget_text("heron")
    assert Session("heron merger").read("po:1").text == "The [forgotten] merger."


def test_a_part_of_the_placeholder_can_be_forgotten(work):
    work.compact([user("I forgot it.")])
    for _ in range(2):
        work.forget_text("forgot")
    assert work.read("po:1").text == "I [forgotten] it."


def test_four_at_once_beside_writers_leave_nothing(own_store):
    words = [f"zebra{letter}word" for letter in "abcd"]
    done = threading.Event()

    def write(writer):
        for turn in range(10**6):
            history = [user(" ".join(words)), *step("Bash", {"command": words[0]}, filler(turn, 300)), *WORK[:6]]
            Session(f"w{writer}-{turn % 3}").compact(history, budget_tokens=2_500)
            if done.is_set():
                return

    Session("first").compact([user(" ".join(words))])
    with ThreadPoolExecutor(6) as pool:
        writers = [pool.submit(write, writer) for writer in range(2)]
        try:
            list(pool.map(Session().forget_text, words))
        finally:
            done.set()
        for writer in writers:
            writer.result()
    assert b"zebra" not in stored_bytes(own_store)


def test_a_compaction_that_was_planned_before_the_erasure_is_planned_again(work, own_store, monkeypatch):
    from pageout.operations import compact

    def erase_after_planning(given, make_plan=compact.make_plan):
        plan = make_plan(given)
        monkeypatch.setattr(compact, "make_plan", make_plan)
        Session().forget_text("heron merger")
        return plan

    monkeypatch.setattr(compact, "make_plan", erase_after_planning)
    result = work.compact([user("Plan the heron merger."), *WORK], budget_tokens=3_000)
    assert "Plan the [forgotten]." in checkpoint_of(result.messages)
    assert b"heron" not in stored_bytes(own_store)
