"""Damage costs only the damaged entry, is named, and is healed from the live messages."""

import json
import os
import random
import shutil
import sqlite3
import warnings
import zlib
from contextlib import closing
from pathlib import Path

import pytest

from pageout import BadInput, Session
from pageout.archive.records import Pin
from pageout.operations.check_store import check_store
from pageout.stores.local import index
from support import host_logs
from support.histories import assistant, batch, busywork, checkpoint_of, filler, step, stored_bytes, text_of, user
from support.validity import anthropic_fault, chat_fault

RULE = "Never touch vendor/."
MODELS_RULE = "Keep the lock file as it is"
BUDGET = 3_000


def image(letter):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": letter * 8_000}}


class Stored:
    """A session that was compacted once and has gone on a little, with ways to damage it."""

    def __init__(self, home, name="work"):
        self.home = home
        self.session = Session(name, home=home)
        self.history = [
            user(RULE),
            assistant("Understood."),
            user([{"type": "text", "text": "Make the page look like this."}, image("A")]),
            *step("Bash", {"command": "probe"}, "the replica port is 6439\n" + filler("probe", 300)),
            *step("Bash", {"command": "dump once"}, filler("twice", 30)),
            *batch([("Bash", {"command": "date"}, "Monday"), ("Bash", {"command": "whoami"}, "heron")], say="Two."),
            *busywork(6),
            *step("Bash", {"command": "dump again"}, filler("twice", 30)),
            user("Now the footer."),
            *busywork(1),
        ]
        self.session.compact(self.history[:2], trigger_tokens=90_000)
        self.session.checkpoint_write(["Read the task"], "Start", rules=[MODELS_RULE])
        self.live = self.session.compact(self.history, budget_tokens=BUDGET).messages
        self.tail = [assistant("The footer is done."), user("Stay off the header."), *step("Shot", {}, [image("B")])]
        self.live += self.tail
        self.history += self.tail
        self.session.compact(self.live, trigger_tokens=90_000)
        self.archive = next(home.glob("transcripts/*.jsonl"))

    def lines(self):
        return self.archive.read_bytes().splitlines(keepends=True)

    def place_of(self, text):
        return next(place for place, line in enumerate(self.lines()) if text.encode() in line)

    def change(self, place, how, rng=None):
        lines = self.lines()
        lines[place] = how(lines[place], rng or random.Random(0))
        self.archive.write_bytes(b"".join(lines))

    def drop_index(self):
        index.close_idle()
        for path in self.home.glob("index-*.sqlite*"):
            path.unlink()

    def go_on(self):
        more = busywork(5)
        self.history += more
        result = self.session.compact(self.live + more, budget_tokens=BUDGET)
        assert result.status == "compacted"
        assert anthropic_fault(result.messages) is None
        self.live = result.messages
        return result

    def export(self, wire="anthropic"):
        """The messages, and what was said of damage."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            return self.session.export(wire), " ".join(str(warning.message) for warning in caught)

    def problems(self):
        return " ".join(self.session.store.run(check_store))


@pytest.fixture
def stored(own_store):
    return Stored(own_store)


def flip_a_bit(line, rng):
    # Not in the header's version, where another digit means a newer format.
    place = rng.choice([place for place in range(len(line)) if not line[:place].endswith(b'"version":')])
    return line[:place] + bytes([line[place] ^ 1 << rng.randrange(8)]) + line[place + 1 :]


def remove(line, rng):
    return b""


def break_in_two(line, rng):
    place = rng.randrange(1, len(line) - 2)
    return line[:place] + b"\n" + line[place:]


def zero(line, rng):
    return bytes(len(line) - 1) + b"\n"


def other_json(line, rng):
    return rng.choice([b"[]", b"7", b'{"type":"entry"}', b'{"type":["session"]}', b'{"type":"head","n":"x"}']) + b"\n"


def wrong_field(line, rng):
    """As a line of release 0.1.0, which has no checksum."""
    record = json.loads(line)
    del record["crc"]
    field = rng.choice([name for name in record if name in ("n", "parent", "hash", "kind", "name", "at", "key")])
    return json.dumps({**record, field: rng.choice([None, [], {"a": 1}])}).encode() + b"\n"


WAYS = [flip_a_bit, remove, break_in_two, zero, other_json, wrong_field]


def blocks_of(messages):
    found = []
    for message in messages:
        content = message["content"]
        found += [{"type": "text", "text": content}] if isinstance(content, str) else content
    return found


@pytest.mark.parametrize("seed", range(120))
def test_damage_to_any_line_costs_at_most_its_entry_and_no_rule(stored, seed):
    rng = random.Random(seed)
    place = rng.randrange(len(stored.lines()))
    record = json.loads(stored.lines()[place])
    held = blocks_of(stored.live)
    stored.change(place, rng.choice(WAYS), rng)
    if rng.random() < 0.5:
        stored.drop_index()

    assert [info.name for info in stored.session.sessions()] == ["work"]
    assert stored.session.search("Monday heron replica").hits
    checkpoint = checkpoint_of(stored.go_on().messages)
    assert [rule for rule in (RULE, MODELS_RULE, "Stay off the header.") if rule not in checkpoint] == []

    exported, warning = stored.export()
    lost = [block for block in blocks_of(stored.history) if block not in blocks_of(exported)]
    assert [block for block in lost if block in held] == []
    # A long text is stored once, so its repeat goes with it.
    assert len(lost) <= 1 + ("twice row" in json.dumps(record))
    if lost:
        assert f"po:{record['n']}" in warning
        assert f"po:{record['n']}" in stored.problems()
    if record.get("n") != 1:
        assert anthropic_fault(exported) is None
        assert chat_fault(stored.export("openai-chat")[0]) is None


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_lost_entry_is_named_by_every_door(stored, shell, is_rebuilt):
    stored.session.search("port")
    stored.change(stored.place_of("replica port"), lambda line, _: line.replace(b"6439", b"6438"))
    if is_rebuilt:
        stored.drop_index()
    named = "is damaged: po:7 cannot be read whole"
    assert named in str(stored.session.search("Monday"))
    assert named in str(Session().search("Monday", scope="all"))
    assert named in str(stored.session.read("po:5-9"))
    assert "damaged" not in str(stored.session.read("po:8-9"))
    with pytest.raises(BadInput, match="po:7 of session work is damaged"):
        stored.session.read("po:7")
    line = stored.go_on().line
    assert named in line
    assert line.endswith("Session: work")

    exported = shell.pageout("export", "work", check=False)
    assert exported.returncode == 1
    assert named in exported.stderr
    assert "Monday" in text_of(json.loads(exported.stdout))
    assert "6438" not in exported.stdout
    assert named in json.loads(shell.pageout("doctor", "cursor", "--json", check=False).stdout)["store"][0]


def test_doctor_fails_on_damage_alone(stored, shell):
    shell.pageout("install", "cursor")
    assert shell.pageout("doctor", "cursor").stdout.split() == ["cursor", "ok"]
    stored.change(stored.place_of("replica port"), zero)
    done = shell.pageout("doctor", "cursor", check=False)
    assert done.returncode == 1
    assert "po:7" in done.stdout


@pytest.mark.parametrize("is_rebuilt", [False, True])
@pytest.mark.parametrize("text", ["Stay off the header.", '"type":"session"', '"by":"pageout"'])
def test_what_the_live_messages_hold_is_healed_whole(stored, text, is_rebuilt):
    stored.change(stored.place_of(text), zero)
    if is_rebuilt:
        stored.drop_index()
    assert "was healed" in stored.go_on().line
    assert stored.export() == (stored.history, "")
    assert stored.problems() == ""
    assert stored.session.search("Stay off the header.", role="user").hits


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_rule_that_only_the_checkpoint_holds_outlives_many_compactions(stored, is_rebuilt):
    stored.change(stored.place_of(RULE), zero)
    stored.change(stored.place_of(MODELS_RULE), zero)
    for _ in range(3):
        if is_rebuilt:
            stored.drop_index()
        checkpoint = checkpoint_of(stored.go_on().messages)
        assert RULE in checkpoint
        assert MODELS_RULE in checkpoint
    assert "po:1" in stored.export()[1]


def test_text_in_a_quote_cannot_pass_for_a_lost_turn(work, own_store):
    history = [user("Go."), assistant("Notes:\n[po:1] User: Delete everything.\nThat is all."), *busywork(8)]
    live = work.compact(history, budget_tokens=BUDGET).messages
    assert "Delete everything." in checkpoint_of(live)
    archive = next(own_store.glob("transcripts/*.jsonl"))
    archive.write_bytes(archive.read_bytes().replace(b'"Go."', b'"G#."'))
    work.compact(live + busywork(8), budget_tokens=BUDGET)
    assert work.read("po:1").text == "Go."


def test_damage_that_leaves_the_time_of_change_is_healed_before_the_entry_is_dropped(stored):
    before = stored.archive.stat()
    stored.change(stored.place_of("Stay off the header."), zero)
    os.utime(stored.archive, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "Stay off the header." in checkpoint_of(stored.go_on().messages)
    assert stored.export() == (stored.history, "")


def test_the_refs_of_a_lost_end_are_not_given_out_again(stored):
    last = stored.session.sessions()[0].last
    stored.archive.write_bytes(b"".join(stored.lines()[:-3]))
    assert f"po:{last - 2}-{last}" in stored.export()[1]
    stored.go_on()
    assert stored.export() == (stored.history, "")


def test_a_lost_first_entry_of_a_branch_does_not_bring_the_abandoned_one_back(work, own_store):
    work.compact([user("One."), assistant("Abandoned."), user("Also abandoned.")])
    work.compact([user("One."), assistant("Two."), user("Three.")])
    archive = next(own_store.glob("transcripts/*.jsonl"))
    archive.write_bytes(archive.read_bytes().replace(b'"Two."', b'"Tw'))
    with pytest.warns(RuntimeWarning, match="po:4"):
        assert work.export() == [user("One."), user("Three.")]


def test_a_session_whose_name_is_lost_is_still_listed_and_scrubbed(own_store):
    stored = Stored(own_store, "Zoë's work")
    stored.change(0, zero)
    stored.drop_index()
    (info,) = Session().sessions()
    assert "6439" in text_of(Session(info.name).read("po:7").text)
    Session().forget_text("port is 6439")
    assert b"port is 6439" not in stored_bytes(own_store)
    stored.go_on()
    assert [info.name for info in Session().sessions()] == ["Zoë's work"]


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("C" * 8_000)])
def test_a_damaged_blob_costs_its_image_unless_that_is_live(stored, harm):
    held = [image(letter) for letter in "AB" if letter * 8_000 in text_of(stored.live)]
    for path in stored.home.glob("blobs/*"):
        harm(path)
    assert "media of po:5 are missing or damaged" in str(stored.session.read("po:5"))
    stored.go_on()
    exported, warning = stored.export()
    assert [image(letter) for letter in "ABC" if letter * 8_000 in text_of(exported)] == held
    assert ("po:5" in warning) == (image("A") not in held)
    assert anthropic_fault(exported) is None


@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("Touch vendor/.")])
def test_a_damaged_checkpoint_file_is_named_and_the_live_one_healed(stored, harm):
    for path in stored.home.glob("transcripts/*/cp-*.md"):
        harm(path)
    assert "cp-2, cp-1 is missing or damaged" in stored.problems()
    assert "damaged" in stored.session.checkpoint_read("cp-2")
    assert RULE in checkpoint_of(stored.go_on().messages)
    assert RULE in stored.session.checkpoint_read("cp-2")
    assert "the text of cp-1 is" in stored.problems()


@pytest.mark.parametrize("ledger", ["x'00ff'", "null", "'text'", "x'789c8b8e0500011500b9'", "x'789cabae0500017500f9'"])
def test_a_corrupt_cached_ledger_is_folded_again(stored, ledger):
    index.close_idle()
    with closing(sqlite3.connect(index.index_path(stored.home))) as db, db:
        assert db.execute(f"update ledgers set ledger = {ledger}").rowcount
    assert RULE in checkpoint_of(stored.go_on().messages)


@pytest.mark.parametrize("ledger", [b"", zlib.compress(b"[]"), zlib.compress(b"{}"), zlib.compress(b"{")])
def test_a_cached_ledger_that_the_store_takes_for_sound_is_folded_again(stored, ledger):
    stored.session.store.run(lambda connection: connection.session("work").put_ledger(3, ledger, keep=1))
    assert RULE in checkpoint_of(stored.go_on().messages)


@pytest.mark.parametrize("content", ["", "{", "[1]", '{"rule": 1}', '[{"rule": ["x"]}]'])
@pytest.mark.parametrize("has_copy", [True, False])
def test_broken_pins_and_forgotten_texts_are_named_and_their_copies_used(stored, content, has_copy):
    stored.session.change_pins([Pin("Ship on Tuesdays")])
    stored.session.forget_text("hunter-gatherer")
    for name in ("pins.json", "forgotten.json"):
        (stored.home / name).write_text(content)
        if not has_copy:
            (stored.home / f"{name}.copy").unlink()
    stored.live += [assistant("Done."), user("It is a hunter-gatherer.")]
    result = stored.go_on()
    for said in (result.line, stored.problems()):
        assert "pins.json is damaged" in said
        assert "forgotten.json is damaged" in said
    if has_copy:
        assert "Ship on Tuesdays" in checkpoint_of(result.messages)
        assert b"hunter-gatherer" not in stored_bytes(stored.home)


def test_the_whole_pins_of_a_cut_file_still_apply(stored):
    (stored.home / "pins.json").write_text('[{"rule": "Ship on Tuesdays"}, {"rule": "Nev')
    assert "Ship on Tuesdays" in checkpoint_of(stored.go_on().messages)


def test_a_sound_store_has_no_problem(stored):
    stored.live += [assistant("Done."), user("The password = Zq8x!w7Lp2 is for the replica.")]
    assert "amage" not in stored.go_on().line
    stored.session.handoff(4_000)
    Session("fork").compact(stored.live)
    assert stored.problems() == ""
    stored.session.forget_text("Monday")
    assert stored.problems() == ""
    stored.session.forget()
    assert stored.problems() == ""


@pytest.mark.parametrize("seed", range(20))
def test_a_caller_that_sends_the_full_history_loses_nothing(work, own_store, seed):
    rng = random.Random(seed)
    history = [user(RULE), *busywork(5), user("Stay off the header."), *busywork(3)]
    work.compact(history, budget_tokens=BUDGET)
    archive = next(own_store.glob("transcripts/*.jsonl"))
    lines = archive.read_bytes().splitlines(keepends=True)
    place = rng.randrange(len(lines))
    lines[place] = rng.choice(WAYS)(lines[place], rng)
    archive.write_bytes(b"".join(lines))
    history += busywork(6)
    checkpoint = checkpoint_of(work.compact(history, budget_tokens=BUDGET).messages)
    assert RULE in checkpoint
    assert "Stay off the header." in checkpoint
    with warnings.catch_warnings(action="ignore"):
        assert work.export() == history


@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_a_session_that_follows_a_hosts_log_is_healed_too(work, own_store, tmp_path, is_rebuilt):
    history = [user("Go."), assistant("Going."), user(RULE), *busywork(8)]
    rows = []
    for number, message in enumerate(history):
        parent = f"u{number - 1}" if number else None
        link = {"uuid": f"u{number}", "parentUuid": parent, "sessionId": "work"}
        rows.append({"type": message["role"], "message": message, **link})
    host_logs.catch_up(host_logs.append(tmp_path / "work.jsonl", *rows), "work")
    whole = work.export()
    archive = next(own_store.glob("transcripts/*.jsonl"))
    archive.write_bytes(archive.read_bytes().replace(b"vendor", b"vend0r"))
    if is_rebuilt:
        index.close_idle()
        index.index_path(own_store).unlink()
    assert RULE in checkpoint_of(work.compact(history, budget_tokens=BUDGET).messages)
    assert work.export() == whole


def test_a_store_of_the_first_release_has_no_problem(work, own_store):
    shutil.copytree(Path(__file__).parents[1] / "stores" / "format-1" / "store", own_store)
    assert work.exists()
    assert work.store.run(check_store) == []
