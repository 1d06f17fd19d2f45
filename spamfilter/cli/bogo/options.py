"""Read bogofilter's command line."""

import getopt
import os
import re
from collections import Counter
from typing import NamedTuple

from spamfilter.errors import UsageError
from spamfilter.mail.annotations import is_annotation
from spamfilter.mail.header import FIELD_NAME

EXIT_FAILURE = 3
"""0, 1 and 2 are verdicts, so every failure must end in this."""

HELP = """\
Usage: spamfilter-bogo [OPTIONS] < message

spamfilter behind bogofilter's options. Exits 0 for spam, 1 for ham, 2 for unsure, 3 on any failure.

  -p           copy the message, with an X-Bogosity header
  -e           exit 0 on any verdict
  -u           learn the verdict, unless it is unsure or the model is not trained yet
  -v, -t, -T   print the verdict: as the header, tersely, or in a fixed form (-TT: the number)
  -s, -n       learn as spam, or as ham
  -S, -N       forget
  -I FILE      read FILE, not stdin          -O FILE   write FILE, not stdout
  -b           read paths from stdin         -B PATH   read these paths
  -M           classify each message of an mbox
  -o SPAM,HAM  the cutoffs                   -d DIR    the model's folder
  -V           print the version             -Q        print the settings
  --spam-header-name NAME                    write NAME, not X-Bogosity

The long names work too. Options for tuning, logs and the database are ignored.
"""

_LETTERS = {
    "help": "h", "version": "V", "passthrough": "p", "ham-true": "e", "update-as-scored": "u",
    "classify-mbox": "M", "classify-stdin": "b", "classify-files": "B", "register-spam": "s",
    "register-ham": "n", "unregister-spam": "S", "unregister-nonspam": "N", "terse": "t",
    "fixed-terse-format": "T", "verbosity": "v", "bogofilter-dir=": "d:", "input-file=": "I:",
    "output-file=": "O:", "config-file=": "c:", "user-config-file=": "c:", "query": "Q",
}  # fmt: skip
_IGNORED_LETTERS = "CDHlqUk:L:m:x:y:"
_IGNORED_NAMES = (
    "no-config-file", "no-header-tags", "use-syslog", "quiet", "report-unsure", "debug-to-stdout",
    "syslog-tag=", "debug-flags=", "timestamp-date=", "timestamp=", "db-cachesize=",
    "db-transaction=", "db-log-autoremove=", "min-dev=", "robs=", "robx=", "ns-esf=", "sp-esf=",
    "unicode=", "charset-default=", "replace-nonascii-characters=", "block-on-subnets=",
    "thresh-update=", "log-header-format=", "log-update-format=", "stats-in-header=",
    "min-token-len=", "max-token-len=", "max-multi-token-len=", "multi-token-count=",
    "token-count=", "token-count-min=", "token-count-max=",
)  # fmt: skip
_SHORT_FORMS = {f"--{name.rstrip('=')}": letter[0] for name, letter in _LETTERS.items()}


class Options(NamedTuple):
    """Options by their letters, or by their long names if they have none."""

    given: Counter[str]
    value: dict[str, str]
    paths: list[str]

    @property
    def field(self) -> str:
        """The name of the header field that carries the verdict."""
        return self.value.get("spam-header-name", "X-Bogosity")


def parse(arguments: list[str]) -> Options:
    """Raise `UsageError` for an option that we can neither follow nor safely ignore."""
    letters = "".join(_LETTERS.values()) + _IGNORED_LETTERS + "o:"
    names = [*_LETTERS, *_IGNORED_NAMES, "spam-cutoff=", "ham-cutoff=", "spam-header-name="]
    try:
        pairs, paths = getopt.gnu_getopt(arguments, letters, names)
    except getopt.GetoptError as error:
        raise UsageError(f"{error}; see 'spamfilter-bogo -h'") from None
    named = [(_SHORT_FORMS.get(option, option.lstrip("-")), value) for option, value in pairs]
    options = Options(Counter(name for name, _ in named), dict(named), paths)
    if "o" in options.value:
        spam, _, ham = options.value["o"].partition(",")
        options.value.update({"spam-cutoff": spam, "ham-cutoff": ham})
    _check(options)
    return options


def _check(options: Options) -> None:
    given = options.given.keys()
    if bool(options.paths) != ("B" in given):
        raise UsageError("paths need -B, and -B needs paths; see 'spamfilter-bogo -h'")
    for clash in ("sn", "sS", "nN", "bB", "bI", "BI", *(a + b for a in "pu" for b in "snSN")):
        if given >= set(clash):
            raise UsageError(f"-{clash[0]} and -{clash[1]} do not go together; leave one out")
    # Older copies of the field are removed, so it must not be one that the sender wrote.
    name = options.field.lower()
    is_field = re.fullmatch(FIELD_NAME, os.fsencode(name))
    if not (is_field and (name.startswith("x-") or is_annotation(name))):
        raise UsageError(f"--spam-header-name is {options.field!r}; give one such as X-Spam-Status")
    source, target = options.value.get("I", ""), options.value.get("O", "")
    if os.path.isfile(source) and os.path.isfile(target) and os.path.samefile(source, target):
        raise UsageError("-O would overwrite the message before it is read; name another file")
