"""A host that sends no metadata: plain JSON-RPC lines to a real server process."""

import json
import subprocess
from contextlib import contextmanager
from itertools import count


class ChatClient:
    def __init__(self, process, name):
        self.process, self._ids = process, count()
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": name, "version": "1"})
        self.send({"method": "notifications/initialized"})

    def send(self, message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.process.stdin, flush=True)

    def ask(self, method, **params):
        number = next(self._ids)
        self.send({"id": number, "method": method, "params": params})
        for message in map(json.loads, self.process.stdout):
            assert message["jsonrpc"] == "2.0"
            if message.get("id") == number:
                return message["result"]
        raise AssertionError(f"the server ended without answering {method}")

    def call(self, tool, *, fails=False, **arguments):
        result = self.ask("tools/call", name=tool, arguments=arguments)
        assert bool(result.get("isError")) == fails, result
        return result["content"][0]["text"]


@contextmanager
def chat_client(sandbox, command, cwd, name="some-host"):
    """On leaving, the server must exit by itself at the end of its input, with nothing more on its output."""
    with sandbox.start(command, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield ChatClient(process, name)
            process.stdin.close()
            assert process.wait(60) == 0
            assert process.stdout.read() == ""
        finally:
            process.kill()
