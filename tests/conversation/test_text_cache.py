import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

from pageout.conversation.text_cache import TextCache


def test_a_value_is_found_by_an_equal_text_and_the_same_variant():
    cache = TextCache()
    cache.put("one two", 0)
    cache.put("one two", 7, variant="call")
    assert cache.get(" ".join(["one", "two"])) == 0
    assert cache.get("one two", "call") == 7
    assert cache.get("one two", "result") is None
    assert cache.get("two one") is None


def test_a_full_cache_drops_only_its_oldest_text():
    cache = TextCache(most_texts=2)
    for text in "abc":
        cache.put(text, text.upper())
    assert [cache.get(text) for text in "abc"] == [None, "B", "C"]


def test_a_text_does_not_stay_alive():
    class Text(str):
        """Unlike `str`, it can be referred to weakly."""

    cache = TextCache()
    text = Text("a long result")
    reference = weakref.ref(text)
    cache.put(text, 3)
    del text
    assert reference() is None
    assert cache.get("a long result") == 3


def test_threads_share_a_cache_that_is_always_full():
    cache = TextCache(most_texts=4)

    def use(first):
        for number in range(first, first + 10_000):
            cache.put(str(number), number)
            assert cache.get(str(number)) in (number, None)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(use, range(0, 40_000, 10_000)))
    finally:
        sys.setswitchinterval(interval)
