"""Time the service on a PostgreSQL of its own, and print a Markdown table. Needs Debian's package postgresql.

python benchmarks/service.py            everything
python benchmarks/service.py per_turn   some parts
"""

import compileall
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import inputs
import targets
from measuring import HEADING, PROTOCOLS, HttpClient, HttpServer, ratio_row, row, timed, typical

import pageout
from pageout import Session
from pageout.settings import Settings
from pageout.stores import open_tenants

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.postgres import Postgres

FLOOR = [sys.executable, str(Path(__file__).with_name("floor_service.py"))]
COMPACTED_TOKENS, BUDGET_TOKENS, COMPACTIONS = 100_000, 32_000, 9
FEW_TENANTS, MANY_TENANTS, TENANT_TOKENS, SEARCH_ROUNDS = 10, 1_000, 30_000, 8
AGENTS, AGENT_TOKENS, AGENT_TURNS, LOAD_ROUNDS = 8, 20_000, 20, 5


def per_turn(folder: Path, postgres: Postgres) -> None:
    with (
        HttpServer(folder / "ours", postgres.new_database()) as server,
        HttpServer(folder / "floor", postgres.new_database(), FLOOR) as bare,
    ):
        for place, protocol in enumerate(PROTOCOLS):
            with (
                HttpClient(server, server.token(protocol), protocol) as client,
                HttpClient(bare, protocol=protocol) as floor,
            ):
                for size in targets.CONTEXTS:
                    # Other histories for each protocol, since the server remembers what it has counted.
                    ours, floors = targets.time_per_turn(client, floor, size, first_seed=size + 100 * place)
                    ratio_row(f"Per-turn `compact`, context of {size:,}, MCP {protocol}", ours, floors, 2)


def _compact(client: HttpClient, seed: int, is_archived: bool) -> float:
    source = inputs.steps(seed)
    messages = inputs.opening() + inputs.take(source, COMPACTED_TOKENS)
    if is_archived:
        client.call("compact", messages=messages, session=f"s{seed}", trigger_tokens=10**6)
        messages += next(source)
    elapsed = client.call("compact", messages=messages, session=f"s{seed}", budget_tokens=BUDGET_TOKENS)
    if client.result["structuredContent"]["status"] != "compacted":
        raise RuntimeError(client.result["content"])
    # A search returns only when the indexing that follows a compaction is done, also the database's part of it.
    client.call("transcript_search", query="self", session=f"s{seed}")
    client.settle()
    return elapsed


def compaction(folder: Path, postgres: Postgres) -> None:
    with (
        HttpServer(folder / "ours", postgres.new_database()) as server,
        HttpServer(folder / "local") as local_server,
        HttpClient(server, server.token("bench")) as client,
        HttpClient(local_server, local_server.token("bench")) as local,
    ):
        for place, (kind, is_archived) in enumerate((("new", False), ("archived", True))):
            ours, locals_ = [], []
            for seed in range(place * COMPACTIONS, (place + 1) * COMPACTIONS):
                ours.append(_compact(client, seed, is_archived))
                locals_.append(_compact(local, seed, is_archived))
            operation = f"Compaction of {COMPACTED_TOKENS:,} {kind} tokens, against the local store"
            ratio_row(operation, typical(ours), typical(locals_), 2)


def _database_with_tenants(folder: Path, postgres: Postgres, count: int, messages: inputs.Messages) -> str:
    """Every tenant has the same session, so every word that is searched for is in all of them."""
    settings = Settings(folder, store=postgres.new_database())
    with closing(open_tenants(settings)) as tenants:
        for number in range(count):
            session = Session("s", store=tenants.store(f"tenant-{number}"), settings=settings)
            session.compact(messages, trigger_tokens=10**6)
            session.index_words()
    return settings.store


def _search_all(client: HttpClient, asked: list[str], scope: str, times: list[float]) -> list[str]:
    replies = []
    for query in asked:
        times.append(client.call("transcript_search", query=query, session="s", scope=scope))
        replies.append(client.result["content"][0]["text"])
    return replies


def tenants(folder: Path, postgres: Postgres) -> None:
    messages = inputs.history(TENANT_TOKENS, 0)
    asked = inputs.queries_about(messages, 0)
    with ExitStack() as stack:
        databases = {n: _database_with_tenants(folder, postgres, n, messages) for n in (FEW_TENANTS, MANY_TENANTS)}
        clients = []
        for count, database in databases.items():
            server = stack.enter_context(HttpServer(folder / f"ours{count}", database))
            clients.append(stack.enter_context(HttpClient(server, server.token(f"tenant-{count // 2}"))))
        few, many = clients
        for scope in ("session", "all"):
            among_few, among_many = [], []
            for _ in range(SEARCH_ROUNDS):
                replies = _search_all(few, asked, scope, among_few)
                has_hits = any(reply.startswith("Hits") for reply in replies)
                if _search_all(many, asked, scope, among_many) != replies or not has_hits:
                    raise RuntimeError("the two tenants did not find the same hits")
            operation = f"Search of one tenant with scope `{scope}`, among {MANY_TENANTS:,} against {FEW_TENANTS}"
            ratio_row(operation, typical(among_many), typical(among_few), 2)


def _turns(seed: int) -> list[inputs.Messages]:
    source = inputs.steps(seed)
    turns = [inputs.opening() + inputs.take(source, AGENT_TOKENS)]
    for _ in range(AGENT_TURNS):
        turns.append(turns[-1] + next(source))
    return turns


def _take_turns(clients: list[HttpClient], session: str, turns: list[inputs.Messages]) -> None:
    """Each call goes to the next server, as behind a plain load balancer."""
    for number, messages in enumerate(turns):
        clients[number % len(clients)].call("compact", messages=messages, session=session, trigger_tokens=10**6)


def _calls_per_second(servers: list[HttpServer], tokens: list[str], first_seed: int) -> float:
    with ExitStack() as stack, ThreadPoolExecutor(len(tokens)) as threads:
        agents = []
        for seed, token in enumerate(tokens, first_seed):
            clients = [stack.enter_context(HttpClient(server, token)) for server in servers]
            first, *later = _turns(seed)
            _take_turns(clients, f"s{seed}", [first] * len(servers))
            agents.append(partial(_take_turns, clients, f"s{seed}", later))
        milliseconds = timed(lambda: list(threads.map(lambda work: work(), agents)))
    return len(tokens) * AGENT_TURNS / milliseconds * 1_000


def load(folder: Path, postgres: Postgres) -> None:
    database = postgres.new_database()
    with HttpServer(folder / "first", database) as first, HttpServer(folder / "second", database) as second:
        tokens = [first.token(f"tenant-{number}") for number in range(AGENTS)]
        with_one, with_two = [], []
        for seed in range(0, 2 * AGENTS * LOAD_ROUNDS, 2 * AGENTS):
            with_one.append(_calls_per_second([first], tokens, seed))
            with_two.append(_calls_per_second([first, second], tokens, seed + AGENTS))
    operation = f"Per-turn calls a second: {AGENTS} agents from {AGENT_TOKENS:,} tokens on, all on one machine"
    row(operation, f"{typical(with_one):,.0f} with 1 server, {typical(with_two):,.0f} with 2")


def main(names: list[str]) -> None:
    parts = {part.__name__: part for part in (per_turn, compaction, tenants, load)}
    unknown = set(names) - parts.keys()
    if unknown:
        sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(parts)}.")
    compileall.compile_dir(Path(pageout.__file__).parent, quiet=1)
    print(HEADING)
    with Postgres() as postgres:
        for name in names or parts:
            with TemporaryDirectory() as folder:
                parts[name](Path(folder), postgres)


if __name__ == "__main__":
    main(sys.argv[1:])
