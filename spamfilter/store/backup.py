"""Export a whole model, users included, and import it into either kind of store."""

import os
import sqlite3
from collections.abc import Iterator
from typing import BinaryIO

from msgspec.structs import astuple

from spamfilter.errors import ModelError, OutputError, UsageError
from spamfilter.store import database, portable, table, transfer
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.portable import Message, Summary
from spamfilter.store.records import State


def export(folder: Folder, file: BinaryIO) -> None:
    """Write one version of the model, while training goes on."""
    with folder.reading() as ledger:
        if ledger is None:
            raise ModelError(
                f"there is no model in {folder.name}; train one, or name another --model"
            )
        try:
            portable.write(file, _lines(ledger))
        except OSError as error:
            cause = error.strerror
            raise OutputError(f"cannot write the export ({cause}); check the free space") from error


def _lines(site: Ledger) -> Iterator[Message | Summary]:
    for record in transfer.records(site.connection):
        yield Message(*record)  # type: ignore[arg-type]
    for user in site.users():
        own = Ledger(site.connection, user)
        state = own.state()
        facts = (state.skew, state.removed, state.max_megabytes, state.pruned_at)
        yield Summary(user, *facts, own.layer())


def restore(folder: Folder, file: BinaryIO, *, replace: bool) -> None:
    """Make the model equal to an export: wholly, or not at all."""
    lines = portable.read(file)
    with folder.writing(erase=True) as ledger:
        connection = ledger.connection
        if not replace and next(transfer.records(connection), None):
            raise UsageError(
                f"the model in {folder.name} is not empty; add --replace, or name another --model"
            )
        transfer.clear(connection)
        _load(connection, lines)
        counts = table.sum_ledger(ledger)
        if not 0 <= counts.table.min() <= counts.table.max() <= portable.MAX_COUNT:
            raise portable.refusal("its counts are out of range")
        table.save(folder.path, ledger, counts, is_outdated=True)
        database.shrink(connection)


def _load(connection: sqlite3.Connection, lines: Iterator[Message | Summary]) -> None:
    unsummarised: set[bytes] = set()
    for line in lines:
        if isinstance(line, Message):
            unsummarised.add(line.user)
            try:
                transfer.put(connection, transfer.Record(*astuple(line)))
            except sqlite3.IntegrityError:
                raise portable.refusal("a message is there twice") from None
        else:
            unsummarised.discard(line.user)
            state = State(
                skew=line.skew,
                removed=line.removed,
                max_megabytes=line.max_megabytes,
                pruned_at=line.pruned_at,
                stamp=os.urandom(8).hex(),
            )
            ledger = Ledger(connection, line.user)
            ledger.save_state(ledger.tallied(state), line.layer)
    if unsummarised:
        raise portable.refusal("a summary is missing")
