"""Read what a calendar shows of an iCalendar invitation (RFC 5545)."""

from collections.abc import Iterator

from icalendar.parser import Contentlines

from spamfilter.mail import decoding
from spamfilter.mail.documents.formats import File, Format, embedded

_SHOWN = frozenset({"SUMMARY", "DESCRIPTION", "LOCATION", "COMMENT", "URL", "ATTACH"})
_HTML_DESCRIPTION = "X-ALT-DESC"  # Outlook shows it in place of DESCRIPTION


def unpack(content: bytes, charset: str) -> Iterator[File]:
    """Yield the text of the events, then any HTML descriptions and attached documents.

    It is read by the line, because the library refuses a whole calendar over one bad line.
    """
    texts: list[str] = []
    files: list[File] = []
    is_alarm = False
    lines = Contentlines.from_ical(decoding.to_text(content, charset, []))  # type: ignore[no-untyped-call]
    for line in filter(None, lines):
        try:
            name, parameters, value = line.parts()
        except ValueError:
            continue
        name, encoding = name.upper(), str(parameters.get("ENCODING", "")).lower()
        data = decoding.undo_transfer_encoding(value.encode(), encoding, [])
        if name in ("BEGIN", "END"):
            is_alarm = (name, value.upper()) == ("BEGIN", "VALARM")
        elif name == "ATTACH" and encoding == "base64":
            files += embedded(data, str(parameters.get("FMTTYPE", "")).lower())
        elif name == _HTML_DESCRIPTION:
            files.append(File(Format.HTML, data, "utf-8"))
        elif name in _SHOWN and not is_alarm:
            texts.append(decoding.to_text(data, "utf-8", []))
    yield File(Format.TEXT, "\n".join(dict.fromkeys(texts)).encode())
    yield from files
