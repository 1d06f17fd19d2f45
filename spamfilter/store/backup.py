"""Export a whole model, with users and IMAP journal, and import it into either kind of store."""

import os
import sqlite3
from collections.abc import Iterator
from itertools import chain, starmap
from pathlib import Path
from typing import BinaryIO

from spamfilter.errors import ModelError, OutputError, UsageError
from spamfilter.store import creation, database, facts, journal, portable, revision, table, transfer
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.portable import Message, Summary
from spamfilter.store.records import MAX_COUNT, State

Lines = Iterator[portable.Line]


def export(folder: Folder, file: BinaryIO) -> None:
    """Write one version of the model, while training goes on."""
    accounts = journal.lines(folder.path)  # first, so that no cursor is ahead of the model
    with folder.reading() as ledger:
        if ledger is None:
            raise ModelError(
                f"there is no model in {folder.name}; train one, or name another --model"
            )
        try:
            portable.write(file, chain(_lines(ledger), accounts))
        except OSError as error:
            cause = error.strerror
            raise OutputError(f"cannot write the export ({cause}); check the free space") from error


def _lines(site: Ledger) -> Lines:
    yield from starmap(Message, transfer.records(site.connection))
    for user in site.users():
        own = Ledger(site.connection, user)
        state = own.state()
        figures = (state.skew, state.removed, state.max_megabytes, state.pruned_at)
        yield Summary(user, *figures, own.layer(), state.bars, state.unmeasured)
    yield from starmap(portable.Fact, facts.every(site.connection))


def restore(folder: Folder, file: BinaryIO, *, replace: bool) -> None:
    """Make the model equal to an export: wholly, or not at all."""
    lines = portable.read(file)
    if type(folder) is Folder and not folder.exists():  # a shared model is more than its folder
        with database.explained(folder.path, "write"), creation.creating(folder.path) as draft:
            accounts = _fill(*draft, lines)
        journal.restore(folder.path, accounts)
        return
    creation.remove_abandoned_drafts(folder.path)
    with folder.writing(erase=True) as ledger:
        if not replace and not transfer.is_empty(ledger.connection):
            raise UsageError(
                f"the model in {folder.name} is not empty; add --replace, or name another --model"
            )
        transfer.clear(ledger.connection)
        revision.begin_anew(ledger)
        journal.restore(folder.path, _fill(folder.path, ledger, lines))


def _fill(path: Path, ledger: Ledger, lines: Lines) -> list[journal.Line]:
    """Load an empty ledger, write its table, and return the lines of the IMAP journal."""
    accounts = _load(ledger.connection, lines)
    counts = table.sum_ledger(ledger)
    if not 0 <= counts.table.min() <= counts.table.max() <= MAX_COUNT:
        raise portable.refusal("its counts are out of range")
    table.save(path, ledger, counts, is_outdated=True)
    return accounts


def _load(connection: sqlite3.Connection, lines: Lines) -> list[journal.Line]:
    accounts: list[journal.Line] = []
    unsummarised: set[bytes] = set()
    for line in lines:
        if isinstance(line, journal.Line):
            accounts.append(line)
        elif isinstance(line, portable.Fact):
            facts.put(connection, [facts.Fact(line.kind, line.user, line.key, line.value)])
        elif isinstance(line, Message):
            unsummarised.add(line.user)
            try:
                transfer.put(connection, line.record())
            except sqlite3.IntegrityError:
                raise portable.refusal("a message is there twice") from None
        else:
            unsummarised.discard(line.user)
            state = State(
                skew=line.skew,
                removed=line.removed,
                bars=line.bars,
                unmeasured=line.unmeasured,
                max_megabytes=line.max_megabytes,
                pruned_at=line.pruned_at,
                stamp=os.urandom(8).hex(),
            )
            ledger = Ledger(connection, line.user)
            ledger.save_state(ledger.tallied(state), line.layer)
    if unsummarised:
        raise portable.refusal("a summary is missing")
    return accounts
