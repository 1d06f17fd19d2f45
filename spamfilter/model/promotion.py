"""Teach the site's model what enough users agree on, for as long as they do.

A label that a user gave is a *vote* on the message's *topic*: its From address, subject and words.
So the copies of one mailing count together, whoever they were addressed to. An inferred label is no
vote, since one filter may have filled every user's Junk, and neither is sent mail.

A promoted lesson is a row of the site's, with the topic as its identity. It is written after the
user's own transaction. That one marks the topic as due, so any later lesson completes the work.
"""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np

from spamfilter.bayes import tuning
from spamfilter.bayes.copies import Probe, Sketches, sketch
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, lead, sender, wording
from spamfilter.mail.identity import IDENTITY_BYTES
from spamfilter.model.site import SiteModel
from spamfilter.model.update import Update
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import HASH_TYPE, Ledger, Row
from spamfilter.store.records import SITE, Entry
from spamfilter.store.votes import Votes

_Voters = Mapping[str, list[Row]]
"""The people who gave one label, each with their copies of the message."""


def topic_of(features: Features) -> bytes:
    """Return what all copies of a message share, as a hash that no message has as its identity."""
    said = np.concatenate((sender(features), lead(features), wording(features)))
    return hashlib.sha256(b"topic:" + said.astype(HASH_TYPE).tobytes()).digest()[:IDENTITY_BYTES]


def is_on(folder: Folder) -> bool:
    """Tell whether the site takes votes."""
    with folder.reading() as ledger:
        return bool(ledger and Votes(ledger.connection).needed)


def store_setting(folder: Folder, needed: int | None) -> None:
    """Apply a newly given `promote_after`. When it is first set, earlier lessons become votes."""
    with folder.reading() as ledger:
        if needed in (None, Votes(ledger.connection).needed if ledger else 0):
            return
    with folder.writing() as site:
        was_on = (votes := Votes(site.connection)).needed
        votes.set_needed(needed or 0)
        for user in () if was_on else set(site.users()) - {SITE}:
            own = Ledger(site.connection, user)
            _cast(
                own, votes, ((identity, own.features(row_id)) for identity, row_id in own.given())
            )


def note_lessons(update: Update, learned: Iterable[tuple[bytes, Features]]) -> None:
    """Make votes of what a user has just taught. A lesson for the site replaces a promoted one."""
    votes = Votes(update.ledger.connection)
    if votes.needed and update.ledger.user != SITE:
        _cast(update.ledger, votes, learned)
    elif votes.needed:
        for _, features in learned:
            update.forget(topic_of(features))


def settle(site: SiteModel, *, erase: bool) -> None:
    """Count the votes that have changed, and bring the site's model in line."""
    with site.folder.reading() as ledger:
        if not (ledger and Votes(ledger.connection).has_due()):
            return
    with site.update(erase=erase) as update:
        votes, own = Votes(update.ledger.connection), _OwnLessons(update.ledger)
        for topic in votes.take_due():
            _count(topic, votes, own, update)


def _cast(own: Ledger, votes: Votes, messages: Iterable[tuple[bytes, Features]]) -> None:
    for identity, features in messages:
        if (row := own.find(identity)) and _is_vote(row.entry):
            votes.cast(own.user, identity, topic_of(features))


def _is_vote(entry: Entry) -> bool:
    return not (entry.inferred or entry.contacts)


def _count(topic: bytes, votes: Votes, own: "_OwnLessons", update: Update) -> None:
    site, cast = update.ledger, votes.on(topic)
    voters: dict[Label, _Voters] = {label: defaultdict(list) for label in Label}
    for user, identity in cast:
        if (row := Ledger(site.connection, user).find(identity)) and _is_vote(row.entry):
            voters[row.entry.label][_person(user)].append(row)
    needed = max(votes.needed, tuning.MIN_PROMOTE_AFTER)
    agreed = [label for label in Label if len(voters[label]) >= needed]
    if len(agreed) != 1 or site.find_all([identity for _, identity in cast]):
        update.forget(topic)
        return
    [label], promoted = agreed, site.find(topic)
    features = _shared_features(site, voters[label])
    if promoted and promoted.entry.label is label:
        held = site.features(promoted.id) if promoted.size else features[:0]
        if not len(features) or np.isin(held, features).all():
            return
    update.forget(topic)
    if len(features) and not own.has(topic, features):
        update.learn(topic, Entry(label, inferred=True), features, sketch(features))


def _person(user: bytes) -> str:
    """Return what all of one person's names have in common: `Ann+shop@example.org` is `ann`."""
    name = unicodedata.normalize("NFKC", user.decode(errors="surrogatepass")).casefold()
    return name.partition("@")[0].partition("+")[0].strip(' \t"<')


def _shared_features(site: Ledger, voters: _Voters) -> Features:
    """Return the features of two people's copies at least, so that none is one person's doing.

    There are none if the layers have pruned all but one person's copies.
    """
    nothing = np.empty(0, np.uint32)
    copies = (
        reduce(np.union1d, (site.features(row.id) for row in rows if row.size), nothing)
        for rows in voters.values()
    )
    features, people = np.unique(np.concatenate(list(copies)), return_counts=True)
    shared: Features = features[people >= tuning.MIN_PROMOTE_AFTER]
    return shared


class _OwnLessons:
    """Finds out whether the site has been taught its own copy of a message."""

    def __init__(self, site: Ledger) -> None:
        self._site = site
        self._sketches = [
            Sketches(site.sketches(label, tuning.SEARCHED, only_errors=False)) for label in Label
        ]

    def has(self, topic: bytes, features: Features) -> bool:
        probe, site = Probe(features, b""), self._site
        return any(
            site.has_features(near.row_id) and topic_of(site.features(near.row_id)) == topic
            for sketches in self._sketches
            for near in sketches.likeness(probe).near
        )
