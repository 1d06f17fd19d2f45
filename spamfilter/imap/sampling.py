"""Fetch an account's recent mail in random order, for a review. Nothing on the server changes."""

from collections.abc import Callable, Iterator
from random import Random

from spamfilter.imap import groupware
from spamfilter.imap.client import Client, OpenFolder
from spamfilter.imap.decisions import Location
from spamfilter.imap.errors import RefusedError
from spamfilter.imap.folders import Layout
from spamfilter.imap.scan import describe
from spamfilter.mailboxes import rules
from spamfilter.mailboxes.places import Role

LATEST_MESSAGES = 2_000
"""Of each folder. Older mail says less of what will come, and is not worth its download."""
MAX_MESSAGE_BYTES = 2_000_000
"""A larger message would keep a key waiting on a slow line, and is seldom spam."""
_FETCH_MESSAGES = 32


def recent_mail(
    client: Client, layout: Layout, on_refusal: Callable[[RefusedError], object]
) -> Iterator[tuple[str, bytes]]:
    """List the folders now, and return their messages, each after its name, as they are needed."""
    chance = Random(0)
    fetches: list[tuple[OpenFolder, list[int]]] = []
    for each in layout.inferred():
        if each.role is Role.DISCARDED:
            continue
        try:
            folder = client.open(each.folder.wire_name)
            uids = client.uids(folder, 1, folder.next_uid)[-LATEST_MESSAGES:]
        except RefusedError as error:
            on_refusal(error)
            continue
        chance.shuffle(uids)
        starts = range(0, len(uids), _FETCH_MESSAGES)
        fetches += [(folder, sorted(uids[at : at + _FETCH_MESSAGES])) for at in starts]
    chance.shuffle(fetches)
    return (message for fetch in fetches for message in _fetched(client, layout, *fetch))


def _fetched(
    client: Client, layout: Layout, folder: OpenFolder, uids: list[int]
) -> Iterator[tuple[str, bytes]]:
    summaries = client.summaries(folder, uids)
    wanted = [uid for uid, said in summaries.items() if said and said.size <= MAX_MESSAGE_BYTES]
    labels = client.labels(folder, wanted)
    for uid, raw in client.bodies(folder, wanted).items():
        role = layout.role_of(folder.wire_name, labels.get(uid, ()))
        if rules.is_worth_reviewing(role, raw) and not groupware.is_item(raw):
            yield describe(Location(folder.wire_name, folder.validity, uid)), raw
