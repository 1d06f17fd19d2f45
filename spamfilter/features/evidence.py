"""Choose the text of a message that counts as evidence, within fixed budgets."""

import re
from typing import NamedTuple

from spamfilter.features.disguises import Disguises
from spamfilter.features.header import MAX_FIELD_CHARACTERS, Fields, gather_header
from spamfilter.features.relations import relations_of
from spamfilter.features.text import visible_ends, visible_line
from spamfilter.mail import links
from spamfilter.mail.message import Message

MAX_BODY_WORDS = 2_000
"""Of a longer body the start and the end are read."""
MAX_ASIDE_WORDS = 1_000
"""The budget that the texts beside the body share equally, so that none pushes out another."""
CHARACTERS_PER_WORD = 8
"""Turns each of those into a budget for scripts without spaces."""
LEAD_WORDS, LEAD_CHARACTERS = 8, 80
"""How much of the body joins the subject as the lead: the author's own words, not a footer."""
MAX_HTML_SOURCE_CHARACTERS = 2_000
MAX_NAME_WORDS, MAX_NAME_CHARACTERS = 50, 1_000
"""The budget for each kind of name: link hosts, image hosts and files."""

_SHOWN_WORDS = {"subject": re.compile(".+"), "from": re.compile(".+(?=<)")}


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
    relations: list[str]
    """How the parts agree with the From address."""


def gather(message: Message) -> Evidence:
    """Collect the evidence of a parsed message."""
    disguises = Disguises()
    written = " ".join(filter(None, passages(message, disguises)))
    # Hosts are taken as written, since a look-alike of a known host is another host.
    hosts = link_hosts(message, written)
    body = disguises.in_plain_letters(written)
    header = gather_header(_undisguised(message.fields, disguises))
    html = message.html[: 2 * MAX_HTML_SOURCE_CHARACTERS]
    return Evidence(
        body=body,
        subject=header.subject,
        lead=f"{header.subject} {visible_line(body, LEAD_WORDS, LEAD_CHARACTERS)}",
        sender=header.sender,
        author=header.author,
        lines="\n".join(_structure(message, body, hosts, disguises) + header.lines),
        html=html and visible_line(html, MAX_HTML_SOURCE_CHARACTERS, MAX_HTML_SOURCE_CHARACTERS),
        relations=relations_of(message, header, written, hosts),
    )


def body_of(text: str) -> str:
    """Return `Evidence.body` for a message that says only this."""
    disguises = Disguises()
    [written] = passages(Message(text=text), disguises)
    return disguises.in_plain_letters(written)


def passages(message: Message, disguises: Disguises) -> list[str]:
    """Return the body and each text beside it, in reading order and cut to its budget."""
    share = MAX_ASIDE_WORDS // max(len(message.asides), 1)
    budgets = [(message.text, MAX_BODY_WORDS), *((aside, share) for aside in message.asides)]
    return [
        visible_ends(disguises.in_reading_order(text), words, words * CHARACTERS_PER_WORD)
        for text, words in budgets
    ]


def _undisguised(fields: Fields, disguises: Disguises) -> Fields:
    """Undo disguises in the subject and the sender's name. An address stays as it is written."""

    def read(name: str, value: str) -> str:
        words = _SHOWN_WORDS.get(name.lower())
        if not words or not (shown := words.match(value)):
            return value
        line = visible_line(disguises.in_reading_order(shown[0]), *[MAX_FIELD_CHARACTERS] * 2)
        return f"{disguises.in_plain_letters(line)} {value[shown.end() :]}"

    return [field if field[1].isascii() else (field[0], read(*field)) for field in fields]


def link_hosts(message: Message, body: str) -> list[str]:
    """List the hosts of a message's links, and of the addresses that its text spells out."""
    return links.hosts(message.links + links.spelled_out(body))


def named_line(label: str, names: list[str]) -> str:
    """Write names of one kind as a line of evidence."""
    return f"{label} {visible_line(' '.join(names), MAX_NAME_WORDS, MAX_NAME_CHARACTERS)}"


def _structure(message: Message, body: str, hosts: list[str], disguises: Disguises) -> list[str]:
    named = (
        ("link", hosts),
        ("image", links.own_hosts(message.images)),
        ("file", message.filenames),
        ("type", message.media_types),
        ("defect", message.defects),
        ("disguise", sorted(disguises.found)),
    )
    lines = [named_line(label, names) for label, names in named if names]
    lines.append(
        f"size text{len(body).bit_length()} links{len(message.links).bit_length()}"
        f" images{len(message.images).bit_length()}"
    )
    return lines
