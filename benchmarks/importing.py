"""Time `pageout import` of generated logs, and search of them, beside another checkout's.

Linux only. It needs 5 times the size in disk.

python benchmarks/importing.py --megabytes 1024 --beside OTHER/.venv/bin/pageout
"""

import argparse
import compileall
import resource
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import inputs
from measuring import PAGEOUT, Client, environment, peak_megabytes, percentile_95, ratio_row, row, run, timed, typical

import pageout

LOGS_PER_GIGABYTE = 500
POLL_SECONDS = 0.05
SESSIONS_ASKED_ABOUT = 3
SEARCH_ROUNDS = 3


class Import(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peaks of all its processes, added up."""
    store_bytes: int


def write_logs(folder: Path, megabytes: int) -> tuple[list[Path], int]:
    """The logs, and the bytes of text in them."""
    count = max(1, LOGS_PER_GIGABYTE * megabytes // 1_024)
    logs = [folder / f"log-{seed}.jsonl" for seed in range(count)]
    return logs, sum(inputs.write_log(log, seed, megabytes * 2**20 // count) for seed, log in enumerate(logs))


def measure(command: list[str], store: Path, logs: list[Path]) -> Import:
    peaks: dict[int, float] = {}
    cpu_before, started = _childrens_cpu_seconds(), time.perf_counter()
    arguments = [*command, "import", *map(str, logs)]
    with subprocess.Popen(arguments, env=environment(store), cwd=store.parent, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            _note_peaks(process.pid, peaks)
            time.sleep(POLL_SECONDS)
    seconds = time.perf_counter() - started
    if process.returncode:
        raise RuntimeError(f"{command[0]} exited with {process.returncode}")
    size = sum(path.stat().st_size for path in store.rglob("*") if path.is_file())
    return Import(seconds, _childrens_cpu_seconds() - cpu_before, sum(peaks.values()), size)


def _childrens_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _note_peaks(pid: int, peaks: dict[int, float]) -> None:
    # A process may end at any time.
    with suppress(OSError, KeyError):
        peaks[pid] = peak_megabytes(pid)
        for thread in Path(f"/proc/{pid}/task").iterdir():
            for child in (thread / "children").read_text().split():
                _note_peaks(int(child), peaks)


def print_limits(ours: Import, megabytes: int, text_bytes: int) -> None:
    row(
        f"Import of {megabytes:,} MB of logs: memory of all processes",
        f"{ours.megabytes:.0f} MB, in {ours.seconds:.0f} s",
        "under 300 MB",
        ours.megabytes < 300,
    )
    row(
        "The store against the unique text",
        f"{ours.store_bytes / 2**20:,.0f} MB: {ours.store_bytes / text_bytes:.2f}x",
        "at most 2.5x",
        ours.store_bytes <= 2.5 * text_bytes,
    )


def print_comparison(ours: Import, other: Import) -> None:
    speed = other.seconds / ours.seconds
    figure = f"{ours.seconds:.1f} s against {other.seconds:.1f}: {speed:.2f}x as fast"
    row("Import, beside the other checkout", figure, "at least 3x", speed >= 3)
    row("Its processor time", f"{ours.cpu_seconds:.1f} s against {other.cpu_seconds:.1f}")


def queries() -> list[str]:
    return [query for seed in range(SESSIONS_ASKED_ABOUT) for query in inputs.queries(seed)]


def compare_searches(our_store: Path, other_store: Path, other_command: list[str]) -> None:
    """Each query goes to both servers in turn, so that a change in the machine's speed meets both."""
    our_times, other_times = [], []
    for _ in range(SEARCH_ROUNDS):
        with Client(our_store) as ours, Client(other_store, [*other_command, "serve"]) as other:
            ours.settle()
            other.settle()
            for query in queries():
                our_times.append(ours.call("transcript_search", query=query, scope="all"))
                other_times.append(other.call("transcript_search", query=query, scope="all"))
    ratio_row("Search of it all, p95", percentile_95(our_times), percentile_95(other_times), 1)
    row("Its median", f"{typical(our_times):.1f} ms against {typical(other_times):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--megabytes", type=int, default=1_024)
    parser.add_argument("--beside", type=Path, metavar="PAGEOUT", help="the `pageout` command of another checkout")
    options = parser.parse_args()
    compileall.compile_dir(Path(pageout.__file__).parent, quiet=1)
    print("| Operation | Measured | Target |\n|---|---|---|")
    with TemporaryDirectory() as name:
        folder = Path(name)
        logs, text_bytes = write_logs(folder, options.megabytes)
        ours = measure(PAGEOUT, folder / "ours", logs)
        print_limits(ours, options.megabytes, text_bytes)
        # Indexing that the import had left undone would show here.
        searching = timed(lambda: run(folder / "ours", *PAGEOUT, "search", "signature", "--all"))
        row("The first `pageout search --all` after it", f"{searching:,.0f} ms")
        if options.beside:
            other_command = [str(options.beside.absolute())]
            print_comparison(ours, measure(other_command, folder / "other", logs))
            compare_searches(folder / "ours", folder / "other", other_command)


if __name__ == "__main__":
    main()
