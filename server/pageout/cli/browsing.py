"""Commands that read the store."""

import sys
import warnings
from datetime import datetime
from pathlib import Path

import click

from pageout.cli.inputs import sessions_here, stored_session
from pageout.cli.output import json_option, print_json, print_table, say, session_option
from pageout.conversation.refs import parse_ref
from pageout.errors import PageoutError
from pageout.hosts.sweep import wait_for_sweep
from pageout.operations.list_sessions import Listed
from pageout.operations.search import ROLES
from pageout.session import Session
from pageout.wires import WIRES
from pageout.wires.parts import with_base64

_all = click.option("--all", "everywhere", is_flag=True, help="Every project, not only this one.")


@click.command()
@click.argument("query", nargs=-1, required=True)
@click.option("--session", metavar="NAME", help="One session, in which any exact text is found too.")
@_all
@click.option("--role", type=click.Choice(list(ROLES)), help="Only what this role said.")
@click.option("--tool", metavar="NAME", help="Only this tool's calls and results.")
@click.option("--limit", type=click.IntRange(1), default=10, show_default=True, help="How many hits.")
@click.option("--offset", type=click.IntRange(0), default=0, help="Skip this many hits.")
@json_option
def search(
    query: tuple[str, ...],
    session: str | None,
    everywhere: bool,
    role: str | None,
    tool: str | None,
    limit: int,
    offset: int,
    as_json: bool,
) -> None:
    """Search this project's sessions. Exits with 1 if nothing matches.

    \b
    Examples:
      pageout search replica port
      pageout search "src/app.py:12" --session billing
      pageout search migration --all --role user
    """
    if session is not None and not everywhere:
        searched, scope = stored_session(session), "session"
    else:
        wait_for_sweep()
        project = sessions_here(everywhere)[0]
        searched, scope = Session(project=project), "project" if project else "all"
    text = sys.stdin.read() if query == ("-",) else " ".join(query)
    results = searched.search(text, scope=scope, role=role, tool=tool, limit=limit, offset=offset)
    if as_json:
        print_json(results)
    elif results.hits:
        for hit in results.hits:
            say(f"{hit}\n")
        hint = "Read one whole with `pageout show REF`."
        if results.next_offset is not None:
            hint += f" More with --offset {results.next_offset}."
        say(hint, err=True)
    else:
        say(results, err=True)
        if scope == "project":
            say("Try --all, which adds other projects and imported chats.", err=True)
    sys.exit(0 if results.hits else 1)


@click.command()
@click.argument("ref")
@session_option
@json_option
def show(ref: str, session: str | None, as_json: bool) -> None:
    """Print an archived original, or a range of them.

    \b
    Examples:
      pageout show po:12
      pageout show po:billing:12-20
    """
    opened = stored_session(parse_ref(ref).session or session)
    pages = [opened.read(ref)]
    while pages[-1].next_offset is not None:
        pages.append(opened.read(ref, pages[-1].next_offset))
    first, text = pages[0], "".join(page.text for page in pages)
    if as_json:
        source = {"origin": first.origin, "speaker": first.speaker, "day": first.day}
        print_json({"ref": first.ref, "session": first.session, **source, "text": text})
    else:
        say(f"{first.ref} {first.label}", err=True)
        say(text)


@click.command()
@_all
@json_option
def sessions(everywhere: bool, as_json: bool) -> None:
    """List this project's sessions, newest first.

    \b
    Examples:
      pageout sessions
      pageout sessions --all --json
    """
    wait_for_sweep()
    project, infos = sessions_here(everywhere)
    listed = list(map(_describe_session, Session().listed(infos)))
    if as_json:
        print_json(listed)
    elif listed:
        columns = ["session", "day", "host", "entries", "project", "title"]
        if project:
            columns.remove("project")
        table = []
        for described in listed:
            table.append([described[column] or "-" for column in columns])
        print_table(columns, table)
    elif project:
        say(f"No sessions in {project}. Try --all.", err=True)
    else:
        say("No sessions yet.", err=True)


def _describe_session(listed: Listed) -> dict[str, object]:
    info = listed.info
    return {
        "session": info.name,
        "day": listed.day,
        "updated": datetime.fromtimestamp(info.updated).astimezone().isoformat(" ", "minutes"),
        "host": info.host,
        "entries": info.entry_count,
        "title": info.title,
        "project": info.project,
    }


@click.command()
@click.argument("checkpoint_id", metavar="[ID]", required=False)
@session_option
@json_option
def checkpoints(checkpoint_id: str | None, session: str | None, as_json: bool) -> None:
    """List a session's checkpoints, or print one.

    \b
    Examples:
      pageout checkpoints
      pageout checkpoints cp-3 --session billing
    """
    opened = stored_session(session)
    if checkpoint_id is not None:
        text = opened.checkpoint_read(checkpoint_id)
        if as_json:
            print_json({"id": checkpoint_id, "session": opened.name, "text": text})
        else:
            say(text)
        return
    listed = opened.checkpoints()
    if as_json:
        print_json([one._asdict() for one in listed])
    elif listed:
        print_table(["id", "by", "after", "title"], [[one.id, one.by, f"po:{one.at}", one.title] for one in listed])
    else:
        say(f"Session {opened.name} has no checkpoint yet.", err=True)


@click.command()
@click.argument("name", required=False)
@click.option("--format", "wire", type=click.Choice(list(WIRES)), default="anthropic", show_default=True)
@click.option("--head", metavar="REF", help="The branch that ends at this entry, instead of the current one.")
def export(name: str | None, wire: str, head: str | None) -> None:
    """Print a session's whole uncompacted history as JSON.

    If the archive is damaged, prints what can be read, names the rest and exits with 1.

    \b
    Examples:
      pageout export billing > billing.json
      pageout export billing --format openai-chat --head po:120
    """
    from pageout.operations.export import IncompleteExport

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", IncompleteExport)
        messages = with_base64(stored_session(name).export(wire, head))
    print_json({"messages": messages}, indent=None)
    for warning in caught:
        if warning.category is IncompleteExport:
            raise PageoutError(str(warning.message))


@click.command()
@click.argument("name", required=False)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), default="pageout-report.html", show_default=True
)
@json_option
def report(name: str | None, output: Path, as_json: bool) -> None:
    """Write one HTML page that shows a session's compactions. It holds transcript text.

    \b
    Examples:
      pageout report
      pageout report billing -o billing.html
    """
    from pageout.report import write_report

    session = stored_session(name)
    write_report(session, output)
    if as_json:
        print_json({"session": session.name, "file": output.resolve()})
    else:
        say(output.resolve())
