"""English words that say nothing about a topic."""

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be been before being both but by can could did do does
    doing done during each for from had has have having he her hers him his how i if in into is it its just many me
    more most much my of on or other our over s she should so some such t than that the their them then there these
    they this those to too up us very was we were what when where which while who whom whose why will with would you
    your""".split()  # noqa: SIM905
)
