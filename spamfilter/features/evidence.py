"""Choose the text of a message that counts as evidence, within fixed budgets."""

import re
from functools import lru_cache
from typing import NamedTuple

from spamfilter.features.text import visible_line
from spamfilter.mail.annotations import SUBJECT_TAG, is_annotation
from spamfilter.mail.invisible import unusual
from spamfilter.mail.message import Message

MAX_BODY_WORDS = 1_200
"""Reading further did not lower the replay loss."""
MAX_BODY_CHARACTERS = 8_000
"""The same budget for scripts without spaces."""
LEAD_WORDS, LEAD_CHARACTERS = 8, 80
"""Short enough to be the author's own words, ahead of any footer."""
MAX_FIELDS = 100
MAX_FIELD_CHARACTERS = 400
"""Longer values are signatures and recipient lists."""
MAX_HTML_SOURCE_CHARACTERS = 2_000
MAX_NAME_WORDS, MAX_NAME_CHARACTERS = 50, 1_000
"""Of each kind: link hosts, image hosts, files."""

_AUTHOR_FIELDS = frozenset(
    {"from", "to", "cc", "replyto", "messageid", "contenttype", "xmailer", "useragent"}
)
_SUBJECT_TAG = re.compile(SUBJECT_TAG)
_NOT_ALPHANUMERIC = re.compile("[^a-z0-9]")
_ADDRESS = re.compile(r"(?<![^\s<])[^\s<>@]++@[^\s<>]++")
_HOST = re.compile(r"://(?:[^\s/?#@]{0,100}@)?([\w.-]{1,100})")
_DATE_SHAPE = str.maketrans(
    dict.fromkeys("0123456789", "0") | dict.fromkeys("abcdefghijklmnopqrstuvwxyzADFJMNOSTW", "a")
)


class Evidence(NamedTuple):
    """Normalised text, ready to be hashed."""

    body: str
    subject: str
    lead: str
    """The subject and the body's first words."""
    sender: str
    """The From address."""
    author: str
    """The fields that the sender's own software wrote."""
    lines: str
    """The structure and each field: one a line, after a label of letters and digits."""
    html: str


class _Header(NamedTuple):
    lines: list[str]
    subjects: list[str]
    authored: list[str]
    senders: list[str]


def gather(message: Message) -> Evidence:
    """Collect the evidence of a parsed message."""
    body = visible_line(message.text, MAX_BODY_WORDS, MAX_BODY_CHARACTERS)
    fields, subjects, authored, senders = _header(message.fields)
    subject = " ".join(subjects)
    addresses = senders and _ADDRESS.findall(senders[0])
    html = message.html[: 2 * MAX_HTML_SOURCE_CHARACTERS]
    return Evidence(
        body=body,
        subject=subject,
        lead=f"{subject} {visible_line(body, LEAD_WORDS, LEAD_CHARACTERS)}",
        sender=addresses[-1].casefold() if addresses else "",
        author="\n".join(authored),
        lines="\n".join(_structure(message, body) + fields),
        html=html and visible_line(html, MAX_HTML_SOURCE_CHARACTERS, MAX_HTML_SOURCE_CHARACTERS),
    )


@lru_cache(maxsize=1024)
def _role(field_name: str) -> tuple[str, str]:
    """Return the start of a field's line, and which of the special kinds it is, if any."""
    name = field_name.lower().rstrip()
    label = "" if is_annotation(name) else _NOT_ALPHANUMERIC.sub("", name)[:MAX_FIELD_CHARACTERS]
    if label in ("subject", "from"):
        kind = label
    elif label in _AUTHOR_FIELDS:
        kind = "author"
    elif label.endswith(("date", "time")):
        kind = "date"
    else:
        kind = "received" if label.endswith("received") else ""
    return label and f"field{label} ", kind


def _header(fields: list[tuple[str, str]]) -> _Header:
    if len(fields) > MAX_FIELDS:
        fields = [field for field in fields if _role(field[0])[0]]
        fields.sort(key=lambda field: _role(field[0])[1] not in ("subject", "from", "author"))
        del fields[MAX_FIELDS:]
    found = _Header([], [], [], [])
    lines = found.lines
    are_plain = not unusual("".join([value for _, value in fields]))
    for name, value in fields:  
        start, kind = _role(name)
        if not start:
            continue
        if len(value) > MAX_FIELD_CHARACTERS or not are_plain:
            value = visible_line(value, MAX_FIELD_CHARACTERS, MAX_FIELD_CHARACTERS)
        elif kind and kind != "received":  # elsewhere, white space only parts the tokens
            value = " ".join(value.split())
        if not kind:
            pass
        # Junk folders are recent and archives old, so dates would teach that new mail is spam.
        elif kind == "received":
            value = value.rsplit(";", 1)[0]
        elif kind == "date":
            value = value.translate(_DATE_SHAPE)
        elif kind == "subject":
            found.subjects.append(value := _SUBJECT_TAG.sub("", value).strip())
        else:
            found.authored.append(value)
            if kind == "from":
                found.senders.append(value)
        lines.append(start + value)
    return found


def _structure(message: Message, body: str) -> list[str]:
    links, images = message.links, message.images
    named = (
        ("link ", _hosts([*links, body] if "://" in body else links)),
        ("image ", _hosts(images)),
        ("file ", message.filenames),
        ("type ", message.media_types),
        ("defect ", message.defects),
    )
    lines = [
        label + visible_line(" ".join(names), MAX_NAME_WORDS, MAX_NAME_CHARACTERS)
        for label, names in named
        if names
    ]
    lines.append(
        f"size text{len(body).bit_length()} links{len(links).bit_length()}"
        f" images{len(images).bit_length()}"
    )
    return lines


def _hosts(addresses: list[str]) -> list[str]:
    return addresses and list(dict.fromkeys(map(str.lower, _HOST.findall(" ".join(addresses)))))
