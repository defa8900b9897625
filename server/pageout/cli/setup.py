"""`pageout install`, `uninstall` and `doctor`."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from pageout.cli.output import json_option, print_json, printable, say
from pageout.hosts import HOST_NAMES
from pageout.install import plan_for
from pageout.install.bytecode import compile_bytecode
from pageout.install.doctor import Diagnosis, diagnose
from pageout.install.edits import Edit, edits_for
from pageout.install.launcher import Launcher
from pageout.settings import default_home

_HOST = click.Choice(HOST_NAMES)
_HOSTS = f"\b\nHOST is one of: {', '.join(HOST_NAMES)}."
_dry_run = click.option("--dry-run", is_flag=True, help="Show the changes and make none.")


@click.command(epilog=_HOSTS)
@click.argument("host", type=_HOST, metavar="HOST")
@_dry_run
@json_option
def install(host: str, dry_run: bool, as_json: bool) -> None:
    """Set Pageout up in a host.

    Your other settings and comments stay as they are. Run it again after upgrading or moving Pageout.

    \b
    Examples:
      pageout install claude-code
      pageout install codex --dry-run
    """
    plan = plan_for(host)
    outcome = _Outcome(host, dry_run, edits_for(plan, installed=True), plan.notes, plan.steps)
    outcome.save()
    if not dry_run:
        compile_bytecode(Launcher.current())
    outcome.show(as_json, f"Pageout is already installed in {host}.")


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
    outcome = _Outcome(host, dry_run, edits, [f"The archive in {default_home()} is kept."] if edits else [])
    outcome.save()
    outcome.show(as_json, f"Pageout is not installed in {host}.")


@click.command(epilog=_HOSTS)
@click.argument("host", type=_HOST, required=False, metavar="[HOST]")
@json_option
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
        print_json({"hosts": diagnoses})
    else:
        for diagnosis in diagnoses:
            _show_diagnosis(diagnosis)
        if statuses == {"not installed"}:
            say(f"Run `pageout install {host or 'HOST'}`.")
    if "broken" in statuses or "ok" not in statuses:
        raise click.exceptions.Exit(1)


@dataclass
class _Outcome:
    host: str
    dry_run: bool
    edits: Sequence[Edit]
    notes: Sequence[str] = ()
    steps: Sequence[str] = ()

    def save(self) -> None:
        for edit in () if self.dry_run else self.edits:
            edit.save()

    def show(self, as_json: bool, if_unchanged: str) -> None:
        if not as_json:
            click.echo(self._text(if_unchanged))
            return
        files = [{"path": str(edit.path), "action": edit.action, "diff": edit.diff()} for edit in self.edits]
        print_json(
            {"host": self.host, "dry_run": self.dry_run, "files": files, "notes": self.notes, "steps": self.steps}
        )

    def _text(self, if_unchanged: str) -> str:
        lines = [printable(self._line(edit)) for edit in self.edits] or [if_unchanged]
        for title, items in (("Good to know:", self.notes), ("Left for you:", self.steps)):
            if items:
                lines += ["", click.style(title, bold=True), *(f"- {item}" for item in items)]
        return "\n".join(lines)

    def _line(self, edit: Edit) -> str:
        if self.dry_run:
            return f"Would {edit.action} {edit.path}\n{edit.diff()}"
        return f"{edit.action.title()}d {edit.path}"


def _show_diagnosis(diagnosis: Diagnosis) -> None:
    colour = {"ok": "green", "broken": "red"}.get(diagnosis.status)
    click.echo(f"{diagnosis.host:<15} {click.style(diagnosis.status, fg=colour)}")
    for problem in diagnosis.problems:
        say(f"  - {problem}")
