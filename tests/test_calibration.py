import subprocess
import sys
from pathlib import Path

from pageout.conversation import tokens
from support.host_logs import append, pi_says

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "calibration.py"
PROMPT = "word " * 5_000


def log_with_factor(path, factor):
    records = [{"type": "session", "id": path.name}]
    for turn in range(1, 8):
        used = {"input": 9, "cacheWrite": 20_000, "cacheRead": round(factor * turn * (tokens.count(PROMPT) + 4))}
        records += [pi_says("user", PROMPT), pi_says("assistant", [], model="made-up-1", usage=used)]
    return append(path, *records)


def test_each_session_is_scored_with_the_factor_of_the_others(tmp_path):
    logs = [log_with_factor(tmp_path / name, factor) for name, factor in (("a", 1.5), ("b", 1.5), ("c", 3))]
    report = subprocess.run([sys.executable, SCRIPT, *logs], capture_output=True, text=True, check=True).stdout
    summary, _, held_out, _ = report.splitlines()
    assert summary.startswith("made: factor 1.50, sessions 3 (1.50 to 3.00)")
    assert "median 50.0%" in held_out
