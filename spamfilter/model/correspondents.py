"""Find out whether a message comes from someone whom the user wrote to."""

from spamfilter.bayes.verdict import Label
from spamfilter.store.folder import Folder
from spamfilter.store.ledger import Ledger

WROTE_TO_SENDER = "you wrote to this sender"
ANSWERS_SENT_MAIL = "it answers a message that you sent"


def reason_to_spare(folder: Folder, user: bytes, raw: bytes) -> str | None:
    """Say why a message must not be spam, by the sent mail of this user or of the site."""
    from spamfilter.mail.contacts import claim_of  # noqa: PLC0415 - slow to load
    from spamfilter.mail.identity import identify  # noqa: PLC0415

    claim = claim_of(raw)
    with folder.reading(user) as ledger:
        if claim is None or ledger is None:
            return None
        known = ledger.known_contacts([claim.as_recipient, claim.as_author, *claim.answered])
        if not known or claim.as_author in known:
            return None
        identity = identify(raw)
        taught = ledger.find(identity) or Ledger(ledger.connection).find(identity)
    if taught and taught.entry.label is Label.SPAM:
        return None
    return WROTE_TO_SENDER if claim.as_recipient in known else ANSWERS_SENT_MAIL
