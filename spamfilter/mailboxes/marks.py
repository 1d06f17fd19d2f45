"""What is known of one message apart from its folder: its flags, and the traces of its delivery."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from spamfilter.bayes.verdict import Verdict
from spamfilter.mail import header
from spamfilter.mail.annotations import DECIDED_BY, VERDICT_FIELD

# RFC 9051 section 2.3.2, and the spellings of Thunderbird and Apple Mail.
_JUNK_KEYWORDS = frozenset({"$junk", "junk", "$phishing"})
_NOT_JUNK_KEYWORDS = frozenset({"$notjunk", "notjunk", "nonjunk", "$nonjunk"})
_LOOKED_AT_FLAGS = frozenset({r"\seen", r"\answered", "$forwarded"})
_DISCARDED_FLAGS = frozenset({r"\deleted", r"\draft"})

_verdicts = header.field_finder((VERDICT_FIELD,))
_VERDICTS = {verdict.encode(): verdict for verdict in Verdict}
# What `spamfilter-bogo -p` writes, under any field name. bogofilter's own versions start at 1.
_BOGO_VERDICT = re.compile(rb": (\w+), tests=bogofilter, spamicity=[\d.]+, version=0\.(.*)")
_traces = header.field_finder(
    ("received", "return-path", "delivered-to", "x-original-to", "envelope-to", VERDICT_FIELD)
)
_SUBMITTED_TO_GMAIL = re.compile(rb"\sby\s+smtp\.gmail\.com\s+with\s+(?:E|UTF8)SMTPSA\s")
_BY = re.compile(rb"\sby\s")


class Marks(NamedTuple):
    """The marks on one message."""

    seen: bool | None = None
    """Whether it was read or answered. None where the format has no such mark, as in `.eml`."""
    is_new: bool = False
    """Whether it still lies where it was delivered, as far as the mail store shows."""
    is_discarded: bool = False
    """Whether it is marked as deleted, or as a draft."""
    junk: bool | None = None
    """What a junk or not-junk keyword says. It may be the user's word or a client's guess."""
    verdict: Verdict | None = None
    """The verdict that we gave it at delivery, if any."""
    is_ruled: bool = False
    """Whether that verdict was a rule's, such as a sender's list, and not the model's."""


def of_flags(flags: Iterable[str]) -> Marks:
    """Read IMAP flags and keywords. The other stores' marks are translated into these."""
    found = frozenset(map(str.lower, flags))
    return Marks(
        seen=bool(found & _LOOKED_AT_FLAGS),
        is_new=r"\recent" in found,
        is_discarded=bool(found & _DISCARDED_FLAGS),
        # Some clients put "not junk" on all mail that they pass, and others do not clear it.
        junk=True if found & _JUNK_KEYWORDS else False if found & _NOT_JUNK_KEYWORDS else None,
    )


def with_verdict(marks: Marks, raw: bytes) -> Marks:
    """Add our own verdict from a message's header."""
    head = header.split(raw)[0]
    if fields := _verdicts(head):
        word, _, rest = fields[0][1].partition(b";")
    elif b"tests=bogofilter" in head and (found := _BOGO_VERDICT.search(head)):
        word, rest = found[1].lower(), found[2]
    else:
        return marks
    return marks._replace(verdict=_VERDICTS.get(word.strip()), is_ruled=DECIDED_BY.encode() in rest)


def verdict_of(raw: bytes) -> Verdict | None:
    """Read our own verdict from a message's header."""
    return with_verdict(Marks(), raw).verdict


def was_delivered(raw: bytes) -> bool:
    """Tell mail that came in from a copy that its author kept.

    A sender can add fields, but cannot keep the receiving server from adding its own.
    """
    traces = [(name.lower(), value) for name, value in _traces(header.split(raw)[0])]
    # Gmail keeps what a client submits to it, with a Return-Path and this one hop.
    match [trace for trace in traces if trace[0] != b"return-path"]:
        case [(b"received", hop)] if len(_BY.findall(hop)) == 1 and _SUBMITTED_TO_GMAIL.search(hop):
            return False
    return bool(traces)
