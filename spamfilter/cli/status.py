"""`spamfilter status`, and the wording that other commands share with it."""

import json
import os
from collections.abc import Mapping

from spamfilter.api import Status
from spamfilter.bayes.classifier import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Label
from spamfilter.cli.diagnostics import printable
from spamfilter.cli.session import open_filter
from spamfilter.cli.settings.resolve import Settings

_LOPSIDED_RATIO = 20


def run(settings: Settings, *, as_json: bool) -> int:
    """Print what the model holds."""
    with open_filter(settings) as model:
        status = model.status()
    if as_json:
        print(json.dumps(status._asdict(), default=os.fspath))
        return os.EX_OK
    size = f"{status.size_bytes / 1e6:.1f} MB, format {status.format_version}"
    print(f"Model:    {printable(str(status.location))}")
    print(f"Size:     {size if status.size_bytes else 'none; training creates it'}")
    print(f"Messages: {by_class(status.messages)}")
    print(f"Verdicts: {status.own_share:.0%} from your own mail")
    for line in advice(status):
        print(line)
    return os.EX_OK


def by_class(counts: Mapping[Label, int]) -> str:
    """Say how many there are of each class."""
    return " and ".join(f"{counts[label]:,} {label}" for label in Label)


def advice(status: Status) -> list[str]:
    """Say what the user can do for better verdicts."""
    scarce, plentiful = sorted(Label, key=status.messages.__getitem__)
    if status.refit_due:
        return ["A training run is unfinished; run it again."]
    if status.messages[scarce] < TRUSTED_MESSAGES:
        return [f"Your own mail decides alone from {TRUSTED_MESSAGES} of each."]
    if status.messages[plentiful] > _LOPSIDED_RATIO * status.messages[scarce]:
        return [f"Teach it more {scarce} for surer verdicts."]
    return []
