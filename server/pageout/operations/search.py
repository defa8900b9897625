"""`transcript_search` by query."""

from dataclasses import dataclass

from pageout import limits
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Kind
from pageout.errors import BadInput
from pageout.operations.replies import reply_bytes
from pageout.redaction.placeholders import redact
from pageout.search.hits import Finder, Hit
from pageout.search.word_index import update_words

ROLES: dict[str, tuple[Kind, ...]] = {
    "user": ("user",),
    "assistant": ("assistant", "thinking", "call", "note"),
    "tool": ("result",),
    "system": ("system", "context"),
}
SCOPES = ("session", "project", "all")
_MOST_OFFSET = 1_000
_PARTIAL = "Partial: very many entries match, and only some were ranked. Add a rarer word."


@dataclass
class Query:
    text: str
    scope: str | None = None
    role: str | None = None
    tool: str | None = None
    limit: int = 10
    offset: int = 0

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or {type(self.limit), type(self.offset)} != {int}:
            raise BadInput("query must be text, and limit and offset whole numbers.")
        self.text = self.text.strip()
        # Models put a phrase in quotes, as for a search engine.
        if len(self.text) > 2 and self.text[0] == self.text[-1] == '"' and self.text.count('"') == 2:
            self.text = self.text[1:-1]
        if not self.text.strip():
            raise BadInput("The query is empty. Give words or exact text to look for, or a ref to read.")
        if len(self.text) > limits.QUERY_CHARS:
            raise BadInput(f"A query holds at most {limits.QUERY_CHARS:,} characters. Use a distinctive part of it.")
        for name, value, allowed in (("scope", self.scope, SCOPES), ("role", self.role, ROLES)):
            if value is not None and value not in allowed:
                raise BadInput(f"{name} must be one of {', '.join(allowed)}, not {value!r:.40}.")
        if self.limit < 1 or not 0 <= self.offset <= _MOST_OFFSET:
            raise BadInput(f"limit must be 1 or more, and offset 0 to {_MOST_OFFSET:,}.")
        # The store holds a secret's placeholder, so that is what a search for the secret has to find.
        self.text = redact(self.text)
        self.limit = min(self.limit, limits.HITS)


@dataclass
class Results:
    searched: str
    """What was searched, and how."""
    hits: list[Hit]
    next_offset: int | None = None
    partial: bool = False

    def __str__(self) -> str:
        if not self.hits:
            return f"No match in {self.searched}." + (f" {_PARTIAL}" if self.partial else "")
        lines = [f"Hits in {self.searched}:", *map(str, self.hits), "Pass a ref to read its entry whole."]
        if self.next_offset is not None:
            lines.append(f"There are more hits: offset={self.next_offset}.")
        if self.partial:
            lines.append(_PARTIAL)
        return "\n".join(lines)


def search(transcript: Transcript, query: Query, named: bool, host: str) -> Results:
    """Without a session that is `named`, the default scope is this host's sessions."""
    scope = query.scope or "session"
    wide = scope != "session" or not named
    sessions, searched = (
        _wide_scope(transcript, scope, host) if wide else ([transcript.info], f"session {transcript.name}")
    )
    sessions = [row for row in sessions if row.last]
    for row in sessions:
        if row.searchable < row.last:
            update_words(transcript if row.name == transcript.name else transcript.sibling(row.name))
    if not sessions:
        return Results(f"{searched}: nothing is archived there yet", [])
    end = query.offset + query.limit
    finder = Finder(transcript, sessions, ROLES.get(query.role or "", ()), query.tool, wide)
    found = finder.find(query.text, end + 1)
    finder.label(found[query.offset : end])
    hits: list[Hit] = []
    size = 0
    for hit in found[query.offset : end]:
        if (size := size + reply_bytes(str(hit))) > limits.REPLY_CHARS and hits:
            break
        hits.append(hit)
    shown = query.offset + len(hits)
    if not hits:
        filters = {"role": query.role, "tool": query.tool, "offset": query.offset}
        searched += "".join(f", with {name}={value!s:.80}" for name, value in filters.items() if value)
        searched += ". Its earlier or abandoned branches have some: use scope=all" if finder.on_other_branches else ""
    return Results(searched, hits, shown if len(found) > shown else None, finder.partial)


def _wide_scope(transcript: Transcript, scope: str, host: str) -> tuple[list[SessionInfo], str]:
    sessions = transcript.connection.sessions()
    how = "matching whole words" + (f" (this is session {transcript.name})" if transcript.exists else "")
    if scope == "all":
        return sessions, f"all sessions, {how}"
    project = transcript.project
    if scope == "project" and project:
        return [row for row in sessions if row.project == project], f"project {project}, {how}"
    if scope == "project":
        raise BadInput("There is no project here: the server runs in / or the home folder. Use scope=all.")
    mine = [row for row in sessions if row.host == host and row.project == project]
    return mine, f"this host's sessions, {how} (name a session for exact text, or use scope=all)"
