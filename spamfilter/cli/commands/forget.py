"""`spamfilter forget`: erase what messages taught."""

import json
from collections.abc import Iterator
from itertools import chain

from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import open_filter
from spamfilter.cli.options import ATTACHED, JSON, PATH_HELP, Argument, command
from spamfilter.cli.settings import LOCATING, Settings
from spamfilter.cli.wording import by_class
from spamfilter.mail.shown import attached_messages


@command(
    Argument("paths", "PATH", PATH_HELP, repeats=True, is_required=True),
    ATTACHED,
    JSON,
    settings=LOCATING,
)
def run(*, paths: list[str], attached: bool, as_json: bool, settings: Settings) -> int:
    """Erase what these messages taught.

    Writes only to the model's folder. Exits 0 also for a message that was never learned.

    \b
    Example:
      spamfilter forget misfiled.eml
    """
    seen = 0

    def raws() -> Iterator[bytes]:
        nonlocal seen
        for mail in chain.from_iterable([inputs.require(path) for path in paths]):
            for raw in attached_messages(mail.raw) if attached else [mail.raw]:
                seen += 1
                yield raw

    with open_filter(settings) as model, Inputs(paths, "Forgetting") as inputs:
        forgotten = model.forget_many(raws())
        messages = model.status().messages
    unknown, unreadable = seen - forgotten, inputs.failures
    if as_json:
        summary = {"forgotten": forgotten, "unknown": unknown, "unreadable": unreadable}
        print(json.dumps(summary | {"messages": messages}))
    else:
        print(f"Forgot {forgotten:,}; {unknown:,} not in the model; {unreadable:,} files skipped.")
        print(f"The model holds {by_class(messages)}.")
    return inputs.exit_code
