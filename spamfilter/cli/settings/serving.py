"""The settings of the daemon."""

from typing import Any

from spamfilter.cli.settings.kinds import Setting

SERVING: tuple[Setting[Any], ...] = ()
