"""`spamfilter filter`: whatever fails, the message is delivered whole or the exit code is not 0.

This is the hook that procmail and the like run for each message. It loads NumPy only once the
message is in hand, so that a broken installation still delivers it.
"""

import os
import sys
from collections.abc import Sequence

from spamfilter.bayes.verdict import Result
from spamfilter.cli.options import command
from spamfilter.cli.settings import FILTERING, MODEL, ON_ERROR, SPAM_FLAG, Settings
from spamfilter.cli.terminal import report, warn
from spamfilter.errors import NotMailError, UsageError
from spamfilter.mail.header import MAX_READ_BYTES, has_whole_header, spliced_pieces
from spamfilter.verdict_header import verdict_fields, verdict_lines


@command(settings=FILTERING)
def run(*, settings: Settings) -> int:
    """Copy stdin to stdout with a verdict header.

    Forged X-Spamfilter headers are removed; every other byte stays. If the model or the settings
    are broken, the message passes as "X-Spamfilter: error". Exit 0 means that it was written whole.

    \b
    Example:
      spamfilter filter < message.eml > tagged.eml
    """
    return _filter(settings, unknown=[])


def run_despite_mistakes(words: Sequence[str]) -> int:
    """Run the command on its words. An unknown one is a fault like any other, not a usage error."""
    flags, unknown = run.split(words)
    return _filter(Settings(flags, os.environ), unknown)


def _filter(settings: Settings, unknown: list[str]) -> int:
    try:
        raw = _read_opening()
    except (OSError, MemoryError) as error:
        return _defer("read", error)
    if not raw:
        return report(NotMailError("standard input is empty; pipe a message in"))
    with_flag = settings.get_or_default(SPAM_FLAG)
    try:
        lines = verdict_lines(_classify(raw, settings, unknown), with_flag=with_flag)
    except Exception as error:  # noqa: BLE001 - no fault of ours may cost the message
        report(error)
        if settings.get_or_default(ON_ERROR) == "defer":
            return os.EX_TEMPFAIL
        lines = verdict_lines(None, with_flag=with_flag)
    return _deliver(raw, lines, verdict_fields(with_flag=with_flag))


def _read_opening() -> bytes:
    """Read all that is scored, and the whole header. Any more is only passed on."""
    raw = sys.stdin.buffer.read(MAX_READ_BYTES)
    if len(raw) == MAX_READ_BYTES and not has_whole_header(raw):
        raw += sys.stdin.buffer.read()
    return raw


def _classify(raw: bytes, settings: Settings, unknown: list[str]) -> Result:
    from spamfilter.cli.opening import open_filter  # noqa: PLC0415 - a broken library is a fault too
    from spamfilter.cli.wording import warn_if_missing  # noqa: PLC0415

    if unknown:
        raise UsageError(f"filter does not take {unknown[0]!r}; see 'spamfilter filter --help'")
    settings.check(ON_ERROR, SPAM_FLAG)
    with open_filter(settings) as model:
        if settings.is_given(MODEL):
            warn_if_missing(model)
        return model.classify(raw)


def _deliver(raw: bytes, lines: list[str], ours: Sequence[str]) -> int:
    try:
        # Buffered whatever PYTHONUNBUFFERED says, as an unbuffered write may stop short.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.writelines(spliced_pieces(raw, lines, replacing=ours))
            if len(raw) >= MAX_READ_BYTES:
                output.writelines(iter(lambda: sys.stdin.buffer.read(1 << 20), b""))
    except (OSError, MemoryError) as error:
        return _defer("write", error)
    return os.EX_OK


def _defer(action: str, error: OSError | MemoryError) -> int:
    cause = error.strerror if isinstance(error, OSError) else "out of memory"
    warn(f"cannot {action} the message ({cause}); deliver it again later")
    return os.EX_TEMPFAIL
