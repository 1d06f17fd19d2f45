"""`spamfilter forget`: erase what messages taught."""

import json
from collections.abc import Iterator
from itertools import chain

from spamfilter.cli.inputs import Inputs
from spamfilter.cli.session import open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.terminal.wording import by_class
from spamfilter.mail.shown import attached_messages


def run(paths: list[str], settings: Settings, *, attached: bool, as_json: bool) -> int:
    """Forget, print the summary and return the exit code."""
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
