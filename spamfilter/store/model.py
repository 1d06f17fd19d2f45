"""One model's folder: read it as a classifier, or change it in a transaction."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from weakref import WeakSet

from spamfilter.bayes.classifier import Classifier, trust
from spamfilter.bayes.counts import Counts
from spamfilter.bayes.method import Method
from spamfilter.bayes.textbook import Textbook
from spamfilter.bayes.verdict import Label
from spamfilter.errors import ModelError, SettingsError
from spamfilter.store import database, table
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import Entry, State
from spamfilter.store.recount import Recount
from spamfilter.store.starter import load_starter
from spamfilter.store.update import Update

MAX_AHEAD_OF_TABLE = 32
"""Each reader adds this many changed messages itself, before a trainer rewrites the whole table."""
SKETCHES_WHILE_YOUNG, SKETCHES = 10_000, 250
"""Messages of each class whose near copies are recognised: at first all, later the corrections."""


class Status(NamedTuple):
    """What a model holds."""

    location: Path
    messages: dict[Label, int]
    own_share: float
    """From 0 to 1: how far the user's counts decide, rather than the starter."""
    refit_due: bool
    """A training run has not finished; the next one completes it."""
    size_bytes: int
    format_version: int = database.FORMAT_VERSION


class Model:
    """Follows the ledger, whoever changes it. Only `update` creates a model."""

    def __init__(self, location: str | os.PathLike[str], *, starter: bool) -> None:
        if "://" in os.fspath(location):
            raise SettingsError("the model's location is a URL; name a folder instead")
        self._folder = Path(os.path.expanduser(location)).absolute()
        self._starter = starter
        self._ledger: Ledger | None = None
        self._loaded_version: int | None = None
        self._state = State()
        self._counts = Counts()
        self._classifier: Classifier | None = None
        self._lent: WeakSet[Classifier] = WeakSet()
        self._recounts: dict[Method, Recount] = {}
        self.exists()  # a broken model fails here, not at its first use

    def exists(self) -> bool:
        """Tell whether training has created the model."""
        with database.explained(self._folder, "open"):
            return self._open() is not None

    def close(self) -> None:
        """Release the ledger. The next use opens it again."""
        if self._ledger:
            self._ledger.close()
        self._ledger = self._loaded_version = None

    def entry(self, identity: bytes) -> Entry | None:
        """Tell how a message was taught, if at all."""
        with database.explained(self._folder, "read"):
            ledger = self._open()
            row = ledger.find(identity) if ledger else None
        return row.entry if row else None

    def classifier(self) -> Classifier:
        """Return a classifier for the latest commit. No later update changes it."""
        with self._reading() as ledger:
            if ledger:
                self._catch_up(ledger)
            if self._classifier is None:
                state = self._state
                young = trust(state.fitted) < 1
                limit = SKETCHES_WHILE_YOUNG if young else SKETCHES
                self._classifier = Classifier(
                    self._counts,
                    state.calibration,
                    state.fitted,
                    {label: ledger.sketches(label, limit) if ledger else b"" for label in Label},
                    load_starter() if young and self._starter else None,
                )
            # A copy, so that we can tell when the caller is done with our counts.
            lent = replace(self._classifier)
            self._lent.add(lent)
            return lent

    def textbook(self, method: Method) -> Textbook:
        """Return a textbook model of the latest commit. The first call reads the whole ledger."""
        with self._reading() as ledger:
            if method not in self._recounts:
                self._recounts[method] = Recount(method)
            return self._recounts[method].latest(ledger)

    def status(self) -> Status:
        """Summarise the model."""
        with self._reading() as ledger:
            state = ledger.state() if ledger else State()
            return Status(
                location=self._folder,
                messages=state.messages,
                own_share=trust(state.fitted),
                refit_due=ledger is not None and any(map(ledger.unweighed, Label)),
                size_bytes=ledger.size_bytes() + table.size_bytes(state) if ledger else 0,
            )

    @contextmanager
    def update(self, *, settle: bool = True, erase: bool = False) -> Iterator[Update]:
        """Change the model: wholly and durably, or not at all.

        Without `settle`, new messages may wait for a later update to weigh them. With `erase`, no
        file keeps a copy of what was deleted.
        """
        with database.explained(self._folder, "write"):
            ledger = self._open() or self._create()
            try:
                with ledger.transaction(writing=True):
                    if any(lent.counts is self._counts for lent in self._lent):
                        self._loaded_version = None  # work on counts of our own
                    self._catch_up(ledger)
                    old_table = self._state.table
                    update = Update(ledger, self._state, self._counts)
                    yield update
                    # Readers must never see weight taken out and the balance not restored.
                    if settle or update.table_is_outdated:
                        update.settle()
                    self._save(ledger, update)
            except BaseException:
                self._loaded_version = None  # memory is ahead of the ledger
                raise
            finally:
                self._classifier = None
            if erase or self._state.table != old_table:
                with ledger.transaction(writing=True):
                    table.remove_all_but(self._folder, ledger.state().table)
            if erase:
                ledger.erase_log()

    def _save(self, ledger: Ledger, update: Update) -> None:
        self._counts = update.counts
        state = self._state
        state.totals = self._counts.totals.copy()
        if update.table_is_outdated or len(ledger.ahead_of_table()) > MAX_AHEAD_OF_TABLE:
            state.table = table.new_name(self._counts.table) if any(state.totals.values()) else None
            if state.table:
                table.write(self._folder, state.table, self._counts.table)
            ledger.mark_table_written()
        ledger.save_state(state)

    @contextmanager
    def _reading(self) -> Iterator[Ledger | None]:
        with database.explained(self._folder, "read"):
            if ledger := self._open():
                with ledger.transaction(writing=False):
                    yield ledger
            else:
                yield None

    def _catch_up(self, ledger: Ledger) -> None:
        version = ledger.version()
        if version != self._loaded_version:
            self._state = ledger.state()
            self._counts = table.load_counts(self._folder, ledger, self._state)
            self._loaded_version = version
            self._classifier = None

    def _open(self) -> Ledger | None:
        if self._ledger is None and (connection := database.open_existing(self._folder)):
            self._ledger = Ledger(connection)
        return self._ledger

    def _create(self) -> Ledger:
        database.create(self._folder)
        if ledger := self._open():
            return ledger
        raise ModelError(f"the model in {self._folder} vanished as it was created; try again")
