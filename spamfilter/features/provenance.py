"""Describe a message's links and sender, to compare it with the hashes of a taught message."""

from typing import NamedTuple

import numpy as np

from spamfilter.features.evidence import gather, link_hosts, named_line
from spamfilter.features.relations import CONSISTENT
from spamfilter.features.tokenizer import Features, features_of_line
from spamfilter.mail.message import parse

_LABEL = features_of_line("link")


class Provenance(NamedTuple):
    """The hosts that a message links to, and whether they or its name match its From address."""

    links: Features
    """The features of the links' hosts. It is empty for a message without links."""
    is_consistent: bool
    """It links to its sender's domain, or the sender's name spells that domain."""

    @classmethod
    def of(cls, raw: bytes) -> "Provenance":
        """Read a message."""
        message = parse(raw)
        evidence = gather(message)
        hosts = link_hosts(message, evidence.body)
        return cls(
            features_of_line(named_line("link", hosts)) if hosts else _LABEL[:0],
            not CONSISTENT.isdisjoint(evidence.relations),
        )

    def has_links_of(self, taught: Features) -> bool:
        """Tell whether a taught message has all these hosts, or like this one has none."""
        if len(self.links):
            return bool(np.isin(self.links, taught).all())
        return not np.isin(_LABEL, taught).all()
