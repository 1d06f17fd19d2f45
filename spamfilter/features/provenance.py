"""Describe a message's links and sender, to compare it with the hashes of a taught message."""

from typing import NamedTuple

import numpy as np

from spamfilter.features.evidence import gather, link_hosts, named_line
from spamfilter.features.relations import CONSISTENT, PROVEN
from spamfilter.features.tokenizer import (
    Features,
    features_of_line,
    features_of_relations,
    split_relations,
)
from spamfilter.mail.message import parse

_LABEL = features_of_line("link")
_CONSISTENT = frozenset(features_of_relations(list(CONSISTENT)).tolist())
_PROVEN = frozenset(features_of_relations([PROVEN]).tolist())


def relations(features: Features) -> frozenset[int]:
    """Return a message's relations. One that release 0.1 taught has none."""
    return frozenset(split_relations(features)[1].tolist())


def is_proven(features: Features) -> bool:
    """Tell whether the user's own server confirmed the From domain."""
    return relations(features) >= _PROVEN


def is_consistent(features: Features) -> bool:
    """Tell whether a message links to its sender's domain, or its name spells that domain."""
    return not _CONSISTENT.isdisjoint(relations(features))


class Links(NamedTuple):
    """The features of the hosts that a message links to. It is empty without links."""

    hosts: Features

    @classmethod
    def of(cls, raw: bytes) -> "Links":
        """Read a message."""
        message = parse(raw)
        hosts = link_hosts(message, gather(message).body)
        return cls(features_of_line(named_line("link", hosts)) if hosts else _LABEL[:0])

    def are_in(self, taught: Features) -> bool:
        """Tell whether a taught message has all these hosts, or like this one has none."""
        if len(self.hosts):
            return bool(np.isin(self.hosts, taught).all())
        return not np.isin(_LABEL, taught).all()
