"""Summarise what a model has learned, and say what to do next."""

import time
from pathlib import Path
from typing import NamedTuple

from spamfilter.bayes.classifier import trust
from spamfilter.bayes.verdict import Label
from spamfilter.store import database, revision, table
from spamfilter.store.budget import Budget
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import State
from spamfilter.store.revision import Revision
from spamfilter.store.votes import Votes


class Status(NamedTuple):
    """What a model holds."""

    name: str
    """The model's folder, or its URL without the password."""
    location: Path
    """The folder of the model, or of this host's copy of a shared one."""
    messages: dict[Label, int]
    """Of the user, if one was named, and otherwise of the site."""
    own_share: float
    """From 0 to 1: how far learned mail decides, rather than the starter."""
    refit_due: bool
    """A training run has not finished; the next one completes it."""
    size_bytes: int
    """0 until training creates the model."""
    max_size_bytes: int
    pruned: dict[Label, int]
    """Those of `messages` whose features were dropped to stay under the cap."""
    pruned_at: int | None
    """Unix time of the last pruning."""
    users: int
    """How many have a layer."""
    format_version: int = database.FORMAT_VERSION
    sent: int = 0
    """Those of the ham that the user sent, whose recipients are never called spam."""
    revision: Revision | None = None
    """None until training creates the model."""
    promote_after: int = 0
    """The site learns what this many users agree on. With 0 it never does."""
    last_lesson_at: int | None = None
    """Unix time at which the latest of `messages` was taught."""
    advice: dict[str, str] = {}  # noqa: RUF012 - only a default, as `status` gives each its own
    """What to do next, by a name for what is off. Empty if all is well."""

    @property
    def is_trained(self) -> bool:
        """Learned mail decides, and the starter at most advises."""
        return self.own_share == 1

    def replaces(self, earlier: "Status") -> bool:
        """Tell whether a backup or another model has taken the place of the earlier one."""
        return bool(self.revision and earlier.revision and self.revision.replaces(earlier.revision))


def status(folder: Folder, user: bytes) -> Status:
    """Summarise the site's model, or a user's."""
    from spamfilter.model import advice, weighing  # noqa: PLC0415 - hooks need not load them

    with folder.reading(user) as ledger:
        own = ledger.state() if ledger else State()
        site = Ledger(ledger.connection).state() if ledger else own
        counted = [site, own] if user else [site]
        size = database.size_bytes(ledger.connection) + table.size_bytes(ledger) if ledger else 0
        refit_due = any(site.waiting.values()) or weighing.refit_is_due(site)
        own_lesson = ledger.last_learned_at() if ledger else None
        site_lesson = Ledger(ledger.connection).last_learned_at() if ledger and user else None
        # A user who has had nothing to correct is served by the site's lessons.
        last_lesson = max(own_lesson or 0, site_lesson or 0)
        to_do = (
            *advice.on_training(is_unfinished=refit_due),
            *advice.on_classes(site, own, user.decode(errors="surrogatepass")),
            *advice.on_age(time.time() - last_lesson if last_lesson else 0),
            *advice.on_room(site, Budget(site.max_megabytes).room_bytes, own if user else None),
        )
        return Status(
            name=folder.name,
            location=folder.path,
            messages=own.messages,
            own_share=trust({label: sum(s.weighed[label] for s in counted) for label in Label}),
            refit_due=refit_due,
            size_bytes=size,
            max_size_bytes=site.max_megabytes * 1_000_000,
            pruned=own.pruned,
            pruned_at=own.pruned_at,
            users=sum(map(bool, ledger.users())) if ledger else 0,
            format_version=database.format_of(ledger.connection)
            if ledger
            else database.FORMAT_VERSION,
            sent=own.sent,
            promote_after=Votes(ledger.connection).needed if ledger else 0,
            revision=revision.of(ledger) if ledger else None,
            last_lesson_at=own_lesson,
            advice=dict(to_do),
        )
