import random

from pageout.conversation import tokens
from pageout.conversation.entry import Entry
from support.histories import SCRAPS, filler


def test_a_history_counted_in_batches_has_the_size_of_its_texts_counted_one_by_one():
    texts = [filler(f"batch{number}", lines=600) for number in range(40)]
    texts += ["", "ends in a space ", "holds <|endoftext|> as text", "a lone surrogate \ud800"]
    assert sum(map(len, texts)) > 1_000_000, "more than one batch"
    expected = sum(4 + len(tokens.encoding().encode_ordinary(text)) for text in texts)

    tally = tokens.Tally([Entry("user", "user", text) for text in texts])

    assert tally.exceeds(1_000)
    assert tally.exceeds(expected - 1)
    assert not tally.exceeds(expected)
    assert tally.size == expected


def test_the_common_start_ends_at_the_first_change():
    before = [Entry("user", "user", text) for text in ("hello world", "old", "same again")]
    after = [Entry("user", "user", text) for text in ("hello world", "new", "same again")]
    assert tokens.common_start(before, after) == 4 + 2


def test_joined_parts_count_as_the_whole_text_does():
    chance = random.Random(1)
    for _ in range(5_000):
        parts = ["".join(chance.choices(SCRAPS, k=3)) + chance.choice(["\n", ""]) for _ in range(4)]
        text = tokens.joined(parts)
        assert text == "".join(parts)
        assert tokens.count(text) == len(tokens.encoding().encode_ordinary(text)), parts
