"""Python's garbage collector, in the processes that are Pageout's own."""

import atexit
import gc

_OBJECTS_PER_COLLECTION = 100_000


def collect_rarely() -> None:
    """A history is many small objects with no cycles, which the default would search through again and again."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Python would search through every object at exit, to free memory that is about to go anyway.
    atexit.register(gc.freeze)
