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
    page, style, script = (
        package_files(__package__).joinpath(f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    # Transcript text enters the page only as JSON with no "<" in it, and the script sets it only as text.
    data = json.dumps(session.timeline(), separators=(",", ":")).replace("<", "\\u003c")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    with open(path, "wb", opener=private_opener) as file:
        file.write(Template(page).substitute(style=style, script=script, script_hash=script_hash, data=data).encode())
