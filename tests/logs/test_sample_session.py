import json
import shutil
import subprocess
import sys
from pathlib import Path

from pageout.conversation import tokens
from pageout.wires import ANTHROPIC

SAMPLE = Path(__file__).parents[2] / "transcripts" / "sqlalchemy-migration.json"


def test_the_sample_is_what_its_script_writes(tmp_path):
    for script in SAMPLE.parent.glob("*.py"):
        shutil.copy(script, tmp_path)
    subprocess.run([sys.executable, tmp_path / "make_sample.py"], check=True)
    assert json.loads((tmp_path / SAMPLE.name).read_bytes()) == json.loads(SAMPLE.read_bytes())


def test_the_sample_has_80_steps_184_000_tokens_and_a_fact_said_once():
    text = SAMPLE.read_text()
    messages = json.loads(text)["messages"]
    assert sum(message["role"] == "assistant" for message in messages) == 80
    assert 182_000 < tokens.total(ANTHROPIC.split(messages)) < 186_000
    assert text.count("heron") == text.count("6439") == 1
