"""Take a stream of lessons into a model: drop those that change nothing, and commit the rest."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from spamfilter.bayes import tuning
from spamfilter.bayes.copies import sketch
from spamfilter.bayes.verdict import Label, Result
from spamfilter.errors import NotMailError
from spamfilter.features.tokenizer import tokenize
from spamfilter.mail.annotations import without_report
from spamfilter.mail.gtube import is_gtube
from spamfilter.mail.identity import identify
from spamfilter.model import promotion
from spamfilter.model.lessons import Lesson, Outcome, revise
from spamfilter.model.site import SiteModel
from spamfilter.parallel import in_batches, map_messages
from spamfilter.store.ledger import Row
from spamfilter.store.records import FEATURES_ROW_BYTES, ROW_BYTES, Entry

if TYPE_CHECKING:
    from spamfilter.model.users import UserModel

Tag = TypeVar("Tag")
Changes = Iterable[tuple[tuple[bytes, Entry], bytes]]
"""The messages that a run must record, each after its identity and how it is taught."""
_Tokenized = tuple[tuple[bytes, Entry], tuple[bytes, bytes]]
"""One of them, with its features and its sketch in place of its text."""

COMMIT_MESSAGES = 1_000
"""Bulk training commits at most this many at a time: all that a killed run can have to repeat."""


class Triage(Generic[Tag]):
    """Compares the lessons of one run with the ledger, and with each other. It only reads."""

    def __init__(
        self,
        model: "SiteModel | UserModel",
        classify: Callable[[bytes], Result],
        report: Callable[[Tag, Outcome], object],
    ) -> None:
        self._model, self._classify, self._report = model, classify, report
        self._this_run: dict[bytes, tuple[Entry, Entry]] = {}
        """How each message was last taught, and its entry afterwards."""
        self._rechecks_left = tuning.RECHECKED_MESSAGES

    def changes(self, lessons: Iterable[tuple[Tag, Lesson]]) -> Changes:
        """Report each lesson's outcome, and pass on only those that change the ledger."""
        for tags, raws in in_batches(_checked(lessons)):
            identities = list(map(identify, raws))
            rows = self._model.folder.find_all(self._model.user, identities)
            for (tag, taught), identity, raw in zip(tags, identities, raws, strict=True):
                if is_gtube(raw):
                    self._report(tag, Outcome.GTUBE)
                    continue
                earlier, old = self._this_run.get(identity) or (None, None)
                if not earlier and identity in rows:
                    old = self._entry_unless_lapsed(rows[identity], taught, raw)
                outcome, entry = revise(old, taught)
                settled = taught
                if (
                    earlier
                    and outcome is Outcome.RELABELLED
                    and earlier.inferred == taught.inferred
                ):
                    outcome = Outcome.CONFLICT
                    settled = entry = Entry(Label.SPAM, taught.inferred)
                self._this_run[identity] = (settled, entry)
                self._report(tag, outcome)
                if entry != old:
                    yield (identity, settled), raw

    def _entry_unless_lapsed(self, row: Row, taught: Entry, raw: bytes) -> Entry | None:
        """Return a row's entry, or None for a pruned message that the model now gets wrong."""
        may_have_slipped = not row.size and row.entry.label is taught.label and not taught.inferred
        if may_have_slipped and self._rechecks_left:
            self._rechecks_left -= 1
            result = self._classify(raw)
            if result.decided_by or result.verdict != taught.label.value:
                return None
        return row.entry


def commit(model: "SiteModel | UserModel", changes: Changes, jobs: int) -> None:
    """Tokenize messages in `jobs` processes, and learn them. Durable on return."""
    tokenized = map_messages(_features_and_sketches, changes, jobs)
    is_last = False
    while not is_last:
        step, is_last = _next_step(tokenized, model.step_bytes())
        with model.update(is_last=is_last) as update:
            for (identity, entry), (hashes, summary) in step:
                update.learn(identity, entry, np.frombuffer(hashes, np.uint32), summary)
            promotion.note_lessons(
                update, ((key, np.frombuffer(hashes, np.uint32)) for (key, _), (hashes, _) in step)
            )


def _next_step(tokenized: Iterator[_Tokenized], room_bytes: float) -> tuple[list[_Tokenized], bool]:
    """Take the messages of one transaction, and tell whether they were the last."""
    step = []
    for message in tokenized:
        step.append(message)
        _, (hashes, _) = message
        room_bytes -= len(hashes) + ROW_BYTES + FEATURES_ROW_BYTES
        if room_bytes < 0 or len(step) == COMMIT_MESSAGES:
            return step, False
    return step, True


def forget(model: "SiteModel | UserModel", raws: Iterable[bytes]) -> int:
    """Forget messages in one transaction, and count those that had been learned."""
    model.folder.sync()
    may_be_promoted = not model.user and promotion.is_on(model.folder)
    keys = [
        (identify(raw), _topic_of(raw)) if may_be_promoted else (identify(raw),) for raw in raws
    ]
    if not model.folder.find_all(model.user, [key for each in keys for key in each]):
        return 0
    with model.update(erase=True) as update:
        return sum(sum(map(update.forget, each)) > 0 for each in keys)


def _topic_of(raw: bytes) -> bytes:
    [(hashes, _)] = _features_and_sketches([raw])
    return promotion.topic_of(np.frombuffer(hashes, np.uint32))


def _checked(lessons: Iterable[tuple[Tag, Lesson]]) -> Iterator[tuple[tuple[Tag, Entry], bytes]]:
    for tag, (raw, label, inferred, sent) in lessons:
        if not raw or raw.isspace():
            raise NotMailError("the message is empty; pass the bytes of a whole message")
        try:
            entry = Entry(Label(label), bool(inferred))
        except ValueError:
            raise ValueError(f"{label!r} is not a label; use 'ham' or 'spam'") from None
        if sent and entry.label is Label.HAM:
            from spamfilter.mail.contacts import of_sent  # noqa: PLC0415 - slow to load

            entry = entry._replace(contacts=of_sent(raw))
        yield (tag, entry), raw


def _features_and_sketches(raws: Sequence[bytes]) -> list[tuple[bytes, bytes]]:
    originals = list(map(without_report, raws))
    # Bytes pass between processes several times as quickly as arrays.
    return [(features.tobytes(), sketch(features)) for features in tokenize(originals)]
