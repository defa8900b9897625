"""Fifty agents on three servers, while one server is killed and the database crashes twice."""

import asyncio
import json
import os
import random
import signal
from collections import Counter
from contextlib import AsyncExitStack, ExitStack

import httpx2
import pytest
from mcp.client.streamable_http import streamable_http_client

from mcp import Client, MCPError
from support.histories import filler, step, user
from support.postgres import Postgres
from support.service import Service

pytestmark = [pytest.mark.slow, pytest.mark.host]

SERVERS, TENANTS, AGENTS, TURNS = 3, 5, 50, 12
SIZES = {"trigger_tokens": 3_000, "budget_tokens": 2_000}
# Only a call that hangs takes this long.
CALL_SECONDS = 60
MOST_ATTEMPTS = 100
RETRY_SECONDS = 0.3
SHARE_OF_REPLIES_LOST = 0.1
STORE_IS_DOWN = "store cannot be used just now. Nothing was dropped. Try again"
NO_SERVER = "no server"


class Failed(Exception):
    pass


def first_leaf(error):
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def call_tool(http, url, mode, tool, arguments):
    """Raises `Failed` for the two failures that an outage may cause. Any other ends the test."""
    try:
        async with asyncio.timeout(CALL_SECONDS), Client(streamable_http_client(url, http_client=http), mode=mode) as c:
            result = await c.call_tool(tool, arguments)
    except Exception as group:
        # The SDK's clean-up may fail, and so hide that another agent has ended the test.
        if asyncio.current_task().cancelling():
            raise asyncio.CancelledError from None
        error = first_leaf(group)
        # The SDK says this if the server goes in the middle of the handshake.
        is_closed = isinstance(error, MCPError) and str(error) == "Connection closed"
        if is_closed or isinstance(error, httpx2.NetworkError | httpx2.RemoteProtocolError):
            raise Failed(NO_SERVER) from error
        if isinstance(error, MCPError) and STORE_IS_DOWN in str(error):
            raise Failed(STORE_IS_DOWN) from error
        raise
    if result.is_error:
        assert STORE_IS_DOWN in result.content[0].text
        assert result.structured_content is None
        raise Failed(STORE_IS_DOWN)
    return result


class Fleet:
    """What the agents share."""

    def __init__(self, services):
        self.services = services
        self.killed = None
        self.turns_done = 0
        self.last_turn = 0
        """No agent goes past it, so that none is finished before an outage."""
        self.is_down = False
        self.may_retry = asyncio.Event()
        self.may_retry.set()
        self.held = set()
        """The agents that wait for `may_retry`."""
        self.failures = Counter()
        self.served = Counter()


class Agent:
    def __init__(self, number, fleet, http):
        self.tenant, self.name = f"tenant-{number % TENANTS}", f"session-{number // TENANTS}"
        self.word = f"agent{number}"
        self.fleet, self.http, self.chance = fleet, http, random.Random(number)
        self.mode = self.chance.choice(["legacy", "auto"])
        self.sent = [user(f"You are {self.word}.")]
        self.acknowledged, self.notes, self.checkpoints = [], [], {}
        self.compactions = 0

    async def run(self):
        context = list(self.sent)
        for turn in range(TURNS):
            await until(lambda turn=turn: turn <= self.fleet.last_turn)
            label = f"{self.word}turn{turn}"
            added = step("Bash", {"command": f"dump {label}"}, filler(label, 40), say=f"Next is {label}.")
            self.sent += added
            context = await self.compact(context + added, label)
            if self.chance.random() < 0.25:
                await self.write_checkpoint(label)
            self.fleet.turns_done += 1
        found = await self.call("transcript_search", query=f"{self.word}turn0")
        assert f"{self.word}turn0 row" in found.content[0].text

    async def compact(self, messages, label):
        notes = {}
        if self.chance.random() < 0.15:
            notes = {"notes": f"Noted at {label}."}
        result = (await self.call("compact", messages=messages, **SIZES, **notes)).structured_content
        self.acknowledged = list(self.sent)
        self.notes += notes.values()
        self.compactions += result["status"] == "compacted"
        assert result["status"] == "compacted" or result["messages"] == messages
        assert result["tokens_after"] <= SIZES["trigger_tokens"]
        return result["messages"]

    async def write_checkpoint(self, label):
        note = f"Finished {label}."
        reply = await self.call("checkpoint_write", completed=[note], next_action="Go on.")
        self.notes.append(note)
        self.checkpoints[reply.content[0].text.split()[1]] = note

    async def call(self, tool, **arguments):
        """Send the same call to any server until one answers."""
        fleet = self.fleet
        for _ in range(MOST_ATTEMPTS):
            service, was_down = self.chance.choice(fleet.services), fleet.is_down
            try:
                result = await call_tool(self.http, service.url, self.mode, tool, arguments | {"session": self.name})
            except Failed as failure:
                await self.back_off(service, str(failure), was_down)
                continue
            assert not (was_down and fleet.is_down), "a call succeeded without a database"
            fleet.served[service] += 1
            if self.chance.random() > SHARE_OF_REPLIES_LOST:
                return result
        raise AssertionError(f"{tool} still fails")

    async def back_off(self, service, cause, was_down):
        fleet = self.fleet
        fleet.failures[cause] += 1
        if cause == NO_SERVER:
            assert service is fleet.killed
            return
        if was_down:
            fleet.held.add(self)
            await fleet.may_retry.wait()
        await asyncio.sleep(RETRY_SECONDS)

    def check_acknowledged(self):
        """All that was acknowledged is stored, and nothing twice. Gives the export."""
        session = self.fleet.services[0].session(self.tenant, self.name)
        exported = session.export()
        assert exported[: len(self.acknowledged)] == self.acknowledged
        assert exported == self.sent[: len(exported)]
        # Records, since an export shows neither notes nor other branches.
        records = session.store.run(lambda connection: list(connection.session(self.name).records()))
        blocks = [json.dumps(record["block"]) for record in records if record["type"] == "entry"]
        assert len(set(blocks)) == len(blocks)
        for note in self.notes:
            assert sum(note in block for block in blocks) == 1
        for checkpoint, note in self.checkpoints.items():
            assert note in session.checkpoint_read(checkpoint)
        return exported


async def until(condition):
    while not condition():
        await asyncio.sleep(0.02)


async def crash_database(fleet, postgres):
    """It stays down until every agent has been refused."""
    fleet.held.clear()
    await asyncio.to_thread(postgres.stop, "immediate")
    fleet.is_down = True
    fleet.last_turn += 1
    await until(lambda: len(fleet.held) == AGENTS)
    fleet.is_down = False
    await asyncio.to_thread(postgres.start)


def pause_background_writes(postgres):
    """Only a commit that waits for the disk now reaches it. Else a crash would seldom catch one that does not."""
    [(pid,)] = postgres.as_superuser("select pid from pg_stat_activity where backend_type = 'walwriter'")
    os.kill(pid, signal.SIGSTOP)


async def cause_outages(fleet, agents, postgres):
    pause_background_writes(postgres)
    fleet.last_turn = 6
    await until(lambda: fleet.turns_done >= 3 * AGENTS)
    fleet.killed = fleet.services[-1]
    fleet.killed.process.kill()
    await until(lambda: fleet.turns_done >= 5 * AGENTS)
    # A retry sends the whole context again, and would hide a loss. So the first time, the store is checked before any.
    fleet.may_retry.clear()
    await crash_database(fleet, postgres)
    for agent in agents:
        agent.check_acknowledged()
    fleet.last_turn = TURNS - 2
    fleet.may_retry.set()
    await until(lambda: fleet.turns_done >= 8 * AGENTS)
    await crash_database(fleet, postgres)


async def work_through_outages(services, postgres):
    fleet = Fleet(services)
    async with AsyncExitStack() as stack:
        https = []
        for number in range(TENANTS):
            headers = {"Authorization": f"Bearer {services[0].token(f'tenant-{number}')}"}
            http = httpx2.AsyncClient(headers=headers, timeout=None, trust_env=False)
            https.append(await stack.enter_async_context(http))
        agents = [Agent(number, fleet, https[number % TENANTS]) for number in range(AGENTS)]
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(cause_outages(fleet, agents, postgres))
            for agent in agents:
                tasks.create_task(agent.run())
    return fleet, agents


def test_nothing_acknowledged_is_lost_or_doubled(tmp_path):
    with Postgres() as postgres, ExitStack() as stack:
        postgres_url = postgres.new_database()
        services = []
        for number in range(SERVERS):
            service = Service(tmp_path / f"server{number}", {"PAGEOUT_STORE": postgres_url}, options=["--drain", "0"])
            services.append(stack.enter_context(service))
        fleet, agents = asyncio.run(work_through_outages(services, postgres))

        for agent in agents:
            assert agent.check_acknowledged() == agent.sent
            assert agent.compactions > 0
        assert sum(len(agent.notes) for agent in agents) > AGENTS
        assert all(fleet.served[service] > 0 for service in services)
        assert fleet.failures[NO_SERVER] > 0
        assert fleet.failures[STORE_IS_DOWN] >= 2 * AGENTS
        for survivor in services[:-1]:
            assert {line.get("outcome") for line in survivor.stop()} == {None, "ok", "unavailable"}
