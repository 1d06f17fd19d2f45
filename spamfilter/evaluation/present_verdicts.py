"""Read the verdicts that SpamAssassin, rspamd and bogofilter leave in a message's header."""

import re

from spamfilter.bayes.verdict import Verdict
from spamfilter.mail import header
from spamfilter.mail.annotations import FLAG_FIELD, VERDICT_FIELD, is_annotation

PresentVerdicts = tuple[tuple[str, Verdict], ...]
"""The name and the verdict of each filter that has marked a message."""

SPAMASSASSIN, RSPAMD, BOGOFILTER = "SpamAssassin", "rspamd", "bogofilter"

_FIELDS = [
    (name, re.compile(pattern, re.IGNORECASE))
    for name, pattern in (
        # A field belongs to the first pattern that it fits. Of a filter's fields, the one with the
        # earliest pattern counts. Each group is one of `_WORDS`.
        (BOGOFILTER, r"[^:]+: (\w+), tests=bogofilter"),
        (BOGOFILTER, r"X-Bogosity: (\w+)"),
        (RSPAMD, r"X-Rspamd-Action: (.+)"),
        (RSPAMD, r"X-Spam: (yes)$"),
        (RSPAMD, r"X-Spam-Status: (yes|no), score=-?\d+\.\d\d$"),
        # This is True only for mail to reject, and not for all that rspamd marks as spam.
        (RSPAMD, r"X-Spamd-Result: \w+: (true|false)\b"),
        (SPAMASSASSIN, r"X-Spam-Status: (yes|no)\b"),
        (SPAMASSASSIN, r"X-Spam-Flag: (yes|no)\b"),
    )
]
_WORDS = {
    **dict.fromkeys(("yes", "true", "spam", "add header", "rewrite subject"), Verdict.SPAM),
    **dict.fromkeys(("reject", "quarantine", "discard"), Verdict.SPAM),
    **dict.fromkeys(("no", "false", "ham", "no action", "greylist", "soft reject"), Verdict.HAM),
    "unsure": Verdict.UNSURE,
}
_OUR_IMITATIONS = re.compile(r"tests=(SPAMFILTER_|bogofilter, spamicity=[\d.]+, version=0\.)")
"""What our daemon and `spamfilter-bogo` write in the other filters' fields."""
_FIELD = re.compile(r"^([^\s:]+)[ \t]*:(.*(?>\n[ \t].*)*+)", re.MULTILINE)


def verdicts_in(raw: bytes) -> PresentVerdicts:
    """Return the other filters' verdicts on a message."""
    fields = [
        f"{name}: {' '.join(value.split())}"
        for name, value in _FIELD.findall(header.split(raw)[0].decode("latin-1"))
        if is_annotation(name.lower())
    ]
    is_ours = any(field.startswith(f"{VERDICT_FIELD}: spam") for field in fields)
    our_flag = f"{FLAG_FIELD}: YES" if is_ours else None
    fields = [field for field in fields if field != our_flag and not _OUR_IMITATIONS.search(field)]
    found: dict[str, Verdict] = {}
    for name, pattern in _FIELDS:
        # A filter puts its fields above any that came with the message, or removes those.
        match = next(filter(None, map(pattern.match, fields)), None)
        if match and (verdict := _WORDS.get(match[1].lower())):
            found.setdefault(name, verdict)
            fields.remove(match.string)
    return tuple(found.items())
