"""`spamfilter block`: the senders whose mail is spam."""

from spamfilter.bayes.verdict import Rule
from spamfilter.cli import lists
from spamfilter.cli.options import command
from spamfilter.cli.settings import LOCATING, Settings


@command(*lists.OPTIONS, settings=LOCATING)
def run(
    *, words: list[str], files: list[str], remove: bool, as_json: bool, settings: Settings
) -> int:
    """Always junk mail from these senders.

    A user's list outranks the site's, and an address its domain. Prints the list without an ENTRY.
    A bad entry changes nothing, and exits 65.

    \b
    Example:
      spamfilter block @offers.example --user alice
      spamfilter block --remove @offers.example --user alice
    """
    return lists.edit_or_print(Rule.BLOCK, words, files, settings, remove=remove, as_json=as_json)
