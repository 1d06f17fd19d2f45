"""Read a message as its reader sees it. Any bytes are a message, and the work on one is bounded."""

from dataclasses import dataclass, field

from spamfilter.mail import fields, invisible, shown
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.parts import MESSAGE_TYPES, Part, Structure

MAX_TEXT_BYTES = 8_000_000
"""The budget of all text parts. Each may use half of what is left, so none starves the next."""
MAX_LISTED_PARTS = 200
"""Only so many parts have their types and file names listed."""
PREHEADER_CHARACTERS = 300
"""Hidden text up to this length may be the preview line of a newsletter."""


@dataclass(slots=True)
class Message:
    """The parts of a message that can be evidence."""

    fields: list[tuple[str, str]] = field(default_factory=list)
    """The top header: each name as written, and its decoded value."""
    text: str = ""
    """What the body shows."""
    asides: list[str] = field(default_factory=list)
    """The texts beside the body: of documents, and of a plain alternative that differs from it."""
    html: str = ""
    """How the first HTML part shown is built: its first tags, without prose or anything hidden."""
    links: list[str] = field(default_factory=list)
    link_labels: list[tuple[str, str]] = field(default_factory=list)
    """The text and the target of each link whose text looks like an address."""
    images: list[str] = field(default_factory=list)
    filenames: list[str] = field(default_factory=list)
    media_types: list[str] = field(default_factory=list)
    """The type of each part, containers included."""
    defects: list[str] = field(default_factory=list)
    """Damage, disguises and limits reached: one word for each kind."""

    def subject(self) -> str:
        """Return the subject as a mail reader lists it."""
        subjects = (value for name, value in self.fields if name.lower() == "subject")
        return " ".join(next(subjects, "").split())


def parse(raw: bytes) -> Message:
    """Parse a message, or bare text."""
    message = Message()
    defects = message.defects
    structure = Structure(raw, defects)
    listed = structure.parts[:MAX_LISTED_PARTS]
    message.media_types = [part.media_type for part in listed]
    message.filenames = list(filter(None, map(Part.filename, listed)))
    start, end = structure.head
    message.fields = fields.decode(structure.raw[start:end], defects)
    reader = _Reader(message)
    reader.read(structure)
    message.text = "".join(reader.texts)
    if reader.hidden_characters:
        defects.append("hidden" if reader.hidden_characters <= PREHEADER_CHARACTERS else "padding")
    if reader.markup.is_exceeded:
        defects.append("markup")
    subjects = [value for name, value in message.fields if name == "Subject"]
    if any(map(invisible.splits_a_word, (message.text, *subjects))):
        defects.append("invisible")
    message.defects = list(dict.fromkeys(defects))
    return message


class _Reader:
    """Gathers the text of one message, within the budgets that its parts share."""

    def __init__(self, message: Message) -> None:
        self.message = message
        self.texts: list[str] = []
        self.hidden_characters = 0
        self.markup = Budget()
        self._bytes_left = MAX_TEXT_BYTES
        self._may_unpack = True

    def read(self, structure: Structure) -> None:
        body, attached = shown.text_parts(structure, self.message.defects)
        for part in body:
            self._read_part(part, structure.raw)
        # Attached text is out of sight, unless it is all that the message has to show.
        if attached and not self.message.images and all(map(invisible.is_blank, self.texts)):
            for part in attached:
                self._read_part(part, structure.raw)

    def _read_part(self, part: Part, raw: bytes) -> None:
        message = self.message
        share = self._bytes_left // 2
        self._bytes_left -= min(share, max(part.end - part.start, 0))
        content = shown.content_of(part, raw, share, message.defects)
        if part.media_type in MESSAGE_TYPES:
            # Only an encoded message is a leaf. One is read, as each could hold another.
            if self._may_unpack:
                self._may_unpack = False
                self.read(Structure(content, message.defects))
            return
        text, is_html = shown.as_text(part, content, message.defects)
        if is_html:
            from spamfilter.mail.markup.page import render  # noqa: PLC0415 - slow to load

            page = render(text, self.markup)
            text = page.text
            message.html = message.html or page.layout
            message.links += page.links
            message.images += page.images
            self.hidden_characters += page.hidden_characters
        self.texts += (text, "\n")
