"""Choose the text of a message that counts as evidence, within fixed budgets."""

from typing import NamedTuple

from spamfilter.features.header import gather_header
from spamfilter.features.relations import relations_of
from spamfilter.features.text import visible_line
from spamfilter.mail.domains import hosts_in
from spamfilter.mail.message import Message

MAX_BODY_WORDS = 1_200
"""Reading further did not lower the replay loss."""
MAX_BODY_CHARACTERS = 8_000
"""The same budget for scripts without spaces."""
LEAD_WORDS, LEAD_CHARACTERS = 8, 80
"""How much of the body joins the subject as the lead: the author's own words, not a footer."""
MAX_HTML_SOURCE_CHARACTERS = 2_000
MAX_NAME_WORDS, MAX_NAME_CHARACTERS = 50, 1_000
"""The budget for each kind of name: link hosts, image hosts and files."""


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
    body = visible_line(message.text, MAX_BODY_WORDS, MAX_BODY_CHARACTERS)
    header, hosts = gather_header(message.fields), link_hosts(message, body)
    html = message.html[: 2 * MAX_HTML_SOURCE_CHARACTERS]
    return Evidence(
        body=body,
        subject=header.subject,
        lead=f"{header.subject} {visible_line(body, LEAD_WORDS, LEAD_CHARACTERS)}",
        sender=header.sender,
        author=header.author,
        lines="\n".join(_structure(message, body, hosts) + header.lines),
        html=html and visible_line(html, MAX_HTML_SOURCE_CHARACTERS, MAX_HTML_SOURCE_CHARACTERS),
        relations=relations_of(message, header, body, hosts),
    )


def link_hosts(message: Message, body: str) -> list[str]:
    """List the hosts of a message's links, and of the addresses that its text spells out."""
    return hosts_in([*message.links, body] if "://" in body else message.links)


def named_line(label: str, names: list[str]) -> str:
    """Write names of one kind as a line of evidence."""
    return f"{label} {visible_line(' '.join(names), MAX_NAME_WORDS, MAX_NAME_CHARACTERS)}"


def _structure(message: Message, body: str, hosts: list[str]) -> list[str]:
    links, images = message.links, message.images
    named = (
        ("link", hosts),
        ("image", hosts_in(images)),
        ("file", message.filenames),
        ("type", message.media_types),
        ("defect", message.defects),
    )
    lines = [named_line(label, names) for label, names in named if names]
    lines.append(
        f"size text{len(body).bit_length()} links{len(links).bit_length()}"
        f" images{len(images).bit_length()}"
    )
    return lines
