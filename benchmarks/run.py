"""Time Pageout beside its floors, and print Markdown tables. Linux only; needs about 4 GB of disk.

python benchmarks/run.py            everything
python benchmarks/run.py per_turn   some parts
"""

import compileall
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import doors
import model_call_hooks
import targets

import pageout

PARTS = (
    targets.first_compact,
    targets.per_turn,
    targets.full_history,
    targets.later_compact,
    targets.session_search,
    targets.start,
    targets.hooks,
    model_call_hooks.model_call_hooks,
    targets.gigabyte,
    targets.soak,
    doors.doors,
)

by_name = {part.__name__: part for part in PARTS}
if unknown := set(sys.argv[1:]) - by_name.keys():
    sys.exit(f"There is no part {min(unknown)}. The parts are {', '.join(by_name)}.")
compileall.compile_dir(Path(pageout.__file__).parent, quiet=1)
print("| Operation | Measured | Target |\n|---|---|---|")
for name in sys.argv[1:] or by_name:
    with TemporaryDirectory() as folder:
        by_name[name](Path(folder))
