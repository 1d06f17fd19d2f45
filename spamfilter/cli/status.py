"""`spamfilter status`, and the wording that other commands share with it."""

import json
import os
from collections.abc import Iterator, Mapping
from datetime import date

from spamfilter.api import Status
from spamfilter.bayes.classifier import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Label
from spamfilter.cli.diagnostics import printable
from spamfilter.cli.session import catch_up, open_filter
from spamfilter.cli.settings.common import USER
from spamfilter.cli.settings.resolve import Settings

_LOPSIDED_RATIO = 20


def run(settings: Settings, *, verify: bool, as_json: bool) -> int:
    """Print what the model holds."""
    with open_filter(settings) as model:
        code = catch_up(model)
        if verify:
            model.verify()
        status = model.status()
    if as_json:
        print(json.dumps(status._asdict() | {"verified": verify}, default=os.fspath))
    else:
        for name, value in _rows(status, settings[USER], verified=verify):
            print(f"{name + ':':<10}{printable(value)}")
        for line in advice(status):
            print(line)
    return code


def _rows(status: Status, user: str | None, *, verified: bool) -> Iterator[tuple[str, str]]:
    yield "Model", status.name
    if status.name != str(status.location):
        yield "Copy", str(status.location)
    size = (
        f"{status.size_bytes / 1e6:.1f} MB, capped at {status.max_size_bytes // 10**6:,} MB, "
        f"format {status.format_version}"
    )
    yield "Size", size if status.size_bytes else "none; training creates it"
    if user:
        yield "User", user
    elif status.users:
        yield "Users", f"{status.users:,} with a layer"
    yield "Messages", by_class(status.messages)
    if status.pruned_at:
        day = date.fromtimestamp(status.pruned_at)
        yield "Pruned", f"{by_class(status.pruned)} of them, to stay under the cap; last on {day}"
    yield "Verdicts", f"{status.own_share:.0%} from learned mail"
    if verified:
        yield "Verified", "the counts equal the ledger"


def by_class(counts: Mapping[Label, int]) -> str:
    """Say how many there are of each class."""
    return " and ".join(f"{counts[label]:,} {label}" for label in Label)


def advice(status: Status) -> list[str]:
    """Say what the user can do for better verdicts."""
    scarce, plentiful = sorted(Label, key=status.messages.__getitem__)
    if status.refit_due:
        return ["A training run is unfinished; run it again."]
    if status.own_share < 1:
        return [f"Your own mail decides alone from {TRUSTED_MESSAGES} of each."]
    if 0 < status.messages[scarce] < status.messages[plentiful] / _LOPSIDED_RATIO:
        return [f"Teach it more {scarce} for surer verdicts."]
    return []
