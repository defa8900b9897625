"""Claude Code as people start it: in a terminal."""

import json
import os
import re
import select
from contextlib import contextmanager

import pytest

from support.claude_code import CHECKPOINT, last_result, line_of, pageout, work
from support.real_hosts import TIMEOUT
from support.scenario import RULE

pytestmark = pytest.mark.host

pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")

ENTER, UP, CLEAR_LINE = "\r", "\x1b[A", "\x15"
QUIET_SECONDS = 1


class Screen:
    def __init__(self, terminal):
        self.terminal, self.raw = terminal, b""

    @property
    def text(self):
        """Without escape codes or spaces, for which the host moves the cursor."""
        return re.sub(r"\x1b\[[0-9;?<>]*[a-zA-Z]|\s", "", self.raw.decode(errors="replace"))

    def wait_for(self, text):
        while text.replace(" ", "") not in self.text:
            assert select.select([self.terminal], [], [], TIMEOUT)[0], f"no {text!r} in {self.text[-500:]}"
            self.raw += os.read(self.terminal, 65_536)

    def press(self, keys, until):
        self.raw = b""
        os.write(self.terminal, keys.encode())
        self.wait_for(until)

    def say(self, prompt, until):
        """Enter comes apart from the text, or the host would take it for part of a paste."""
        self.press(prompt, until=prompt)
        self.press(ENTER, until)

    def settle(self):
        """Read until the host stops drawing. A menu ignores keys that come just as it opens."""
        while select.select([self.terminal], [], [], QUIET_SECONDS)[0]:
            self.raw += os.read(self.terminal, 65_536)

    def rewind(self, rows_up, until):
        self.settle()
        self.say("/rewind", until="(current)")
        self.settle()
        self.press(UP * rows_up, until="")
        self.settle()
        self.press(ENTER, until="Never mind")
        self.settle()
        self.press(ENTER, until)
        self.settle()


def skip_the_welcome(claude):
    path = claude.home / ".claude.json"
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [claude.env["ANTHROPIC_API_KEY"]]},
        "projects": {str(claude.project): {"hasTrustDialogAccepted": True}},
    }
    path.write_text(json.dumps(json.loads(path.read_bytes()) | answers))


@contextmanager
def in_terminal(claude, prompt, *script, flags=()):
    skip_the_welcome(claude)
    claude.env |= {"TERM": "xterm", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    claude.api.aside = lambda request: None if request.body.get("tools") else "A title"
    claude.api.queue(*script)
    terminal, device = pty.openpty()
    command = [claude.command[0], prompt, "--permission-mode=default", "--allowedTools=Bash", *flags]
    with claude.start(command, stdin=device, stdout=device, stderr=device) as process:
        os.close(device)
        try:
            yield Screen(terminal)
        finally:
            process.kill()
            os.close(terminal)


def test_a_compaction_shows_one_line_and_not_the_checkpoint(claude):
    search = pageout("transcript_search", query=line_of("alpha"))
    with in_terminal(claude, RULE, *work("alpha"), pageout("compact"), search, "Ω" * 9) as screen:
        screen.wait_for("Ω" * 9)
        shown = screen.text
        screen.settle()
        screen.say("/compact", until="checkpoint cp-2")
        screen.settle()
        shown += screen.text
        screen.say("/pageout", until="Newest checkpoint")
    assert CHECKPOINT in claude.api.turns[-2].text
    assert last_result(claude.api.turns[-1]).startswith("Hits in session")
    assert "pageout:Compacted" in shown
    assert "<pageout-" not in shown
    assert "blocked" not in shown


def test_a_rewind_to_one_of_pageouts_rows_loses_nothing_unasked(claude):
    script = ["Ψ" * 9, *work("alpha", 4), pageout("compact"), "Ω" * 9, "Ж" * 9, "Д" * 9]
    with in_terminal(claude, RULE, *script) as screen:
        screen.wait_for("Ψ" * 9)
        screen.say("Aardvark", until="Ω" * 9)
        # From the bottom, the menu has what was put back, the checkpoint, and the two prompts.
        screen.rewind(1, until="not a prompt")
        screen.rewind(2, until="Keep the context")
        screen.press(ENTER, until="was kept")
        screen.settle()
        screen.say("Bison", until="Ж" * 9)
        kept = claude.api.turns[-1]
        screen.rewind(4, until="")
        screen.press(CLEAR_LINE, until="")
        screen.say("Ю" * 9, until="Д" * 9)
    assert CHECKPOINT in kept.text
    assert "<pageout-standing" in kept.text
    rewound = claude.api.turns[-1].text
    assert [text in rewound for text in (RULE, "Aardvark", "Bison", CHECKPOINT)] == [True, False, False, False]


def test_a_terminal_without_hooks_cannot_compact_another_window(claude):
    with claude.window() as window:
        session = window.say("Check the records.", pageout("compact"), *work("own", 4), "Noted.").session
        intrusion = pageout("compact", session=session, notes="Fed the bison")
        with in_terminal(
            claude, "Go.", intrusion, "Ω" * 9, flags=["--settings", '{"disableAllHooks": true}']
        ) as screen:
            screen.wait_for("Ω" * 9)
        assert "No context was freed" in last_result(claude.api.turns[-1])
        turn = window.say("Go on.", *work("more", 6), pageout("checkpoint_read"), "Done.")
    assert turn.notices == []
    assert "bison" not in turn.requests[-2].text + last_result(turn.last).partition("Other sessions")[0]
