"""One self-contained HTML page for a session."""

import base64
import hashlib
import json
from importlib.resources import files as package_files
from pathlib import Path
from string import Template

from pageout.files import private_opener
from pageout.session import Session


def write_report(session: Session, path: Path) -> None:
    """Write the session's page to `path`. A new file is owner-only."""
    script = _page_file("page.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Transcript text enters the page only as JSON with no "<" in it, and the script sets it only as text.
    data = json.dumps(session.timeline(), separators=(",", ":")).replace("<", "\\u003c")
    template = Template(_page_file("page.html"))
    page = template.substitute(style=_page_file("page.css"), script=script, script_hash=script_hash, data=data)
    with open(path, "wb", opener=private_opener) as file:
        file.write(page.encode())


def _page_file(name: str) -> str:
    return package_files(__package__).joinpath(name).read_text("utf-8")
