"""The verdicts that a rule gives, whatever the counts say: by GTUBE, and by a sender's list.

GTUBE comes first, so that any installation can be tested. Then a user's entries outrank the site's,
and within each, an address outranks its domain, and a domain the one above it.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

from spamfilter.bayes.verdict import Label, Rule, Ruling
from spamfilter.mail.gtube import is_gtube
from spamfilter.store.facts import Facts, Kind
from spamfilter.store.folder import Folder
from spamfilter.store.records import SITE

_Lists = Mapping[bytes, Mapping[bytes, bytes]]
"""Some entries with their labels, by owner, in the order of rank."""
_Claims = Mapping[bytes, Sequence[bytes]]
"""The addresses in a From field, each with the entries that it would match."""


def rulings(raws: Sequence[bytes], folder: Folder, owners: Sequence[bytes]) -> list[Ruling | None]:
    """Return each message's ruling, or None where the model decides.

    `owners` are those whose lists count, in the order of rank. Each is asked once for all messages.
    """
    by_lists = _by_lists(raws, folder, owners) if owners else [None] * len(raws)
    return [
        Ruling.of(Rule.GTUBE, "it holds the GTUBE test string") if is_gtube(raw) else ruling
        for raw, ruling in zip(raws, by_lists, strict=True)
    ]


def void_allow(raw: bytes, folder: Folder, owners: Sequence[bytes]) -> Ruling | None:
    """Return the ruling that a message without one would get, if its From field were believed."""
    return next(_by_lists([raw], folder, owners, is_credulous=True))


def _by_lists(
    raws: Sequence[bytes], folder: Folder, owners: Sequence[bytes], *, is_credulous: bool = False
) -> Iterator[Ruling | None]:
    from spamfilter.mail import author  # noqa: PLC0415 - without lists, a hook needs neither
    from spamfilter.model.senders import entries_for  # noqa: PLC0415

    claims = [{each: entries_for(each) for each in author.claimed_addresses(raw)} for raw in raws]
    keys = list(set(chain.from_iterable(chain.from_iterable(map(dict.values, claims)))))
    with folder.reading() as ledger:
        lists = {
            owner: found
            for owner in owners
            if ledger and (found := Facts(ledger.connection, Kind.SENDER, owner).among(keys))
        }
    for raw, claimed in zip(raws, claims, strict=True):
        # A forged or unclear From field loses its allows, but never its blocks.
        yield next(
            (
                ruling
                for address, ruling in _matches(claimed, lists)
                if is_credulous
                or ruling.decided_by is Rule.BLOCK
                or address == author.believed_address(raw)
            ),
            None,
        )


def _matches(claimed: _Claims, lists: _Lists) -> Iterator[tuple[bytes, Ruling]]:
    """Yield what each matching entry says of an address, in the order of rank."""
    for owner, labels in lists.items():
        whose = "the site's" if owner == SITE else "your"
        for address, entries in claimed.items():
            for entry in filter(labels.__contains__, entries):
                rule = Rule.ALLOW if labels[entry] == Label.HAM.encode() else Rule.BLOCK
                place, name = f"{whose} {rule.replace('-', ' ')}", entry.decode(errors="replace")
                yield address, Ruling.of(rule, f"its sender is on {place}, as {name}")
