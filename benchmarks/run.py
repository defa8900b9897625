"""Time Pageout beside its floors, and print Markdown tables. Linux only; needs about 4 GB of disk.

python benchmarks/run.py            everything
python benchmarks/run.py per_turn   some parts
python benchmarks/run.py LOG...     real logs: any file that `pageout import` reads, also as .xz
"""

import compileall
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import doors
import model_call_hooks
import real_logs
import targets
from measuring import HEADING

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
names = [argument for argument in sys.argv[1:] if argument in by_name]
logs = [Path(argument) for argument in sys.argv[1:] if argument not in by_name]
for log in logs:
    if not log.is_file():
        sys.exit(f"{log} is neither a file nor a part. The parts are {', '.join(by_name)}.")
if not sys.argv[1:]:
    names = list(by_name)
compileall.compile_dir(Path(pageout.__file__).parent, quiet=1)
if names:
    print(HEADING)
for name in names:
    with TemporaryDirectory() as folder:
        by_name[name](Path(folder))
if logs:
    with TemporaryDirectory() as folder:
        real_logs.real_logs(Path(folder), logs)
