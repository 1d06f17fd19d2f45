"""Marks that filters and mail clients add to a message.

They give the label away in training and are absent or forged in new mail, so they are not features.
"""

import re

VERDICT_FIELD = "X-Spamfilter"
FLAG_FIELD = "X-Spam-Flag"
DECIDED_BY = "decided-by="
"""Names the rule at the end of our verdict, if it was not the model's."""

SUBJECT_TAG = r"(?i:\*{2,5} ?(?:spam|junk)[^*\n]{0,12}\*{2,5}|[\[{](?:spam|junk)\??[\]}])"
"""`***SPAM***`, `[SPAM]`, `{Spam?}` and the like."""

# A field whose name holds one of these is a verdict: X-Spam-Status, X-Rspamd-Score, X-GMX-Antispam.
_VERDICT_WORDS = ("spam", "junk", "bogosity", "virus", "scanner", "phish", "bayes")
_PREFIXES = (
    # Other filters.
    "x-amavis", "x-assp", "x-barracuda", "x-clamav", "x-cmae", "x-cnfs", "x-crm114", "x-dcc",
    "x-forefront", "x-hashcash-status", "x-icl-", "x-ironport", "x-kaspersky", "x-klms", "x-pmx",
    "x-ms-exchange-organization", "x-ms-exchange-antispam", "x-proofpoint", "x-pyzor", "x-razor",
    "x-rbl", "x-sa-exim", "x-scanned", "x-sieve", "x-text-classification", "x-tm-as", "x-ui-filter",
    "x-vade", "x-vr-", "x-yahoofiltered", "x-popfile",
    # Mail clients and stores.
    "x-account-key", "x-apple-mail", "x-claws", "x-evolution", "x-folder", "x-gm-labels",
    "x-gm-msgid", "x-gm-thrid", "x-gmail-labels", "x-gnus", "x-imap", "x-keywords", "x-kmail",
    "x-label", "x-mozilla", "x-offlineimap", "x-status", "x-sylpheed", "x-tuid", "x-uid", "x-vm-",
)  # fmt: skip
_NAMES = frozenset({
    "status", "content-length", "lines", "xref",
    "deliver-to", "x-stat-signature", "x-quarantine-id",  # rspamd's and amavis's
})  # fmt: skip
_MAX_REPORT_BYTES = 32_000


def is_annotation(lower_case_name: str) -> bool:
    """Tell whether a filter or a mail client wrote this field."""
    return (
        lower_case_name in _NAMES
        or lower_case_name.startswith(_PREFIXES)
        or any(word in lower_case_name for word in _VERDICT_WORDS)
    )


def without_report(raw: bytes) -> bytes:
    """Return the original of a message that SpamAssassin has attached to its report on it.

    It does that to spam by default (`report_safe`). A sender can imitate such a report, so only
    mail that is learned or measured on is unwrapped, and never mail that is classified.
    """
    if raw.find(b"\twith SpamAssassin (version", 0, _MAX_REPORT_BYTES) < 0:
        return raw
    part = re.search(
        rb"\n(--\S+)\r?\nContent-Type: [\w/]+; x-spam-type=original\r?\n(?>.+\S\r?\n)*+\r?\n",
        raw[:_MAX_REPORT_BYTES],
    )
    if not part or (end := raw.rfind(b"\n%b--" % part[1], part.end())) < 0:
        return raw
    return raw[part.end() : end].removesuffix(b"\r") or raw
