"""Hold back a folder whose name says nothing, if it is full of spam."""

import shlex
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import cached_property
from itertools import chain, groupby

from spamfilter.api import Filter, Lesson
from spamfilter.bayes.verdict import Label, Verdict
from spamfilter.cli.terminal.diagnostics import warn
from spamfilter.mailboxes import places, rules
from spamfilter.mailboxes.labelling import Labelled
from spamfilter.mailboxes.places import Role
from spamfilter.mailboxes.rules import Skip


class Screen:
    """Classifies a sample of each such folder.

    Without a trained `model`, a temporary one stands in. That learns from `preview`, the run's
    messages, each with whether its label was given.
    """

    def __init__(self, model: Filter | None, preview: Iterable[tuple[Labelled, bool]]) -> None:
        self._model, self._preview = model, preview
        self._is_held: dict[str, bool] = {}
        self._stack = ExitStack()

    def close(self) -> None:
        """Remove the temporary model."""
        self._stack.close()

    def checked(self, messages: Iterable[Labelled]) -> Iterator[Labelled]:
        """Pass messages on, without the label where their folder is held back."""
        for folder, group in groupby(messages, lambda message: message.mail.folder):
            sample: list[Labelled] = []
            if folder not in self._is_held:
                for message in group:
                    if not _is_guess(message):
                        yield message
                        continue
                    sample.append(message)
                    if len(sample) == rules.SAMPLE_MESSAGES:
                        break
                if len(sample) >= rules.FEWEST_SPAM:
                    self._is_held[folder] = self._is_full_of_spam(folder, sample)
            is_held = self._is_held.get(folder)
            for message in chain(sample, group):
                holds = is_held and _is_guess(message)
                yield message._replace(label=Skip.HELD_BACK) if holds else message

    def _is_full_of_spam(self, folder: str, sample: list[Labelled]) -> bool:
        raws = ((None, message.mail.raw) for message in sample)
        results = (self._model or self._stand_in).classify_many(raws)
        verdicts = [result.verdict for _, result in results]
        if is_full := rules.is_full_of_spam(verdicts):
            warn(
                f"holding back {places.readable(folder)}, where {verdicts.count(Verdict.SPAM)} of "
                f"the first {len(verdicts)} messages look like spam; "
                f"check it, and name it with --spam or --ham {shlex.quote(folder)}"
            )
        return is_full

    @cached_property
    def _stand_in(self) -> Filter:
        from tempfile import TemporaryDirectory  # noqa: PLC0415 - most runs need none

        folder = self._stack.enter_context(TemporaryDirectory(prefix="spamfilter-"))
        model = self._stack.enter_context(Filter(folder))
        model.learn_many((None, lesson) for lesson in self._known())
        return model

    def _known(self) -> Iterator[Lesson]:
        taught = Counter[Label]()
        for message, is_given in self._preview:
            label = message.label
            is_known = isinstance(label, Label) and (is_given or not _is_guess(message))
            if is_known and taught[Label(label)] < rules.STAND_IN_MESSAGES:
                taught[Label(label)] += 1
                yield Lesson(message.mail.raw, label)
            if taught.total() == len(Label) * rules.STAND_IN_MESSAGES:
                return


def _is_guess(message: Labelled) -> bool:
    return message.label is Label.HAM and message.role is Role.OTHER
