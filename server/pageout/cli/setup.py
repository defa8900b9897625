"""`pageout install`, `uninstall` and `doctor`."""

import json
from collections.abc import Sequence
from dataclasses import asdict

import click

from pageout.hosts import HOST_NAMES
from pageout.hosts.install import plan_for
from pageout.hosts.install.bytecode import compile_bytecode
from pageout.hosts.install.doctor import Diagnosis, diagnose
from pageout.hosts.install.edits import Edit, edits_for
from pageout.hosts.install.launcher import Launcher
from pageout.settings import default_home

_HOST = click.Choice(HOST_NAMES)
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")
_as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")


@click.command()
@click.argument("host", type=_HOST)
@_dry_run
@_as_json
def install(host: str, dry_run: bool, as_json: bool) -> None:
    """Set Pageout up in a host.

    Your other settings and comments stay as they are. Run it again after upgrading or moving Pageout.

    \b
    Examples:
      pageout install claude-code
      pageout install codex --dry-run
    """
    plan = plan_for(host)
    edits = edits_for(plan, installed=True)
    if not dry_run:
        _save(edits)
        compile_bytecode(Launcher.current())
    _report(host, edits, plan.notes, plan.steps, dry_run, as_json, f"Pageout is already installed in {host}.")


@click.command()
@click.argument("host", type=_HOST)
@_dry_run
@_as_json
def uninstall(host: str, dry_run: bool, as_json: bool) -> None:
    """Remove Pageout from a host. The archive is kept.

    \b
    Examples:
      pageout uninstall opencode
      pageout uninstall gemini --dry-run
    """
    edits = edits_for(plan_for(host), installed=False)
    if not dry_run:
        _save(edits)
    notes = [f"The archive in {default_home()} is kept."] if edits else []
    _report(host, edits, notes, [], dry_run, as_json, f"Pageout is not installed in {host}.")


@click.command()
@click.argument("host", type=_HOST, required=False)
@_as_json
def doctor(host: str | None, as_json: bool) -> None:
    """Start the server as each host would, and say what to fix.

    Exits with 1 if anything needs fixing, or if Pageout is installed in none of the hosts checked.

    \b
    Examples:
      pageout doctor
      pageout doctor codex --json
    """
    diagnoses = [diagnose(name) for name in ([host] if host else HOST_NAMES)]
    statuses = {diagnosis.status for diagnosis in diagnoses}
    if as_json:
        click.echo(json.dumps({"hosts": [asdict(diagnosis) for diagnosis in diagnoses]}, indent=2))
    else:
        for diagnosis in diagnoses:
            _show_diagnosis(diagnosis)
        if statuses == {"not installed"}:
            click.echo(f"Run `pageout install {host or 'HOST'}`.")
    if "broken" in statuses or "ok" not in statuses:
        raise click.exceptions.Exit(1)


def _save(edits: Sequence[Edit]) -> None:
    for edit in edits:
        edit.save()


def _report(
    host: str,
    edits: Sequence[Edit],
    notes: Sequence[str],
    steps: Sequence[str],
    dry_run: bool,
    as_json: bool,
    if_none: str,
) -> None:
    if as_json:
        files = [{"path": str(edit.path), "action": edit.action, "diff": edit.diff()} for edit in edits]
        report = {"host": host, "dry_run": dry_run, "files": files, "notes": list(notes), "steps": list(steps)}
        click.echo(json.dumps(report, indent=2))
        return
    lines = [
        f"Would {edit.action} {edit.path}\n{edit.diff()}" if dry_run else f"{edit.action.title()}d {edit.path}"
        for edit in edits
    ]
    click.echo("\n".join(lines) or if_none)
    for title, items in (
        ("Once installed:" if dry_run and steps else "Good to know:", notes),
        ("Left for you:", steps),
    ):
        if items:
            click.secho(f"\n{title}", bold=True)
            click.echo("\n".join(f"- {item}" for item in items))


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    colour = {"ok": "green", "broken": "red"}.get(diagnosis.status)
    click.echo(f"{diagnosis.host:<15} {click.style(diagnosis.status, fg=colour)}")
    for problem in diagnosis.problems:
        click.echo(f"  - {problem}")
