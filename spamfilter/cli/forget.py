"""`spamfilter forget`: erase what messages taught."""

import json
from collections.abc import Iterator
from itertools import chain

from spamfilter.cli.inputs import Inputs
from spamfilter.cli.session import open_filter
from spamfilter.cli.settings.resolve import Settings
from spamfilter.cli.status import by_class


def run(paths: list[str], settings: Settings, *, as_json: bool) -> int:
    """Forget, print the summary and return the exit code."""
    seen = 0

    def raws() -> Iterator[bytes]:
        nonlocal seen
        for mail in chain.from_iterable([inputs.require(path) for path in paths]):
            seen += 1
            yield mail.raw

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
