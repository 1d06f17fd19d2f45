"""`spamfilter status`: what the model holds, and what to do next."""

import json
import os
from collections.abc import Iterator
from datetime import date

from spamfilter.api import Status
from spamfilter.cli.opening import open_filter, sync_or_warn
from spamfilter.cli.options import JSON, Option, command
from spamfilter.cli.settings import LOCATING, USER, Settings
from spamfilter.cli.terminal import printable
from spamfilter.cli.wording import by_class


@command(
    Option("verify", "--verify", "Check the counts against the ledger; exit 65 if not."),
    JSON,
    settings=LOCATING,
)
def run(*, verify: bool, as_json: bool, settings: Settings) -> int:
    """Show what the model holds, and what to do next.

    It advises if a class has too few messages, if there has been no lesson for months, or if the
    model is full. A shared model is fetched first.

    \b
    Example:
      spamfilter status --json
    """
    with open_filter(settings) as model:
        code = sync_or_warn(model)
        if verify:
            model.verify()
        status = model.status()
    if as_json:
        print(json.dumps(status._asdict() | {"verified": verify}, default=os.fspath))
    else:
        for name, value in _rows(status, settings[USER], verified=verify):
            print(f"{name + ':':<10}{printable(value)}")
        for text in status.advice.values():
            print(f"\n{printable(text)}")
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
    if status.promote_after:
        yield "Promotes", f"what {status.promote_after:,} users agree on, to the site's model"
    yield "Messages", by_class(status.messages)
    if status.last_lesson_at:
        yield "Taught", f"last on {date.fromtimestamp(status.last_lesson_at)}"
    if status.sent:
        yield "Sent", f"{status.sent:,} of the ham, whose recipients are never called spam"
    if status.pruned_at:
        day = date.fromtimestamp(status.pruned_at)
        yield "Pruned", f"{by_class(status.pruned)} of them, to stay under the cap; last on {day}"
    yield "Verdicts", f"{status.own_share:.0%} from learned mail"
    if verified:
        yield "Verified", "the counts equal the ledger"
