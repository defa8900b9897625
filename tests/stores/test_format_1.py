"""format-1/ is a store as that format was first written. It must never be regenerated."""

import json
import shutil
from pathlib import Path

from support.histories import assistant

FIXTURE = Path(__file__).with_name("format-1")


def test_a_format_1_store_opens_whole_and_its_compacted_history_goes_on(work, own_store):
    shutil.copytree(FIXTURE / "store", own_store)
    sent = json.loads((FIXTURE / "sent.json").read_bytes())
    assert work.export() == sent["whole"]
    assert work.read("po:3").text == "A first try."
    assert "completed: Probed the port" in work.checkpoint_read()
    assert "6439" in str(work.search("port"))
    work.compact([*sent["compacted"], assistant("Done.")])
    assert work.export() == [*sent["whole"], assistant("Done.")]
