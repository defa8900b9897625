"""A bare MCP client for a real `pageout serve`. It shares no code with the SDK that the server is built on."""

import json
import os
import subprocess
import sys
from pathlib import Path

SERVE = [sys.executable, "-m", "pageout", "serve"]


class ToolFailed(Exception):
    pass


class Server:
    def __init__(self, store, command=SERVE, cwd=None, env=None, client="test", **popen):
        home = Path(store).parent
        env = {"PATH": os.defpath, "HOME": str(home), "PAGEOUT_HOME": str(store), **(env or {})}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, env=env, cwd=cwd or home, **pipes, **popen)
        self.last_id = 0
        self.notifications = []
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": client, "version": "1"}}
        self.greeting = self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def start(self, method, params):
        self.last_id += 1
        self.send({"id": self.last_id, "method": method, "params": params})
        return self.last_id

    def receive(self):
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise EOFError("the server exited")
        return json.loads(line)

    def wait(self, request_id):
        while (reply := self.receive()).get("id") != request_id:
            self.notifications.append(reply)
        if "error" in reply:
            raise ToolFailed(reply["error"]["message"])
        return reply["result"]

    def request(self, method, params=None):
        return self.wait(self.start(method, params or {}))

    def call(self, tool, /, **arguments):
        result = self.request("tools/call", {"name": tool, "arguments": arguments})
        if result.get("isError"):
            raise ToolFailed(result["content"][0]["text"])
        return result

    def text(self, tool, /, **arguments):
        return self.call(tool, **arguments)["content"][0]["text"]

    def compact(self, messages, **arguments):
        return self.call("compact", messages=messages, **arguments)["structuredContent"]
