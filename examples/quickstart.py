"""Compact the scripted sample session, then get a dropped fact back. Needs no key, and leaves nothing behind."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from pageout import Session
from pageout.cli.picture import print_bars

SAMPLE = Path(__file__).parents[1] / "transcripts" / "sqlalchemy-migration.json"

messages = json.loads(SAMPLE.read_bytes())["messages"]
with TemporaryDirectory(ignore_cleanup_errors=True) as home:
    session = Session("sample", home=home)
    print("A scripted session: 80 steps that move 40 models from SQLAlchemy 1.4 to 2.0.\n")
    print_bars(session.prune_preview(messages, budget_tokens=7_000))

    result = session.compact(messages, budget_tokens=7_000)
    print(f"\n{result.line}")

    dropped = "6439" not in json.dumps(result.messages)
    print(f"\nStep 2 read the replica's port. It is {'no longer' if dropped else 'still'} in the context. Search:\n")
    print(session.transcript_search("replica port", limit=1))
