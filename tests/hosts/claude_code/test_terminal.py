"""Claude Code as people start it: in a terminal."""

import json
import os
import re
import select

import pytest

from support.claude_code import CHECKPOINT, last_result, line_of, pageout, work
from support.real_hosts import TIMEOUT
from support.scenario import RULE

pytestmark = pytest.mark.host

pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")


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


def skip_the_welcome(claude):
    path = claude.home / ".claude.json"
    answers = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [claude.env["ANTHROPIC_API_KEY"]]},
        "projects": {str(claude.project): {"hasTrustDialogAccepted": True}},
    }
    path.write_text(json.dumps(json.loads(path.read_bytes()) | answers))


def test_a_compaction_shows_one_line_and_not_the_checkpoint(claude):
    skip_the_welcome(claude)
    claude.env |= {"TERM": "xterm", "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false"}
    claude.api.aside = lambda request: None if request.body.get("tools") else "A title"
    claude.api.queue(*work("alpha"), pageout("compact"), pageout("transcript_search", query=line_of("alpha")), "Ω" * 9)
    terminal, device = pty.openpty()
    screen = Screen(terminal)
    command = [claude.command[0], RULE, "--permission-mode=default", "--allowedTools=Bash"]
    with claude.start(command, stdin=device, stdout=device, stderr=device) as process:
        os.close(device)
        try:
            screen.wait_for("Ω" * 9)
        finally:
            process.kill()
            os.close(terminal)
    assert CHECKPOINT in claude.api.turns[-2].text
    assert last_result(claude.api.turns[-1]).startswith("Hits in session")
    assert "pageout:Compacted" in screen.text
    assert "<pageout-" not in screen.text
