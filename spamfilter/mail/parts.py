"""Find the MIME parts of a message in one pass over its bytes, without copying them.

The standard `email` package takes longer to parse a message than we may take to classify it.
"""

import re
from dataclasses import dataclass, field

from spamfilter.mail import fields, header

MAX_PARTS = 25_000
"""The most parts that are read, at any depth. A run of empty parts counts as one."""
MAX_DASHED_LINES = 1_000_000
"""The most lines starting with `--` that are compared with the boundaries."""

MESSAGE_TYPES = ("message/rfc822", "message/global")

_ENCODING = re.compile(rb"base64|quoted-printable")
_MEDIA_TYPE = re.compile(rb'\s*+(?:\([^)]*+\)\s*+)?"?([\w.+-]{1,127})\s*+/\s*+([\w.+-]{1,127})')
_BOUNDARY = re.compile(rb"""boundary\s*+=\s*+(?:"([^"]+)"|([^\s;"]+))""", re.IGNORECASE)
_CHARSET = re.compile(rb"""charset\s*+=\s*+["']?([\w.:-]{1,40})""", re.IGNORECASE)
_DASHED_LINE = re.compile(rb"\n--(.*+)(?>\s*?\n--\1(?=\n))*+")
_PART_HEADER = re.compile(rb"\ncontent-t", re.IGNORECASE)


@dataclass(slots=True, eq=False, repr=False)
class Part:
    """A message or one of its parts. Its content is `raw[start:end]`."""

    media_type: str
    fields: dict[bytes, bytes]
    """Its Content-* fields, by the rest of their names in lower case."""
    start: int
    end: int
    children: list["Part"] = field(default_factory=list)
    boundaries: list[bytes] = field(default_factory=list)
    """While the part is open: its declared boundary, then any that the mailer used instead."""

    def is_multipart(self) -> bool:
        """Tell whether it is declared to have parts."""
        return self.media_type.startswith("multipart/")

    def transfer_encoding(self) -> str:
        """Return the encoding's name, or nothing if the content is not encoded."""
        encoding = _ENCODING.search(self.fields.get(b"transfer-encoding", b"").lower())
        return encoding[0].decode() if encoding else ""

    def charset(self) -> str:
        """Return the declared charset in lower case, if any."""
        return charset_in(self.fields.get(b"type", b""))

    def filename(self) -> str:
        """Return the name of the attached file, if any."""
        named = [
            b"Content-%b:%b\n" % item for item in self.fields.items() if b"name" in item[1].lower()
        ]
        return fields.filename(b"".join(named)) if named else ""


def charset_in(text: bytes) -> str:
    """Return the value of the first charset parameter in lower case, or an empty string."""
    charset = _CHARSET.search(text)
    return charset[1].decode().lower() if charset else ""


class Structure:
    """The parts of one message."""

    def __init__(self, raw: bytes, defects: list[str]) -> None:
        self.raw, start = header.locate(raw)
        self.parts: list[Part] = []
        """In the order of the file, so the first is the message itself."""
        self._defects = defects
        self._end = min(len(self.raw), header.MAX_READ_BYTES)
        self._open: list[Part] = []
        self._depths: dict[bytes, list[int]] = {}
        self.head = start, self._begin(start)
        """Where the top header starts and ends."""
        if self._open[-1].is_multipart():
            self._follow_boundaries()
        if self._end == header.MAX_READ_BYTES:
            defects.append("size")

    def _begin(self, start: int) -> int:
        """Open the part at `start` and any message that it is, and return the end of its header."""
        part, head_end = self._push(start)
        while part.media_type in MESSAGE_TYPES and not part.transfer_encoding():
            if len(self.parts) >= MAX_PARTS:
                break
            part, _ = self._push(header.skip_lead_in(self.raw, part.start))
        if part.is_multipart():
            declared = _BOUNDARY.search(part.fields[b"type"])
            self._add_boundary((declared[1] or declared[2]).rstrip() if declared else b"\n")
        return head_end

    def _push(self, start: int) -> tuple[Part, int]:
        head_end, content_start = header.extent(self.raw, start, self._end, self._defects)
        content = fields.content_fields(self.raw, start, head_end, self._defects)
        if declared := _MEDIA_TYPE.match(content.get(b"type", b"")):
            media_type = b"/".join(declared.groups()).decode().lower()
        elif self._open and self._open[-1].media_type == "multipart/digest":
            media_type = MESSAGE_TYPES[0]  # RFC 2046 section 5.1.5
        else:
            media_type = "text/plain"
        part = Part(media_type, content, content_start, self._end)
        if self._open:
            self._open[-1].children.append(part)
        self._open.append(part)
        self.parts.append(part)
        return part, head_end

    def _follow_boundaries(self) -> None:
        """Cut at each boundary (RFC 2046 section 5.1.1). An outer one closes all inner parts."""
        lines = _DASHED_LINE.finditer(self.raw, self._open[-1].start - 1, self._end)
        for count, line in enumerate(lines):
            if count == MAX_DASHED_LINES or len(self.parts) >= MAX_PARTS:
                self._defects.append("parts")
                return
            if line.end() < self._open[-1].start:
                continue  # a field's name
            name = line[1].rstrip()
            if name in self._depths or self._adopt_boundary(name, line.end()):
                container = self._close_inside(name, line.start())
                if container.boundaries[1:] and name == container.boundaries[0]:
                    container.children.clear()  # they were preamble after all
                    self._drop_boundaries(container, keep=1)
                self._begin(min(line.end() + 1, self._end))
            elif name.endswith(b"--") and name[:-2] in self._depths:
                self._drop_boundaries(self._close_inside(name[:-2], line.start()))

    def _adopt_boundary(self, name: bytes, line_end: int) -> bool:
        """Accept an undeclared boundary, if the declared one has not come and a header follows."""
        part = self._open[-1]
        if part.children or not part.boundaries or not _PART_HEADER.match(self.raw, line_end):
            return False
        self._defects.append("boundary")
        self._add_boundary(name)
        return True

    def _add_boundary(self, boundary: bytes) -> None:
        self._open[-1].boundaries.append(boundary)
        self._depths.setdefault(boundary, []).append(len(self._open))

    def _drop_boundaries(self, part: Part, keep: int = 0) -> None:
        while len(part.boundaries) > keep:
            boundary = part.boundaries.pop()
            self._depths[boundary].pop()
            if not self._depths[boundary]:
                del self._depths[boundary]

    def _close_inside(self, boundary: bytes, end: int) -> Part:
        """End all that is open inside the part with this boundary, and return that part."""
        depth = self._depths[boundary][-1]
        end -= self.raw.endswith(b"\r", 0, end)
        while len(self._open) > depth:
            part = self._open.pop()
            part.end = end
            self._drop_boundaries(part)
        return self._open[-1]
