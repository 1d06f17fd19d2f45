"""Read what mail servers found when they checked a message's sender (RFC 8601).

A sender can write an `Authentication-Results` field too. So a failure counts whoever reports it,
and a pass only if the user's own server does.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from spamfilter.mail.domains import registered

MAX_FIELD_CHARACTERS = 4_000
MAX_OWN_FIELDS = 8
"""Some servers write one for each method."""

_COMMENT_OR_QUOTE = re.compile(r'\([^()]*+\)|"([^"]*+)"')
_RESULT = re.compile(r"\s*+(spf|dkim|dmarc)(?:/1)?\s*+=\s*+([a-z]++)")
_IDENTITY = re.compile(r"\s(?:header\.(?:d|i|from)|smtp\.mailfrom)=(?:\S*@)?([\w.-]++)")
_RECEIVER = re.compile(r"\bby ([\w-]++\.[\w.-]++)")
_INTERNAL = (".internal", ".lan", ".local", ".localdomain", *"0123456789")


class Check(NamedTuple):
    """One result, in lower case."""

    method: str
    """`spf`, `dkim` or `dmarc`."""
    result: str
    domain: str
    """The registered domain that was checked, or empty if the server does not say."""


def checks_in(value: str) -> Iterator[Check]:
    """Yield the results in one field."""
    for clause in _plain(value.lower()).split(";"):
        if result := _RESULT.match(clause):
            identity = _IDENTITY.search(clause)
            yield Check(result[1], result[2], registered(identity[1]) if identity else "")


def fails_dmarc(value: str) -> bool:
    """Tell whether one field says that the From address is forged."""
    return any(check[:2] == ("dmarc", "fail") for check in checks_in(value))


def own_checks(fields: Iterable[tuple[str, str]]) -> list[Check]:
    """Return the results that the user's own server wrote. Without any, nothing is known.

    Servers add fields at the top, so the first host that says it received the message is the
    user's. Results are its own if they stand above its `Received` field (section 4.1), or if they
    bear its domain, which it removes from arriving mail (section 5), and no other host's field
    lies between.
    """
    own: list[str] = []
    home, has_left_home, is_exchange = None, False, False
    for name, value in fields:
        field = name.lower()
        if field == "received":
            if own:
                break
            # Exchange Online passes mail among several domains, and signs no results with a name.
            is_exchange = "with Microsoft SMTP Server" in value and (is_exchange or home is None)
            receiver = _receiver(value)
            home = home or receiver
            has_left_home |= receiver not in ("", home)
            if has_left_home and not is_exchange:
                break
        elif field == "authentication-results" and len(own) < MAX_OWN_FIELDS:
            server = value[:MAX_FIELD_CHARACTERS].partition(";")[0].strip().partition(" ")[0]
            if home is None or (is_exchange if "=" in server else registered(server) == home):
                own.append(value[:MAX_FIELD_CHARACTERS])
    return [check for value in own for check in checks_in(value)]


def _receiver(received: str) -> str:
    """Return the domain of the host that wrote a `Received` field, unless it has no public name."""
    host = _RECEIVER.search(_plain(received[:MAX_FIELD_CHARACTERS]))
    return "" if not host or host[1].endswith(_INTERNAL) else registered(host[1])


def _plain(value: str) -> str:
    """Drop comments, and make each quoted string one word, as both may hold a sender's text."""
    return _COMMENT_OR_QUOTE.sub(
        lambda found: "".join(found[1].replace(";", "").split()) if found[1] else " ", value
    )
