"""Wire formats, to and from entries. Host logs are in `logs`."""

from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from pageout.conversation.entry import Entry, Message
from pageout.errors import BadInput
from pageout.protocols import Wire
from pageout.wires.anthropic import ANTHROPIC, PLAIN_TEXT
from pageout.wires.detection import doubt_about, likely_format
from pageout.wires.openai_chat import OPENAI_CHAT
from pageout.wires.openai_responses import OPENAI_RESPONSES
from pageout.wires.sdk_objects import as_messages as as_messages

_LOADED_WHEN_MET = ("gemini", "bedrock", "vercel")
"""Each is `WIRE` in the module of its name. Hooks do not meet them, and should not wait for them."""
_WHAT_IS_READ = (
    "Pageout reads Anthropic Messages (anthropic), OpenAI Chat (openai-chat), OpenAI Responses (openai-responses), "
    "Gemini contents (gemini), Bedrock Converse (bedrock) and Vercel model messages (vercel)"
)


class _Wires(Mapping[str, Wire]):
    def __init__(self, *loaded: Wire) -> None:
        self._loaded = {wire.name: wire for wire in loaded}
        self._names = (*self._loaded, *_LOADED_WHEN_MET)

    def __getitem__(self, name: str) -> Wire:
        if name not in self._loaded and name in _LOADED_WHEN_MET:
            self._loaded[name] = import_module(f"{__name__}.{name}").WIRE
        return self._loaded[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


WIRES = _Wires(ANTHROPIC, OPENAI_CHAT, OPENAI_RESPONSES)
"""The formats that a caller can ask for, by name."""
STORED_WIRES = _Wires(ANTHROPIC, OPENAI_CHAT, OPENAI_RESPONSES, PLAIN_TEXT)
"""The formats that an archived entry can have, by name."""


class History(NamedTuple):
    """A list of messages, with its format and its entries."""

    messages: list[Message]
    wire: Wire
    entries: list[Entry]

    @classmethod
    def of(cls, given: Any, format: str | None = None) -> "History":
        """Read what a caller passed as `messages`. Raises `BadInput` if it is not a valid history."""
        messages = as_messages(given)
        wire = detect(messages, format)
        return cls(messages, wire, wire.split(messages))


def wire_named(format: object) -> Wire:
    """Raises `BadInput` if there is none."""
    if not isinstance(format, str) or format not in WIRES:
        raise BadInput(f"There is no format {format!r}. The formats are {', '.join(WIRES)}.")
    return WIRES[format]


def likely_wire(messages: Sequence[Message]) -> Wire:
    """The format that the messages point to first, or else `PLAIN_TEXT`. It may not claim all of them."""
    return STORED_WIRES[likely_format(messages)]


def detect(messages: Sequence[Message], format: str | None = None) -> Wire:
    """The format that claims a history: the one named, or the one that it shows. Raises `BadInput` if none does."""
    wire = likely_wire(messages) if format is None else wire_named(format)
    for index, message in enumerate(messages):
        if not wire.claims(message):
            raise BadInput(f"messages[{index}] {_why_unclaimed(message, wire)}. {_WHAT_IS_READ}, one at a time.")
    if format is None:
        refuse_if_in_doubt(messages, wire)
    return wire


def refuse_if_in_doubt(messages: Sequence[Message], wire: Wire) -> None:
    doubt = doubt_about(messages, wire.name)
    if doubt:
        raise BadInput(f"The format is in doubt: {doubt}. {_WHAT_IS_READ}. Convert it, or name one as `format`.")


def _why_unclaimed(message: Message, wire: Wire) -> str:
    own = likely_wire([message])
    if own is not wire and own is not PLAIN_TEXT:
        return f"is {own.name}, but the history is read as {wire.name}"
    if wire is PLAIN_TEXT:
        return "is in no known format"
    return f"is not valid {wire.name}"


def images_in(entry: Entry) -> list[tuple[str, str]]:
    """The media type and base64 data of each image that an entry is or holds."""
    return STORED_WIRES.get(entry.format, PLAIN_TEXT).images(entry)
