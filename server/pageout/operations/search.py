"""`transcript_search` by query."""

import re
from dataclasses import dataclass

from pageout import limits
from pageout.archive.damage import SEE_DOCTOR, damage_of
from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript
from pageout.conversation.entry import Kind
from pageout.errors import BadInput
from pageout.operations.replies import reply_bytes
from pageout.projects import in_their_projects
from pageout.redaction.placeholders import redact
from pageout.scopes import scopes_within
from pageout.search.finder import Finder
from pageout.search.hits import Hit
from pageout.search.scope import Scope
from pageout.search.word_index import update_words

ROLES: dict[str, tuple[Kind, ...]] = {
    "user": ("user",),
    "assistant": ("assistant", "thinking", "call", "note"),
    "tool": ("result", "output"),
    "system": ("system", "context"),
}
_MOST_OFFSET = 1_000
# A wide search names the damage in this many of the newest sessions. `doctor` looks at all.
_SESSIONS_CHECKED = 5
# Tidying the index may take seconds, which only a search that has indexed this many can afford.
_MANY_SESSIONS = 16
_PARTIAL = "Partial: very many entries match, and only some were ranked. Add a rarer word."


@dataclass
class Query:
    text: str
    scope: str | None = None
    role: str | None = None
    tool: str | None = None
    limit: int = 10
    offset: int = 0
    widest: str = "all"
    """The widest scope that the reader may ask for."""

    def __post_init__(self) -> None:
        if not isinstance(self.text, str) or {type(self.limit), type(self.offset)} != {int}:
            raise BadInput("query must be text, and limit and offset whole numbers.")
        self.text = _without_quotes(self.text.strip())
        if not self.text.strip():
            raise BadInput("The query is empty. Give words or exact text to look for, or a ref to read.")
        if len(self.text) > limits.QUERY_CHARS:
            raise BadInput(f"A query holds at most {limits.QUERY_CHARS:,} characters. Use a distinctive part of it.")
        for name, value, allowed in (("scope", self.scope, scopes_within(self.widest)), ("role", self.role, ROLES)):
            if value is not None and value not in allowed:
                raise BadInput(f"{name} must be one of {', '.join(allowed)}, not {value!r:.40}.")
        if self.limit < 1 or not 0 <= self.offset <= _MOST_OFFSET:
            raise BadInput(f"limit must be 1 or more, and offset 0 to {_MOST_OFFSET:,}.")
        # The store holds a secret's placeholder, so that is what a search for the secret has to find.
        self.text = redact(self.text)
        self.limit = min(self.limit, limits.HITS)


def _without_quotes(text: str) -> str:
    """Models put a phrase in quotes, as for a search engine."""
    quoted = re.fullmatch(r'"([^"]+)"', text)
    if quoted:
        return quoted[1]
    return text


@dataclass
class Results:
    searched: str
    """What was searched, and how."""
    hits: list[Hit]
    next_offset: int | None = None
    partial: bool = False
    damage: str = ""
    """Names what could not be searched because it is damaged."""

    def __str__(self) -> str:
        if self.damage:
            return f"{self._found()}\n{self.damage} {SEE_DOCTOR}"
        return self._found()

    def _found(self) -> str:
        if not self.hits and self.partial:
            return f"No match in {self.searched}. {_PARTIAL}"
        if not self.hits:
            return f"No match in {self.searched}."
        lines = [f"Hits in {self.searched}:", *map(str, self.hits), "Pass a ref to read its entry whole."]
        if self.next_offset is not None:
            lines.append(f"There are more hits: offset={self.next_offset}.")
        if self.partial:
            lines.append(_PARTIAL)
        return "\n".join(lines)


def search(transcript: Transcript, query: Query, named: bool, host: str) -> Results:
    """Search the query's scope. Without a session that is `named`, the default scope is this host's sessions."""
    is_wide = query.scope not in (None, "session") or not named
    if is_wide:
        sessions, searched = _wide_scope(transcript, query.scope, host)
    else:
        sessions, searched = [transcript.info], f"session {transcript.name}"
    sessions = [info for info in sessions if info.last]
    if not sessions:
        return Results(f"{searched}: nothing is archived there yet", [])
    _make_searchable(transcript, sessions)

    kinds = ROLES[query.role] if query.role else ()
    finder = Finder(Scope(transcript, sessions, kinds, query.tool, is_wide))
    end = query.offset + query.limit
    # One more than is shown tells whether there is a next page.
    hits = finder.find(query.text, end + 1)
    found = hits.in_order()
    page = found[query.offset : end]
    hits.label(page)
    transcript.note_read()
    for name in {hit.session for hit in page} - {transcript.name}:
        transcript.connection.store.note_read(name)
    results = Results(searched, _those_that_fit(page), partial=finder.partial)
    if finder.guesses and page:
        results.searched += f" for {', '.join(finder.guesses)}, since nothing matches the query as it is spelled"
    results.damage = _damage_in(transcript, sessions)
    next_offset = query.offset + len(results.hits)
    if len(found) > next_offset:
        results.next_offset = next_offset
    if not results.hits:
        results.searched += _explain_miss(query, finder.on_other_branches)
    return results


def _damage_in(transcript: Transcript, sessions: list[SessionInfo]) -> str:
    sentences = []
    for info in sessions[:_SESSIONS_CHECKED]:
        session = transcript if info.name == transcript.name else transcript.sibling(info.name)
        sentences.append(str(damage_of(session)))
    return " ".join(filter(None, sentences))


def _wide_scope(transcript: Transcript, scope: str | None, host: str) -> tuple[list[SessionInfo], str]:
    """The sessions to search, and the words for them."""
    sessions = transcript.connection.sessions()
    how = "matching words"
    if transcript.exists:
        how += f" (this is session {transcript.name})"
    if scope == "all":
        return sessions, f"all sessions, {how}"
    project = transcript.project
    sessions = in_their_projects(sessions, transcript.connection.store, project)
    in_project = [info for info in sessions if info.project == project]
    if scope == "project" and project:
        return in_project, f"project {project}, {how}"
    if scope == "project":
        raise BadInput("There is no project here: the server runs in / or the home folder. Use scope=all.")
    of_host = [info for info in in_project if info.host == host]
    return of_host, f"this host's sessions, {how} (name a session for exact text, or use scope=all)"


def _make_searchable(transcript: Transcript, sessions: list[SessionInfo]) -> None:
    behind = [info for info in sessions if info.searchable < info.last]
    for info in behind:
        if info.name == transcript.name:
            update_words(transcript)
        else:
            update_words(transcript.sibling(info.name))
    if len(behind) >= _MANY_SESSIONS:
        transcript.connection.speed_up_search()


def _those_that_fit(hits: list[Hit]) -> list[Hit]:
    """As many as a reply has room for, and at least one."""
    size = 0
    for count, hit in enumerate(hits):
        size += reply_bytes(str(hit))
        if count and size > limits.REPLY_CHARS:
            return hits[:count]
    return hits


def _explain_miss(query: Query, on_other_branches: bool) -> str:
    text = ""
    for name, value in (("role", query.role), ("tool", query.tool), ("offset", query.offset)):
        if value:
            text += f", with {name}={value!s:.80}"
    if on_other_branches and query.widest != "session":
        text += f". Its earlier or abandoned branches have some: use scope={query.widest}"
    return text
