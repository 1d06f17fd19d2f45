"""The settings for IMAP accounts."""

from typing import Any

from spamfilter.cli.settings.kinds import Setting

REMOTE: tuple[Setting[Any], ...] = ()
