"""List the users who have a layer or a list, and erase all that one of them has."""

from typing import NamedTuple

from spamfilter.bayes.verdict import Label
from spamfilter.store import facts
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger
from spamfilter.store.records import SITE
from spamfilter.store.votes import Votes


class User(NamedTuple):
    """What one user has in the model."""

    name: str
    messages: dict[Label, int]
    size_bytes: int
    """The room that the messages and the layer's counts take."""
    last_lesson_at: int | None
    """Unix time at which the latest of those messages was learned."""
    allowed: int
    """The entries of the allow list. `blocked` counts those of the block list."""
    blocked: int


def users(folder: Folder) -> list[User]:
    """Describe every user, in the order of their names."""
    with folder.reading() as site:
        if site is None:
            return []
        entries = facts.tally(site.connection, facts.Kind.SENDER)
        found = []
        for user in sorted({*site.users(), *(user for user, _ in entries)} - {SITE}):
            own = Ledger(site.connection, user)
            state = own.state()
            found.append(
                User(
                    user.decode(errors="surrogatepass"),
                    state.messages,
                    state.stored_bytes + own.layer_bytes(),
                    own.last_learned_at(),
                    *(entries.get((user, label.encode()), 0) for label in Label),
                )
            )
        return found


def exists(folder: Folder, user: bytes) -> bool:
    """Tell whether a user has a layer or a list."""
    with folder.reading(user) as ledger:
        if ledger is None or user == SITE:
            return False
        senders = facts.Facts(ledger.connection, facts.Kind.SENDER, user)
        return any(ledger.state().messages.values()) or senders.has_any()


def remove(folder: Folder, user: bytes) -> bool:
    """Erase a user's messages, layer, lists and votes, and tell whether there were any."""
    folder.sync()
    if not exists(folder, user):
        return False
    with folder.writing(user, erase=True) as ledger:
        senders = facts.Facts(ledger.connection, facts.Kind.SENDER, user)
        senders.put(senders.all(), None)
        Votes(ledger.connection).retract_all(user)
        ledger.delete_user()
    return True
