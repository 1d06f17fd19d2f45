"""`spamfilter allow`: the senders whose mail is ham."""

from spamfilter.bayes.verdict import Rule
from spamfilter.cli import lists
from spamfilter.cli.options import command
from spamfilter.cli.settings import LOCATING, Settings


@command(*lists.OPTIONS, settings=LOCATING)
def run(
    *, words: list[str], files: list[str], remove: bool, as_json: bool, settings: Settings
) -> int:
    """Never junk mail from these senders.

    Their mail is ham unless it fails DMARC. A user's list outranks the site's, and an address its
    domain. Prints the list without an ENTRY. A bad entry changes nothing, and exits 65.

    \b
    Example:
      spamfilter allow ann@example.org @bank.example
      spamfilter allow --file /etc/spamassassin/local.cf
    """
    return lists.edit_or_print(Rule.ALLOW, words, files, settings, remove=remove, as_json=as_json)
