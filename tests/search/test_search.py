import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pageout import BadInput, Session
from pageout.stores.local import scan
from support.histories import assistant, busywork, filler, step, user

ODD = 'a-b at src/x.py:12 in C++ says "hi" AND (NEAR) 上下文压缩 100% \\path\\to\ttab naïve prefix_fooBarBaz*'


@pytest.fixture
def odd(work):
    work.compact(
        [
            user("Go."),
            *step("Bash", {"command": "show"}, f"{filler('a', 200)}\n{ODD}\n{filler('b', 200)}"),
            *busywork(3),
        ]
    )
    return work


def refs(results):
    return [hit.ref for hit in results.hits]


@pytest.mark.parametrize(
    "query",
    [
        "a-b",
        "src/x.py:12",
        "C++",
        '"',
        "AND",
        "(NEAR)",
        "下文",
        "100%",
        "\\path",
        "ooBarB",
        "*",
        "naive",
        '"in C++ says"',
    ],
)
def test_any_query_is_text_and_the_excerpt_centres_on_it(odd, query):
    hit = odd.search(query).hits[0]
    assert hit.ref == "po:3"
    assert query.strip('"').replace("naive", "naïve") in hit.excerpt
    assert len(hit.excerpt) < 400


@settings(max_examples=150)
@given(start=st.integers(0, len(ODD) - 1), length=st.integers(1, 40), noise=st.text(max_size=20))
def test_any_stored_substring_is_found_and_no_query_crashes(odd, start, length, noise):
    if part := ODD[start : start + length].strip():
        assert "po:3" in refs(odd.search(part, limit=50))
    with contextlib.suppress(BadInput):
        assert "session work" in str(odd.search(noise))


def test_a_substring_of_a_calls_json_arguments_is_found(work):
    call = {
        "id": "c",
        "type": "function",
        "function": {"name": "run", "arguments": '{"cmd": "echo \\"xyz\\u4e0a\\u4e0b\\""}'},
    }
    work.compact([user("Go."), {"role": "assistant", "tool_calls": [call]}])
    assert refs(work.search('"xyz上')) == ["po:2"]


def test_none_is_true_and_bad_queries_are_named(odd):
    assert str(odd.search("walrus")) == "No match in session work."
    assert not odd.search("tool_use_id").hits
    for query, cause in ((" ", "empty"), ("x" * 2_001, "at most 2,000")):
        with pytest.raises(BadInput, match=cause):
            odd.search(query)


@pytest.mark.parametrize("name", ["resolveHTTPTarget", "resolve_http_target", "RESOLVE_HTTP_TARGET"])
def test_an_identifier_is_found_by_its_words(work, name):
    decoys = [m for n in range(30) for m in step("Bash", {"command": f"x{n}"}, f"target {n}: we resolve it over http")]
    work.compact(
        [user("Go."), *step("Bash", {"command": "grep"}, f"{filler('a')}\ncall {name}()\n{filler('b')}"), *decoys]
    )
    assert name in work.search("resolve http target").hits[0].excerpt


def test_a_question_finds_the_answer_that_shares_no_word_with_it(work):
    chatter = [m for n in range(40) for m in (assistant(f"Step {n} is done."), user(f"Good, on to {n + 1}."))]
    work.compact(
        [user("Hi."), *chatter, assistant("Which database did you buy for staging?"), user("Postgres 16."), *chatter]
    )
    assert "Postgres 16." in [hit.excerpt for hit in work.search("What staging database was bought?", limit=3).hits]


def test_repeats_collapse_and_a_hit_on_a_changed_file_says_so(work):
    reads = [m for _ in range(3) for m in step("Read", {"file_path": "/app/src/cart.py"}, "limit = 5")]
    work.compact(
        [user("Go."), *reads, *step("Edit", {"file_path": "src/cart.py", "old_string": "5", "new_string": "6"}, "ok")]
    )
    (hit,) = work.search("limit").hits
    assert str(hit) == "po:7 output of Read app/src/cart.py; file changed later, at po:8; also po:5 po:3: limit = 5"


def test_role_tool_limit_and_offset_narrow_the_hits(work):
    work.compact(
        [user("walrus one"), *step("Bash", {"command": "walrus two"}, "walrus three"), *step("Read", {}, "walrus four")]
    )
    assert refs(work.search("walrus", role="user")) == ["po:1"]
    assert refs(work.search("walrus", role="tool")) == ["po:5", "po:3"]
    assert refs(work.search("walrus", tool="bash")) == refs(work.search("alru", tool="Bash")) == ["po:3", "po:2"]
    first = work.search("walrus", limit=3)
    assert "offset=3" in str(first)
    assert refs(first) + refs(work.search("walrus", offset=3)) == ["po:1", "po:5", "po:3", "po:2"]


def test_wider_scopes_name_each_session_and_say_that_they_match_words(tmp_path):
    for name, folder in (("one", "a"), ("two", "a"), ("three", "b")):
        Session(name, project=tmp_path / folder).compact([user(f"walrus in {name}")])
    Session("two").checkpoint_write(["Fed the otter"], "Rest")
    one = Session("one")
    assert sorted(refs(one.search("walrus", scope="project"))) == ["po:1", "po:two:1"]
    assert len(one.search("walrus", scope="all").hits) == 3
    assert "matching words" in str(one.search("walrus", scope="all"))
    assert refs(one.search("otter", scope="project")) == ["po:two:2"]
    assert one.read("po:three:1").text == "walrus in three"


def test_pageout_never_finds_its_own_output(work):
    history = [user("The walrus is asleep.")]
    for _ in range(5):
        work.compact(history)
        history += step("mcp__pageout__transcript_search", {"query": "walrus"}, str(work.search("walrus")))
    assert refs(work.search("walrus")) == refs(work.search("alrus")) == ["po:1"]


def test_hundreds_of_repeats_hide_no_other_hit(work):
    repeats = [m for n in range(700) for m in step("mcp__ci__retry", {"n": n}, "flaky test retried")]
    work.compact([user("the flaky thing was in auth"), *repeats])
    assert sorted(refs(work.search("flaky"))) == ["po:1", "po:1401"]
    assert refs(work.search("flaky", tool="retry")) == ["po:1401"]
    assert str(work.search("flaky", offset=9)) == "No match in session work, with offset=9."


def test_a_reply_holds_ten_hits_by_default_and_fifty_at_most(work):
    work.compact([m for n in range(60) for m in (user(f"walrus {n}"), assistant("Noted."))])
    assert len(work.transcript_search("walrus").hits) == 10
    most = work.transcript_search("walrus", limit=60)
    assert (len(most.hits), most.next_offset) == (50, 50)


def test_exact_text_is_found_wherever_it_stands_in_a_long_archive(work, monkeypatch):
    monkeypatch.setattr(scan, "_STRETCH_BYTES", 7)
    work.compact([user(f"{'x' * length}(=>)") for length in range(1, 9)])
    assert sorted(hit.ref for hit in work.search("(=>)", limit=10).hits) == [f"po:{n}" for n in range(1, 9)]
