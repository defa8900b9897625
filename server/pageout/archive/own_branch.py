"""Several live conversations may share a session's name. Each reads and writes its own branch."""

from dataclasses import replace

from pageout.archive.records import SessionInfo
from pageout.archive.transcript import Transcript


class _HeldTranscript(Transcript):
    """A transcript whose current branch stays the same, whatever others append."""

    def __init__(self, transcript: Transcript, head: int) -> None:
        super().__init__(transcript.connection, transcript.name)
        self._head = head

    @property
    def info(self) -> SessionInfo:
        return replace(self.stored.info, head=self._head)


def seen_from(transcript: Transcript, head: int) -> Transcript:
    """The session as the conversation sees it whose history last ended at `head`. 0 stands for none."""
    info = transcript.info
    if not info.expired < head <= info.last:
        return transcript
    # Another process may have taken the same conversation further.
    if head != info.head and transcript.branch().passes(head):
        head = info.head
    return _HeldTranscript(transcript, head)
