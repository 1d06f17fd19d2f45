"""Find out whether a message comes from someone whom the user wrote to."""

from typing import TYPE_CHECKING

from spamfilter.bayes.verdict import Label
from spamfilter.store.ledger import Ledger

if TYPE_CHECKING:
    from spamfilter.mail.contacts import Claim

WROTE_TO_SENDER = "you wrote to this sender"
ANSWERS_SENT_MAIL = "answers a message that you sent"


def reason_to_spare(ledger: Ledger, claim: "Claim") -> str | None:
    """Say why a message must not be spam, by the sent mail of this ledger's user or of the site."""
    known = ledger.known_contacts([claim.as_recipient, claim.as_author, *claim.answered])
    if not known or claim.as_author in known:
        return None
    taught = ledger.find(claim.identity) or Ledger(ledger.connection).find(claim.identity)
    if taught and taught.entry.label is Label.SPAM:
        return None
    return WROTE_TO_SENDER if claim.as_recipient in known else ANSWERS_SENT_MAIL
