"""Timing, bare MCP clients, and the table of results."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from http.client import HTTPConnection
from pathlib import Path
from statistics import median, quantiles
from tempfile import NamedTemporaryFile

PAGEOUT = [sys.executable, "-m", "pageout"]
FLOOR = [sys.executable, str(Path(__file__).with_name("floor_server.py"))]
HEADING = "| Operation | Measured | Target |\n|---|---|---|"

SERVICE = [*PAGEOUT, "serve", "--http", "127.0.0.1:0"]
PROTOCOLS = ("2026-07-28", "2025-11-25")


def environment(store: Path) -> dict[str, str]:
    return {"PATH": os.defpath, "HOME": str(store.parent), "PAGEOUT_HOME": str(store)}


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1_000


def typical(times: Iterable[float]) -> float:
    return median(times)


def percentile_95(times: Iterable[float]) -> float:
    return quantiles(times, n=20)[-1]


def peak_megabytes(pid: int, field: str = "VmHWM") -> float:
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(status[field].split()[0]) / 1_024


def run(store: Path, *command: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(
        command, input=stdin, env=environment(store), cwd=store.parent, capture_output=True, check=True
    ).stdout


def row(operation: str, figure: str, target: str = "", holds: bool | None = None) -> None:
    verdict = "" if holds is None else " (met)" if holds else " (MISSED)"
    print(f"| {operation} | {figure} | {target}{verdict} |", flush=True)


def ratio_row(operation: str, ours: float, floor: float, most: float) -> None:
    row(
        operation,
        f"{ours:,.1f} ms against {floor:,.1f}: {ours / floor:.2f}x",
        f"at most {most:g}x",
        ours <= most * floor,
    )


class Client:
    """Times from the first byte sent to the last byte received, so that the client's own JSON work is left out."""

    def __init__(self, store: Path, command: list[str] | None = None) -> None:
        started = time.perf_counter()
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(
            command or [*PAGEOUT, "serve"], env=environment(store), cwd=store.parent, **pipes
        )
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self.request("initialize", hello)
        self.process.stdin.write(b'{"jsonrpc":"2.0","method":"notifications/initialized"}\n')
        self.request("tools/list", {})
        self.start_ms = (time.perf_counter() - started) * 1_000

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def request(self, method: str, params: dict) -> float:
        line = json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode() + b"\n"
        started = time.perf_counter()
        reply = self.exchange(line)
        elapsed = (time.perf_counter() - started) * 1_000
        self.result = json.loads(reply)["result"]
        if self.result.get("isError"):
            raise RuntimeError(self.result["content"][0]["text"])
        return elapsed

    def exchange(self, line: bytes) -> bytes:
        self.process.stdin.write(line)
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def call(self, tool: str, /, **arguments: object) -> float:
        return self.request("tools/call", {"name": tool, "arguments": arguments})

    @property
    def messages(self) -> list[dict]:
        return self.result["structuredContent"]["messages"]

    def settle(self) -> None:
        """Wait for the work that the server does after replying, so that it is not charged to the other side."""
        time.sleep(0.3)
        while self._ticks() != (time.sleep(0.1) or self._ticks()):
            pass

    def _ticks(self) -> list[str]:
        return Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15]


class HttpServer:
    """A server on loopback that logs its URL. With a `database`, its store is on PostgreSQL."""

    def __init__(self, store: Path, database: str = "", command: list[str] = SERVICE) -> None:
        self._env = environment(store) | {"PAGEOUT_STORE": database}
        self._log = NamedTemporaryFile()  # noqa: SIM115
        self.process = subprocess.Popen(command, env=self._env, cwd=store.parent, stderr=self._log)
        self.address = self._wait_for_address()

    def _wait_for_address(self) -> str:
        while self.process.poll() is None:
            found = re.search(r"http://(127\.0\.0\.1:\d+)", Path(self._log.name).read_text())
            if found:
                return found[1]
            time.sleep(0.05)
        raise RuntimeError(Path(self._log.name).read_text())

    def __enter__(self) -> "HttpServer":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        self._log.close()

    def token(self, tenant: str) -> str:
        return subprocess.check_output([*PAGEOUT, "token", "create", tenant], env=self._env, text=True).strip()


class HttpClient(Client):
    """The same client, on one connection that it keeps open. The server is not its own, and outlives it."""

    def __init__(self, server: HttpServer, token: str = "none", protocol: str = PROTOCOLS[0]) -> None:
        self.process = server.process
        self._connection = HTTPConnection(server.address, timeout=120)
        self._protocol = protocol
        self._headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": protocol,
        }

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def request(self, method: str, params: dict) -> float:
        if self._protocol == PROTOCOLS[0]:
            self._headers |= {"Mcp-Method": method, "Mcp-Name": params["name"]}
            meta = {"protocolVersion": self._protocol, "clientCapabilities": {}}
            params = params | {"_meta": {f"io.modelcontextprotocol/{key}": value for key, value in meta.items()}}
        return super().request(method, params)

    def exchange(self, line: bytes) -> bytes:
        self._connection.request("POST", "/mcp", line, self._headers)
        response = self._connection.getresponse()
        body = response.read()
        if response.status != 200:
            raise RuntimeError(f"{response.status}: {body.decode()}")
        return body
