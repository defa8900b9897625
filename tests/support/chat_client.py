"""A host that sends no metadata, and that checks how the server ends."""

from contextlib import contextmanager

from support.stdio import Server


@contextmanager
def chat_client(sandbox, command, cwd, name="some-host"):
    """On leaving, the server must exit by itself at the end of its input, having printed nothing but protocol."""
    with Server(sandbox.store, command, cwd, sandbox.env, name) as server:
        yield server
        server.process.stdin.close()
        server.process.stdin = None
        assert server.process.wait(60) == 0
        assert server.process.stdout.read() == b""
        assert all(message["jsonrpc"] == "2.0" for message in server.notifications)
