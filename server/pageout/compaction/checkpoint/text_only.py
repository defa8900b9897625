"""The story, with the newest steps and unread results, as one text: for hosts that take only that, and to resume."""

from pageout.compaction.checkpoint import Checkpoint
from pageout.compaction.checkpoint.names import add_names
from pageout.compaction.checkpoint.newest_steps import newest_uses, tell_results
from pageout.compaction.checkpoint.sections import Section, StoryShare
from pageout.compaction.past import Past


def as_text(past: Past, chars: int) -> str:
    """It is measured in characters, as hosts measure what a hook may add."""
    room = chars
    while True:
        text = _filled(past, room)
        if len(text) <= chars or room <= 0:
            return text
        room -= len(text) - chars


def _filled(past: Past, room: int) -> str:
    checkpoint = Checkpoint(past, room, len, str, ())
    allocator, story = checkpoint.allocator, checkpoint.story
    unread, read = newest_uses(past)
    checkpoint.add_task(reserve=room // 2)
    tell_results(story, past, unread, "not read yet", allocator.reserve_after(StoryShare.UNREAD_IN_TEXT))
    tell_results(story, past, read, "", allocator.reserve_after(StoryShare.NEWEST_STEPS_IN_TEXT))
    checkpoint.add_story(story.size + int(allocator.room * StoryShare.WHOLE_IN_TEXT))
    checkpoint.add_files_read()
    add_names(allocator, past.ledger, [], "".join(allocator.parts()), int(room * Section.NAMES.share))
    return "".join(checkpoint.finish())
