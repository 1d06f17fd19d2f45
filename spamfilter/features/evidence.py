"""Choose the text of a message that counts as evidence, within fixed budgets."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from spamfilter.features.text import visible_line, visible_lines
from spamfilter.mail.annotations import SUBJECT_TAG, is_annotation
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
_TELLING_FIELDS = ("received", "date", "time", "subject")
"""By the ends of their names: those that can give the label away."""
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


def gather(message: Message) -> Evidence:
    """Collect the evidence of a parsed message."""
    body = visible_line(message.text, MAX_BODY_WORDS, MAX_BODY_CHARACTERS)
    fields = _fields(message)
    lines = _structure(message, body)
    lines += [f"field{label} {value}" for label, value in fields]
    subject = " ".join(value for label, value in fields if label == "subject")
    addresses = _ADDRESS.findall(next((value for label, value in fields if label == "from"), ""))
    source = message.html[: 2 * MAX_HTML_SOURCE_CHARACTERS]
    return Evidence(
        body=body,
        subject=subject,
        lead=f"{subject} {visible_line(body, LEAD_WORDS, LEAD_CHARACTERS)}",
        sender=addresses[-1].casefold() if addresses else "",
        author="\n".join(value for label, value in fields if label in _AUTHOR_FIELDS),
        lines="\n".join(lines),
        html=visible_line(source, MAX_HTML_SOURCE_CHARACTERS, MAX_HTML_SOURCE_CHARACTERS),
    )


@lru_cache(maxsize=1024)
def _label(field_name: str) -> str:
    """Return the name as one word, or nothing if the field is not evidence."""
    name = field_name.lower().rstrip()
    return "" if is_annotation(name) else _NOT_ALPHANUMERIC.sub("", name)[:MAX_FIELD_CHARACTERS]


def _fields(message: Message) -> list[tuple[str, str]]:
    fields = [
        (label, value)
        for name, values in message.fields.items()
        if (label := _label(name))
        for value in values
    ]
    if len(fields) > MAX_FIELDS:
        fields.sort(key=lambda field: field[0] != "subject" and field[0] not in _AUTHOR_FIELDS)
    values = visible_lines([value for _, value in fields[:MAX_FIELDS]], MAX_FIELD_CHARACTERS)
    return [
        (label, _without_tells(label, value) if label.endswith(_TELLING_FIELDS) else value)
        for (label, _), value in zip(fields, values, strict=False)
    ]


def _without_tells(label: str, value: str) -> str:
    # Junk folders are recent and archives old, so dates would teach that new mail is spam.
    if label.endswith("received"):
        return value.rsplit(";", 1)[0]
    if label.endswith(("date", "time")):
        return value.translate(_DATE_SHAPE)
    if label == "subject":
        return _SUBJECT_TAG.sub("", value).strip()
    return value


def _structure(message: Message, body: str) -> list[str]:
    named = {
        "link": _hosts([*message.links, body] if "://" in body else message.links),
        "image": _hosts(message.images),
        "file": message.filenames,
        "type": message.media_types,
        "defect": message.defects,
    }
    lines = [
        f"{label} " + visible_line(" ".join(names), MAX_NAME_WORDS, MAX_NAME_CHARACTERS)
        for label, names in named.items()
        if names
    ]
    sizes = (len(body), len(message.links), len(message.images))
    lines.append("size text{} links{} images{}".format(*map(int.bit_length, sizes)))
    return lines


def _hosts(addresses: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_HOST.findall(" ".join(addresses).lower())))
