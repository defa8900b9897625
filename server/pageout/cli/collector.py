"""Python's garbage collector, in the processes that are Pageout's own."""

import gc

_OBJECTS_PER_COLLECTION = 100_000


def collect_rarely() -> None:
    """A history is many small objects with no cycles, which the default would search through again and again."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
