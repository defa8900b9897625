"""`pageout install`, `uninstall` and `doctor`."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from pageout.cli.install_archiving import archiving_notes, offer_import, start_archiving
from pageout.cli.install_store import save_store_choices, store_notes
from pageout.cli.output import json_option, print_json, say
from pageout.error_log import LoggedError
from pageout.errors import BadInput
from pageout.hosts import HOST_NAMES
from pageout.hosts.sweep_state import note_uninstalled
from pageout.install import plan_for
from pageout.install.bytecode import compile_bytecode
from pageout.install.doctor import Diagnosis, diagnose, last_errors, store_problems
from pageout.install.edits import Edit, edits_for
from pageout.install.launcher import Launcher
from pageout.settings import default_home, load_settings

_HOST = click.Choice(HOST_NAMES)
_HOSTS = f"\b\nHOST is one of: {', '.join(HOST_NAMES)}."
_STATUS_COLOURS = {"ok": "green", "broken": "red"}
_HOST_WIDTH = 15
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")


@click.command(epilog=_HOSTS)
@click.argument("host", type=_HOST, metavar="HOST")
@click.option(
    "--replace-history",
    is_flag=True,
    help="In codex and gemini: put Pageout's checkpoint in place of the history. Install without it to undo that.",
)
@_dry_run
@json_option
def install(host: str, replace_history: bool, dry_run: bool, as_json: bool) -> None:
    """Set Pageout up in a host.

    Your other settings and comments stay as they are. Run it again after upgrading or moving Pageout.

    \b
    Examples:
      pageout install claude-code
      pageout install codex --replace-history --dry-run
    """
    plan = plan_for(host, replace_history)
    notes = [*plan.notes, *store_notes(), *archiving_notes(host)]
    outcome = _Outcome(host, dry_run, edits_for(plan, installed=True), notes, plan.steps)
    if not dry_run:
        save_store_choices()
    outcome.save()
    if not dry_run:
        start_archiving(host)
        compile_bytecode(Launcher.current())
    outcome.show(as_json, f"Pageout is already installed in {host}.")
    if not dry_run and not as_json:
        offer_import(host)


@click.command(epilog=_HOSTS)
@click.argument("host", type=_HOST, metavar="HOST")
@_dry_run
@json_option
def uninstall(host: str, dry_run: bool, as_json: bool) -> None:
    """Remove Pageout from a host. The archive is kept.

    \b
    Examples:
      pageout uninstall opencode
      pageout uninstall gemini --dry-run
    """
    edits = edits_for(plan_for(host), installed=False)
    outcome = _Outcome(
        host,
        dry_run,
        edits,
    )
    if edits:
        outcome.notes = [f"The archive in {_store_place()} is kept."]
    outcome.save()
    if not dry_run:
        note_uninstalled(host)
    outcome.show(as_json, f"Pageout is not installed in {host}.")


@click.command(epilog=_HOSTS)
@click.argument("host", type=_HOST, required=False, metavar="[HOST]")
@json_option
def doctor(host: str | None, as_json: bool) -> None:
    """Start the server as each host would, check the store for damage, and say what to fix.

    Also shows the last errors of the hooks, the server and the commands. They do not change the exit code.

    Exits with 1 if anything needs fixing, or if Pageout is installed in none of the hosts checked.

    \b
    Examples:
      pageout doctor
      pageout doctor codex --json
    """
    hosts = [host] if host else HOST_NAMES
    # Read first: trying a broken server logs an error of its own.
    errors = last_errors(hosts)
    diagnoses = [diagnose(name) for name in hosts]
    damage = store_problems(hosts)
    statuses = {diagnosis.status for diagnosis in diagnoses}
    if as_json:
        print_json({"hosts": diagnoses, "store": damage, "errors": errors})
    else:
        for diagnosis in diagnoses:
            _show_diagnosis(diagnosis)
        if statuses == {"not installed"}:
            say(f"Run `pageout install {host or 'HOST'}`.")
        _show_list("The store:", damage)
        _show_errors(errors)
    if damage or "broken" in statuses or "ok" not in statuses:
        raise click.exceptions.Exit(1)


def _store_place() -> str:
    try:
        return load_settings().store_place
    except BadInput:
        # Broken settings must not keep anyone from uninstalling.
        return str(default_home())


@dataclass
class _Outcome:
    """What `install` or `uninstall` changes, and what it tells the user."""

    host: str
    dry_run: bool
    edits: Sequence[Edit]
    notes: Sequence[str] = ()
    steps: Sequence[str] = ()

    def save(self) -> None:
        if self.dry_run:
            return
        for edit in self.edits:
            edit.save()

    def show(self, as_json: bool, if_unchanged: str) -> None:
        if as_json:
            self._show_json()
        else:
            self._show_text(if_unchanged)

    def _show_json(self) -> None:
        files = [{"path": str(edit.path), "action": edit.action, "diff": edit.diff()} for edit in self.edits]
        print_json(
            {"host": self.host, "dry_run": self.dry_run, "files": files, "notes": self.notes, "steps": self.steps}
        )

    def _show_text(self, if_unchanged: str) -> None:
        if not self.edits:
            say(if_unchanged)
        for edit in self.edits:
            say(self._line(edit))
        _show_list("Good to know:", self.notes)
        _show_list("Left for you:", self.steps)

    def _line(self, edit: Edit) -> str:
        if self.dry_run:
            return f"Would {edit.action} {edit.path}\n{edit.diff()}"
        return f"{edit.action.title()}d {edit.path}"


def _show_list(title: str, items: Sequence[str]) -> None:
    if not items:
        return
    click.echo()
    click.secho(title, bold=True)
    for item in items:
        say(f"- {item}")


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    status = click.style(diagnosis.status, fg=_STATUS_COLOURS.get(diagnosis.status))
    click.echo(f"{diagnosis.host:<{_HOST_WIDTH}} {status}")
    for problem in diagnosis.problems:
        say(f"  - {problem}")


def _show_errors(errors: Sequence[LoggedError]) -> None:
    _show_list("Last errors, oldest first:", [_error_text(error) for error in errors])


def _error_text(error: LoggedError) -> str:
    """When and in what the error happened, then one line for each of its causes."""
    heading = f"{error.time} {error.door} {error.event}"
    if error.host:
        heading += f" ({error.host})"
    lines = [heading]
    for cause in error.causes:
        line = f"    {cause.type}"
        if cause.detail:
            line += f" ({cause.detail})"
        if cause.frames:
            line += f" at {cause.frames[-1]}"
        lines.append(line)
    return "\n".join(lines)
