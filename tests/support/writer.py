"""A process that writes to a store and prints each entry once it is acknowledged."""

import itertools
import os
import random
import signal
import sys
import time

from pageout import Session
from pageout.conversation import tokens


def turn(n):
    return {"role": ("user", "assistant")[n % 2], "content": f"turn {n} " + f"word{n} " * (n * 37 % 900)}


def write_until_killed(name, acknowledged):
    session = Session(name)
    history = session.export()
    for n in itertools.count(len(history)):
        history.append(turn(n))
        session.compact(history, trigger_tokens=10**9 if n % 3 else 1_500)
        os.write(acknowledged, b"%s %d\n" % (name.encode(), n))
        session.search(f"word{n}")


def kill_at_random_moments(kills):
    """Forked, so that each victim starts with the imports and the tokenizer that are loaded here."""
    import pageout.operations.compact
    import pageout.operations.search
    import pageout.stores.local.connection  # noqa: F401

    tokens.encoding()
    chance = random.Random(0)
    for kill in range(kills):
        if not (victim := os.fork()):
            try:
                write_until_killed(f"victim-{kill % 20}", sys.stdout.fileno())
            finally:
                sys.excepthook(*sys.exc_info())
                os._exit(1)
        time.sleep(chance.uniform(0, 0.06))
        os.kill(victim, signal.SIGKILL)
        assert os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]) == -signal.SIGKILL


def write_beside_others(writer, rounds):
    print("ready", flush=True)
    sys.stdin.readline()
    history = []
    for n in range(rounds):
        history.append(turn(n))
        Session(f"own-{writer}").compact(history, trigger_tokens=2_000)
        Session("same history").compact(history)
        Session("same notes").checkpoint_write([f"{writer} did {n}"], "Go on")
        print(n, flush=True)
        Session().search("turn", scope="all")


if __name__ == "__main__":
    kill_at_random_moments(int(sys.argv[2])) if sys.argv[1] == "kill" else write_beside_others(
        sys.argv[1], int(sys.argv[2])
    )
