"""Fit a user's layer: teach the user's messages on top of the site's counts, beside anchors.

People mostly report only spam, so a layer is fitted beside *anchors*: a sample of the site's own
mail, which keeps common words where they were. Only slots of the user's own messages change. So a
message's evidence is the site's, which is summed once, plus the change in those few slots.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.bayes import trainer, tuning
from spamfilter.bayes.counts import (
    COLUMN,
    SLOTS,
    Counts,
    Weights,
    evidence_of,
    slots_of,
)
from spamfilter.bayes.layer import Layer
from spamfilter.bayes.trainer import Part, Weighing
from spamfilter.bayes.verdict import Label
from spamfilter.features.tokenizer import Features, parts, split_relations


class _Message(NamedTuple):
    """A taught message as the site's counts see it."""

    label: Label
    header: Part
    content: Part
    whole: Part


class Scored:
    """Taught messages with the site's evidence on them. It serves until the site changes."""

    def __init__(self, site: Counts, taught: Sequence[tuple[Features, Label]]) -> None:
        self.messages: list[_Message] = []
        sections = [np.zeros(0, np.uint32)]
        for features, label in taught:
            text, relations = split_relations(features)
            evidence, split = site.evidence(text), len(parts(text)[0])
            each = map(Part.of, (evidence[:split], evidence[split:], evidence))
            self.messages.append(_Message(label, *each))
            sections += (*parts(text), relations)
        self.slots = slots_of(np.concatenate(sections))
        """Of all messages, end to end."""
        self.bounds = np.cumsum(list(map(len, sections)))
        """Where each message's header, content and relations start, and where the last ends."""


class _Shared(NamedTuple):
    """A message, and the rows of a draft that its features fall in."""

    message: _Message
    places: NDArray[np.intp]
    header_end: int
    content_end: int
    """The places of its relations follow, which are counted and not scored."""


class _Draft:
    """The site's counts in the slots of the user's messages. Only the open ones change."""

    def __init__(self, site: Counts, own: Scored) -> None:
        self._is_own = np.zeros(SLOTS, np.bool_)
        self._is_own[own.slots] = True
        self._slots = np.flatnonzero(self._is_own)
        self._place_of = np.empty(SLOTS, np.int32)
        self._place_of[self._slots] = np.arange(len(self._slots))
        self._site_rows = site.table.take(self._slots, axis=0)
        self._site_evidence = evidence_of(self._site_rows)
        self._rows = self._site_rows.copy()
        self._change = np.zeros(len(self._slots))
        self.open = np.zeros(len(self._slots), np.bool_)

    def shared_with(self, scored: Scored) -> list[_Shared]:
        [hits] = self._is_own.take(scored.slots).nonzero()
        places = self._place_of.take(scored.slots.take(hits)).astype(np.intp)
        cuts = hits.searchsorted(scored.bounds).tolist()
        return [
            _Shared(message, places[start:end], content - start, relations - start)
            for message, (start, end), content, relations in zip(
                scored.messages, pairwise(cuts[::3]), cuts[1::3], cuts[2::3], strict=True
            )
        ]

    def error(self, shared: _Shared) -> float:
        message, places, _, content_end = shared
        change = float(np.add.reduce(self._change.take(places[:content_end])))
        return trainer.error_of(message.whole.plus(change).score, message.label)

    def teach(self, shared: _Shared, slip_score: float) -> Weights:
        (label, header, content, _), places, header_end, content_end = shared
        change = self._change.take(places)
        weights = trainer.weigh(
            header.plus(float(np.add.reduce(change[:header_end]))),
            content.plus(float(np.add.reduce(change[header_end:content_end]))),
            label,
            slip_score,
        )
        added = np.array(weights, np.int32).repeat((header_end, len(places) - header_end))
        np.add.at(self._rows[:, COLUMN[label]], places, added * self.open.take(places))
        evidence = evidence_of(self._rows.take(places, axis=0))
        self._change[places] = evidence - self._site_evidence.take(places)
        return weights

    def layer(self) -> Layer:
        added = self._rows - self._site_rows
        return Layer(self._slots[self.open].astype(np.int32), added[self.open])


def fit_layer(
    site: Counts, own: Scored, read_anchors: Callable[[], Scored]
) -> tuple[Layer, list[Weighing]]:
    """Return the layer for the user's messages.

    Also return each one's weights, and its first error or the site's if that is greater.
    """
    by_site = [trainer.error_of(each.whole.score, each.label) for each in own.messages]
    nothing = Layer.from_bytes(b""), [Weighing()] * len(by_site)
    if not any(by_site):
        return nothing
    scored = read_anchors()
    if {each.label for each in own.messages + scored.messages} != set(Label):
        return nothing  # as in a refit, one class alone teaches nothing
    draft = _Draft(site, own)
    messages, anchors = draft.shared_with(own), draft.shared_with(scored)
    # A score of 0 says only that the site knows nothing.
    errors = [e * bool(each.whole.score) for e, each in zip(by_site, own.messages, strict=True)]
    weights = [Weights()] * len(messages)
    for number in range(tuning.LAYER_PASSES):
        is_learned = True
        for index, shared in enumerate(messages):
            if error := draft.error(shared):
                is_learned = False
                draft.open[shared.places] = True
                weights[index] = weights[index].plus(draft.teach(shared, trainer.BELIEVE_ALL))
            if number == 0:
                errors[index] = max(errors[index], error)
        if is_learned:
            break
        for shared in anchors:
            if draft.error(shared):
                draft.teach(shared, tuning.NEW_SLIP_SCORE)
    return draft.layer(), list(map(Weighing, errors, weights))
