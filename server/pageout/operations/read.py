"""`transcript_search` by ref: originals, in pages."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pageout import limits
from pageout.archive.damage import SEE_DOCTOR, damage_of
from pageout.archive.transcript import Transcript
from pageout.compaction.excerpts import REREAD, has_placeholder
from pageout.conversation.entry import Entry
from pageout.conversation.refs import Ref
from pageout.errors import BadInput
from pageout.operations.replies import cut_to_fit
from pageout.search.origins import origins, plain_label, signed
from pageout.search.word_index import update_words
from pageout.wires import images_in

_MOST_IMAGES = 4


@dataclass
class Page:
    ref: str
    session: str
    origin: str
    text: str
    next_offset: int | None = None
    images: list[tuple[str, str]] = field(default_factory=list)
    """Media type and base64 data."""
    damage: str = ""
    """Names the entries of the ref that cannot be read whole."""
    speaker: str = ""
    day: str = ""

    @property
    def label(self) -> str:
        """Its origin, with who wrote it and when."""
        return signed(self.origin, self.speaker, self.day)

    def __str__(self) -> str:
        lines = [f"[{self.ref} {self.label}; session {self.session}]", self.text]
        if self.damage:
            lines.append(f"[{self.damage} {SEE_DOCTOR}]")
        if has_placeholder(self.text):
            lines.append(f"[{REREAD}]")
        if self.next_offset is not None:
            lines.append(f"[Partial. Continue with ref={self.ref} offset={self.next_offset}]")
        return "\n".join(lines)


def read(transcript: Transcript, ref: Ref, offset: int) -> Page:
    """The page of an entry, or of a range of entries, that starts `offset` characters in."""
    info = transcript.info
    if offset < 0:
        raise BadInput("offset must be 0 or more.")
    if ref.first > info.last:
        held = f"It holds po:1-{info.last}." if info.last else "Nothing is archived under that name."
        raise BadInput(f"Session {transcript.name} has no {ref}. {held}")
    if ref.last <= info.expired:
        return Page(str(ref), transcript.name, "expired", "This was removed by `pageout forget` or `pageout gc`.")
    transcript.note_read()
    update_words(transcript)
    if ref.first != ref.last:
        return _page(transcript, ref, "range", _range(transcript, ref), offset)
    entry = transcript.entries([ref.first], media=True).get(ref.first)
    if not entry and transcript.stored.outline(ref.first):
        raise BadInput(f"{ref} of session {transcript.name} is damaged in the archive. {SEE_DOCTOR}")
    if not entry:
        raise BadInput(f"{ref} is not in session {transcript.name}: it is damaged, or it was left behind by a fork.")
    page = _page(transcript, ref, _origin(transcript, ref, entry), iter([entry.readable()]), offset)
    page.speaker, page.day = entry.speaker, entry.day
    if not offset:
        page.images = images_in(entry)[:_MOST_IMAGES]
    return page


def _range(transcript: Transcript, ref: Ref) -> Iterator[str]:
    """A range follows one branch: the current one, unless it ends on another. A day is given where it changes."""
    branch = transcript.branch()
    last = min(ref.last, transcript.info.last)
    if ref.last == last and last not in branch:
        branch = transcript.branch(last)
    day_shown = ""
    for entry in transcript.walk([(ref.first, last)]):
        if entry.number not in branch:
            continue
        new_day = ""
        if entry.day and entry.day != day_shown:
            new_day = day_shown = entry.day
        label = signed(plain_label(transcript, entry), entry.speaker, new_day)
        yield f"[{Ref(entry.number, entry.number, ref.session)} {label}]\n{entry.readable()}\n"


def _origin(transcript: Transcript, ref: Ref, entry: Entry) -> str:
    branch = transcript.branch()
    (origin,) = origins(transcript, branch, [entry])
    labels = [origin.label]
    if origin.changed:
        labels.append(f"file changed later, at {Ref(origin.changed, origin.changed, ref.session)}")
    if entry.number not in branch:
        labels.append("abandoned branch")
    return "; ".join(labels)


def _page(transcript: Transcript, ref: Ref, origin: str, pieces: Iterator[str], offset: int) -> Page:
    text, position = "", 0
    for piece in pieces:
        start = max(offset - position, 0)
        text += piece[start : start + limits.REPLY_CHARS + 1]
        position += len(piece)
        if len(text) > limits.REPLY_CHARS:
            break
    if offset and offset >= position:
        raise BadInput(f"{ref} has {position:,} characters, so offset {offset:,} is past its end.")
    page = Page(str(ref), transcript.name, origin, cut_to_fit(text[: limits.REPLY_CHARS]))
    page.damage = str(damage_of(transcript, range(ref.first, ref.last + 1)).of_entries())
    if len(page.text) < len(text):
        page.next_offset = offset + len(page.text)
    return page
