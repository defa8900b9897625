"""`pageout replay`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import click

from pageout.cli.compacting import budget_option, trigger_option, window_option
from pageout.cli.inputs import current_project, opened_log, read_history, scratch_session
from pageout.cli.output import json_option, print_json, print_table, say
from pageout.compaction.options import Options
from pageout.compaction.sizes import Sizes, sizes_for_replay
from pageout.errors import BadInput
from pageout.hosts import HOST_NAMES, host_named
from pageout.hosts.readers import each_log
from pageout.hosts.usage import usage_events
from pageout.logs.log import Log
from pageout.projects import project_of
from pageout.report import savings, write_report
from pageout.report.against_host import Comparison, compare, total_of
from pageout.session import Session
from pageout.settings import Settings, load_settings

_RECENT_SESSIONS = 10
_FILES_SEARCHED = 500
_MEASURES = {"peak context": "peak", "tokens sent": "sent", "bill, in full-price tokens": "bill"}
_ASSUMED_OF_HOST = (
    "The host's figures are the log's own. Its request for a summary is counted as one read of the cache.\n"
    "Pageout's assume the same steps, the same cache misses, and a full budget after each compaction.\n"
    "Output tokens, and any searches for what was dropped, are not counted."
)


@click.command()
@click.argument("log", required=False)
@budget_option
@trigger_option
@window_option
@click.option(
    "--report", type=click.Path(dir_okay=False, path_type=Path), help="Also write the replay as an HTML page."
)
@json_option
def replay(log: str | None, report: Path | None, as_json: bool, **given_sizes: Any) -> None:
    """Work out what Pageout would have saved in a session. Stores no transcript.

    LOG is a host's log or messages as JSON; - is standard input. With no LOG, it takes this project's ten newest
    sessions. The bill counts input tokens, at the settings cache_read_price and cache_write_price.

    \b
    Examples:
      pageout replay
      pageout replay ~/.claude/projects/my-project/SESSION.jsonl
      pageout replay history.json --trigger 32k --budget 16k --report replay.html
    """
    given = Options.of(**given_sizes)
    settings = load_settings(project=Path.cwd()).in_window(given.window)
    sizes = sizes_for_replay(given.trigger_tokens, given.budget_tokens, settings.sizes)
    if log is not None:
        _replay_one(log, sizes, settings, report, as_json)
    elif report:
        raise click.UsageError("--report shows one session. Give its LOG.")
    else:
        _replay_recent(sizes, settings, as_json)


def _replay_one(log: str, sizes: Sizes, settings: Settings, report: Path | None, as_json: bool) -> None:
    with opened_log(log) as opened:
        history = read_history(opened)
        comparison = compare(usage_events(opened), sizes, settings)
    with scratch_session(history.name) as session:
        saved = savings.replay(session, history.messages, history.reserve, *sizes, settings, history.logged)
        if report:
            write_report(session, report)
    if as_json:
        print_json({**_described_sizes(sizes), **vars(saved), **_described(comparison)})
        return
    say(f"{saved.calls:,} model calls and {saved.compactions:,} compactions, {_from_to(sizes)}.\n")
    _print_savings("never compacting", saved.never, saved.pageout)
    prices = f"reads at {settings.cache_read_price} and writes at {settings.cache_write_price}"
    say(f"\nWith cache {prices}, and the same steps either way.")
    if comparison:
        say("\nAgainst what really happened, in the provider's tokens and with the system prompt:\n")
        _print_comparison(comparison)


def _replay_recent(sizes: Sizes, settings: Settings, as_json: bool) -> None:
    project = current_project(Session().sessions())
    comparisons = dict(islice(_recent_comparisons(project, sizes, settings), _RECENT_SESSIONS))
    if not comparisons:
        raise BadInput(
            f"No host's log has token usage for {project or 'any project'}. "
            "Run this in a folder where you have used your agent. Give a LOG to replay one file."
        )
    total = total_of(list(comparisons.values()))
    if as_json:
        sessions = [{"session": name, **_described(comparison)} for name, comparison in comparisons.items()]
        print_json({**_described_sizes(sizes), **_described(total), "sessions": sessions})
        return
    rows: list[list[object]] = []
    for name, comparison in comparisons.items():
        compactions = comparison.host.compactions, comparison.pageout.compactions
        rows.append([name, comparison.calls, *compactions, f"{1 - comparison.bill_against_host:.1%}"])
    print_table(["session", "model calls", "host's compactions", "Pageout's", "bill saved"], rows)
    say(f"\nAll of them, compacting {_from_to(sizes)}:\n")
    _print_comparison(total)


def _recent_comparisons(project: str | None, sizes: Sizes, settings: Settings) -> Iterator[tuple[str, Comparison]]:
    for log in _recent_logs(project):
        comparison = compare(usage_events(log), sizes, settings)
        if comparison:
            yield log.session, comparison


def _recent_logs(project: str | None) -> Iterator[Log]:
    """Newest first. Outside a project, those of every project."""
    store = Session().store
    paths = [path for host in HOST_NAMES for path in host_named(host).log_files() if path.is_file()]
    paths.sort(key=lambda path: path.stat().st_mtime, reverse=True)
    for path in paths[:_FILES_SEARCHED]:
        with suppress(BadInput, OSError):
            log = next(each_log(path))
            folder = project_of(log.project, store)
            if project is None or (folder and Path(folder).is_relative_to(project)):
                yield log


def _described_sizes(sizes: Sizes) -> dict[str, int]:
    return {"trigger_tokens": sizes.trigger, "budget_tokens": sizes.budget}


def _described(comparison: Comparison | None) -> dict[str, Any]:
    if not comparison:
        return {}
    return {"bill_against_host": comparison.bill_against_host, "against_host": comparison}


def _from_to(sizes: Sizes) -> str:
    return f"from {sizes.trigger:,} tokens down to {sizes.budget:,}"


def _print_comparison(comparison: Comparison) -> None:
    _print_savings("the host alone", comparison.host, comparison.pageout)
    line = f"\nCompactions: {comparison.host.compactions:,} by the host, {comparison.pageout.compactions:,} by Pageout."
    if comparison.timed_compactions:
        line += f" You waited {comparison.seconds_waited:,.0f} s for {comparison.timed_compactions:,} of the host's."
    say(line)
    say(_ASSUMED_OF_HOST)


def _print_savings(baseline: str, without: savings.Usage, with_pageout: savings.Usage) -> None:
    rows: list[list[object]] = []
    for label, measure in _MEASURES.items():
        before, after = round(getattr(without, measure)), round(getattr(with_pageout, measure))
        rows.append([label, before, after, f"{1 - after / before:.1%}" if before else "0.0%"])
    print_table(["", baseline, "with Pageout", "saved"], rows)
