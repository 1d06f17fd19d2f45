"""Decide from a message's SMTP envelope which layer classifies it, and whether it may be stopped.

To stop a message is to hold or reject it.
"""

import re
from itertools import takewhile

from spamfilter.server.events import Scan
from spamfilter.server.policy import Policy

ALWAYS_REACHABLE = frozenset({"postmaster", "abuse"})
"""Complaints about spam, and about the filter, go here (RFC 5321 section 4.5.1, RFC 2142)."""
MAX_RECIPIENT_CHARACTERS = 64_000
"""Room for the 1,000 recipients that Postfix allows. Mail for more is never stopped."""

_SOURCE_ROUTE = re.compile("^@[^:]*:")  # RFC 5321 section 4.1.2


class Envelope:
    """The sender's login state and the recipients of one message."""

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._addresses: set[str] = set()
        self._characters = 0
        self.is_authenticated = False
        """Whether the sender has logged in, and so is one of the site's own users."""

    def add_recipient(self, path: str) -> None:
        """Note an address as RCPT TO gave it."""
        self._characters += len(path)
        if self._characters <= MAX_RECIPIENT_CHARACTERS:
            address = _SOURCE_ROUTE.sub("", path.removeprefix("<").removesuffix(">"))
            self._addresses.add(address.lower())

    def scan(self, raw: bytes, queue_id: str) -> Scan:
        """Return the request to classify, with a sole recipient's layer or else the site's."""
        policy, scan = self._policy, Scan(raw, None, queue_id)
        if self._characters > MAX_RECIPIENT_CHARACTERS:
            return scan
        names = [self._names(address) for address in self._addresses]
        if len(names) == 1:
            whole, plain, _ = map(policy.layer, names[0])
            scan = scan._replace(layer=whole, fallback_layer=plain if plain != whole else None)
        is_exempt = self.is_authenticated or any(user in ALWAYS_REACHABLE for *_, user in names)
        if policy.stop_above == 1 or is_exempt:
            return scan
        layers = frozenset(filter(None, (policy.layer(name) for each in names for name in each)))
        return scan._replace(stop_above=policy.stop_above, recipient_layers=layers)

    def _names(self, address: str) -> tuple[str, str, str]:
        """Return an address, the same without its extension, and the login that it may stand for.

        A user of another domain may have that login. So the login's layer may keep a message from
        being stopped, but never gives the verdict.
        """
        local, at, domain = address.rpartition("@") if "@" in address else (address, "", "")
        local = local.strip('"')
        delimiters = self._policy.recipient_delimiter
        user = "".join(takewhile(lambda letter: letter not in delimiters, local)) or local
        return address, user + at + domain, user
