"""Take back ham that was inferred on an earlier night, and that the user has since called junk.

Mostly such a message is simply relabelled. But one that carries our own verdict, or a keyword that
may be a client's guess, teaches nothing now, and so would stay ham for ever.
"""

from spamfilter.api import Filter, Lesson, Outcome
from spamfilter.bayes.verdict import Label
from spamfilter.mail.identity import identify
from spamfilter.mailboxes.rules import Skip

_BATCH_BYTES = 4_000_000


class Retraction:
    """Hears each message of a run, and finds those to forget."""

    def __init__(self, model: Filter) -> None:
        self._model = model
        self._batch: list[bytes] = []
        self._batch_bytes = 0
        self._wrong: dict[bytes, bytes] = {}

    def note(self, raw: bytes, label: Label | Skip) -> None:
        """Hear of a message. Junk is read first."""
        if label is Skip.OWN_VERDICT or label is Skip.KEYWORD:
            self._batch.append(raw)
            self._batch_bytes += len(raw)
            if self._batch_bytes > _BATCH_BYTES:
                self._look_up()
        elif isinstance(label, Label):
            self._look_up()
            if self._wrong:  # another copy has a label, as when a rescue left one behind
                self._wrong.pop(identify(raw), None)

    def finish(self, *, dry_run: bool) -> int:
        """Forget them, and return their number."""
        self._look_up()
        if self._wrong and not dry_run:
            self._model.forget_many(self._wrong.values())
        return len(self._wrong)

    def _look_up(self) -> None:
        """Ask what inferred spam would do. It relabels only what was inferred to be ham."""
        if self._batch:
            lessons = [(raw, Lesson(raw, Label.SPAM, inferred=True)) for raw in self._batch]
            self._batch, self._batch_bytes = [], 0
            self._model.learn_many(lessons, self._hear, dry_run=True)

    def _hear(self, raw: bytes, outcome: Outcome) -> None:
        if outcome is Outcome.RELABELLED:
            self._wrong[identify(raw)] = raw
