"""The one tool of the example agents, besides Pageout's."""

from pathlib import Path

READ_FILE = {"name": "read_file", "description": "Read a text file in the current folder."}
READ_FILE_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def read_file(path: str) -> str:
    """Read a text file in the current folder."""
    file = Path(path).resolve()
    if not file.is_relative_to(Path.cwd().resolve()) or not file.is_file():
        return f"Error: {path} is not a file in this folder."
    return file.read_text(encoding="utf-8", errors="replace")
