"""Read a message as its reader sees it. Any bytes are a message, and the work on one is bounded."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from spamfilter.mail import decoding, fields, invisible, shown
from spamfilter.mail.documents.formats import File, Format
from spamfilter.mail.documents.svg import svg_as_html
from spamfilter.mail.markup.budget import Budget
from spamfilter.mail.parts import MESSAGE_TYPES, Part, Structure

if TYPE_CHECKING:
    from spamfilter.mail.markup.page import Page

MAX_TEXT_BYTES = 8_000_000
"""The budget of all text parts. Each may use half of what is left, so none starves the next."""
MAX_LISTED_PARTS = 200
"""Only so many parts have their types and file names listed."""
PREHEADER_CHARACTERS = 300
"""Hidden text up to this length may be the preview line of a newsletter."""
MAX_DOCUMENTS = 6
"""How many documents of one message are unpacked, at any depth. Each may take a second."""
MAX_DOCUMENT_BYTES = 20_000_000
"""A document that takes more room in the message is not unpacked."""
MAX_INNER_MESSAGES = 3
"""How many signed or encoded messages are read inside one message."""
MAX_ASIDES = 20
MAX_ALTERNATIVES = 5
"""How many plain alternatives are compared with the body."""

_READ_DIRECTLY = (Format.TEXT, Format.HTML, Format.SVG)
_SAMPLE, _MIN_SAMPLED_LETTERS, _STEM_LETTERS = 20, 4, 8
_COMPARED_BYTES, _MAX_COMPARED_CHARACTERS = 2_000, 100_000
_PUNCTUATION = "!\"#&'()*,-.:;<=>?[]_|"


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
    if any(map(invisible.splits_a_word, (message.text, *message.asides, *subjects))):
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
        self._messages_left = MAX_INNER_MESSAGES
        self._documents_left = MAX_DOCUMENTS
        self._alternatives_left = MAX_ALTERNATIVES

    def read(self, structure: Structure) -> None:
        """Read the body of a message, and then what lies beside it."""
        raw, defects = structure.raw, self.message.defects
        body, attached = shown.text_parts(structure, defects)
        for part in body:
            self._read_part(part, raw)
        if structure.parts == body:
            return
        # Attached text and messages are out of sight, unless they are all that there is to show.
        is_blank = not self.message.images and all(map(invisible.is_blank, self.texts))
        done, last_resort = set(body), set(attached if is_blank else ())
        for part, parent in shown.leaves(structure, of_attached_messages=is_blank):
            if part in done:
                continue
            if format_ := shown.document_format(part, raw):
                self._read_document(format_, part, raw)
            elif part in last_resort:
                self._read_part(part, raw)
            elif (parent.media_type, part.media_type) == ("multipart/alternative", "text/plain"):
                self._read_alternative(part, raw)

    def _take_share(self, size: int) -> int:
        """Return how many bytes the next text may have, and charge it to the budget."""
        share = self._bytes_left // 2
        self._bytes_left -= min(share, max(size, 0))
        return share

    def _content_of(self, part: Part, raw: bytes) -> bytes:
        share = self._take_share(part.end - part.start)
        return shown.content_of(part, raw, share, self.message.defects)

    def _read_part(self, part: Part, raw: bytes) -> None:
        content = self._content_of(part, raw)
        if part.media_type in MESSAGE_TYPES:  # only an encoded message is a leaf
            self._read_inner_message(content)
            return
        text, is_html = shown.as_text(part, content, self.message.defects)
        if is_html:
            page = self._render(text)
            text = page.text
            self.message.html = self.message.html or page.layout
            self.message.images += page.images
        self.texts += (text, "\n")

    def _read_inner_message(self, raw: bytes) -> None:
        if self._messages_left:
            self._messages_left -= 1
            self.read(Structure(raw, self.message.defects))

    def _render(self, html: str) -> "Page":
        from spamfilter.mail.markup.page import render  # noqa: PLC0415 - slow to load

        page = render(html, self.markup)
        self.message.links += page.links
        self.message.link_labels += page.labels
        self.hidden_characters += page.hidden_characters
        return page

    def _read_alternative(self, part: Part, raw: bytes) -> None:
        """Keep a plain alternative that says something else, as previews and watches show it."""
        if not self._alternatives_left:
            return
        self._alternatives_left -= 1
        excerpt, _ = shown.as_text(part, shown.content_of(part, raw, _COMPARED_BYTES, []), [])
        if _says_something_else(excerpt, self.texts):
            self.message.defects.append("alternative")
            self.message.asides.append(shown.as_text(part, self._content_of(part, raw), [])[0])

    def _read_document(self, format_: Format, part: Part, raw: bytes) -> None:
        if format_ in _READ_DIRECTLY:
            self._read_file(File(format_, self._content_of(part, raw), part.charset()))
        elif part.end - part.start > MAX_DOCUMENT_BYTES:
            self.message.defects.append("document")
        else:
            load = partial(shown.content_of, part, raw, MAX_DOCUMENT_BYTES, [])
            self._unpack(format_, load, part.charset())

    def _unpack(self, format_: Format, load: Callable[[], bytes], charset: str) -> None:
        from spamfilter.mail.documents.unpacking import unpack  # noqa: PLC0415 - seldom needed

        self._documents_left -= 1
        files, is_whole = (
            unpack(format_, load, charset) if self._documents_left >= 0 else ([], False)
        )
        if not is_whole:
            self.message.defects.append("document")
        for file in files:
            if file.format is Format.MESSAGE:
                self._read_inner_message(file.content)
            elif file.format in _READ_DIRECTLY:
                share = self._take_share(len(file.content))
                self._read_file(file._replace(content=file.content[:share]))
            else:
                self._unpack(file.format, partial(bytes, file.content), file.charset)

    def _read_file(self, file: File) -> None:
        """Add a file of text, HTML or SVG to the asides, unless the message has said it before."""
        is_markup = file.format is not Format.TEXT
        charset = file.charset or (shown.declared_charset(file.content) if is_markup else "")
        text = decoding.to_text(file.content, charset, [])
        if is_markup:
            text = self._render(svg_as_html(text) if file.format is Format.SVG else text).text
        asides = self.message.asides
        if text.strip() and text not in asides and len(asides) < MAX_ASIDES:
            asides.append(text)


def _says_something_else(text: str, shown_texts: list[str]) -> bool:
    """Tell whether most of a sample of a text's words are missing from what is shown."""
    words = [word for word in text.split() if "/" not in word]  # addresses are not shown
    sample = (word.strip(_PUNCTUATION).lower() for word in words[:: len(words) // _SAMPLE + 1])
    stems = [word[:_STEM_LETTERS] for word in sample if len(word) >= _MIN_SAMPLED_LETTERS]
    shown_text = "".join(shown_texts)[:_MAX_COMPARED_CHARACTERS].lower()
    return 2 * sum(stem not in shown_text for stem in stems) > len(stems)
