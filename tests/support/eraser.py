"""Kills `forget` and `gc` at random moments, and checks what each kill and each second run leaves."""

import os
import random
import shutil
import signal
import sys
import time
from pathlib import Path

from pageout import Session
from pageout.archive.records import Pin
from support.histories import busywork, stored_bytes, user

WORD = "quagga"
PICTURE = "cXVhZ2dh" * 600
OLD_SECONDS = 40 * 86_400
ERASURES = {
    "session": (lambda home: Session("victim", home=home).forget(), [WORD, PICTURE]),
    "text": (lambda home: Session(home=home).forget_text(WORD), [WORD]),
    "gc": (lambda home: Session(home=home).collect_garbage(days=30), [WORD, PICTURE]),
}


def picture(data):
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


def fill(home):
    """Gives the history of each session."""
    shared = picture("c2hhcmVk" * 600)
    histories = {
        "victim": [user([{"type": "text", "text": f"Find the {WORD}."}, picture(PICTURE), shared])],
        "bystander": [user([{"type": "text", "text": "Find the heron."}, shared])],
    }
    for name, history in histories.items():
        history += busywork(3, lines=5)
        session = Session(name, home=home)
        session.compact(history)
        session.handoff(4_000)
        session.index_words()
    victim = Session("victim", home=home)
    victim.checkpoint_write([f"Saw a {WORD}"], "Go")
    victim.store.put_value("request", "victim", WORD.encode())
    victim.store.close()
    long_ago = time.time() - OLD_SECONDS
    os.utime(next(home.glob("transcripts/victim-*.jsonl")), (long_ago, long_ago))
    return histories


def run_in_child(erase, home, kill_after):
    """Gives whether it was killed before it had finished."""
    child = os.fork()
    if not child:
        try:
            erase(home)
        except BaseException:
            sys.excepthook(*sys.exc_info())
            os._exit(1)
        os._exit(0)
    time.sleep(kill_after)
    os.kill(child, signal.SIGKILL)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return bool(code)


def check_after_kill(home, histories):
    """Gives whether the victim is still whole. On a copy, so that looking mends nothing for the second run."""
    copy = shutil.copytree(home, home.with_name("copy"))
    victim = Session("victim", home=copy)
    is_whole = victim.export() == histories["victim"]
    if is_whole:
        assert WORD in victim.checkpoint_read("cp-1") and WORD in victim.checkpoint_read("cp-2")
    else:
        assert WORD not in str(victim.export())
    victim.store.close()
    shutil.rmtree(copy)
    return is_whole


def kill_erasures(folder, kills):
    """Prints, for each kill, the kind of erasure and whether the victim was still whole."""
    template, home = folder / "template", folder / "home"
    histories = fill(template)
    chance = random.Random(0)
    for kind, (erase, traces) in ERASURES.items():
        shutil.copytree(template, home)
        if kind != "gc":
            Session(home=home).change_pins([Pin(f"Mind the {WORD}.", session="victim")])
        prepared = home.rename(folder / kind)
        erase(shutil.copytree(prepared, folder / f"{kind}, to load the code"))
        Session(home=home).store.close()
        seconds = 0.05
        left = kills[kind]
        while left:
            shutil.copytree(prepared, home)
            if run_in_child(erase, home, kill_after=chance.uniform(0, seconds)):
                left -= 1
                # The range grows until some runs finish, so that kills fall on every part on any machine.
                seconds *= 1.05
                print(kind, check_after_kill(home, histories))
            else:
                seconds *= 0.75
            erase(home)
            assert not any(trace.encode() in stored_bytes(home) for trace in traces)
            bystander = Session("bystander", home=home)
            assert bystander.export() == histories["bystander"]
            bystander.store.close()
            shutil.rmtree(home)


if __name__ == "__main__":
    kill_erasures(Path(sys.argv[1]), dict(zip(ERASURES, map(int, sys.argv[2:]), strict=True)))
