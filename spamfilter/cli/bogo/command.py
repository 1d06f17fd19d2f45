"""Classify, learn or forget, as bogofilter's options ask."""

import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from spamfilter.api import Filter, Lesson
from spamfilter.bayes.tuning import TRUSTED_MESSAGES
from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.cli.bogo import output
from spamfilter.cli.bogo.options import EXIT_FAILURE, HELP, Options, parse
from spamfilter.cli.inputs import Inputs
from spamfilter.cli.opening import cutoffs_of, open_filter
from spamfilter.cli.settings import HAM_CUTOFF, MODEL, SPAM_CUTOFF, Settings
from spamfilter.cli.terminal import report, warn
from spamfilter.cli.wording import warn_if_missing
from spamfilter.errors import NotMailError, SpamfilterError
from spamfilter.mailboxes import reader
from spamfilter.mailboxes.reader import STDIN, Found, Mail
from spamfilter.mailboxes.tree import unreadable

_EXIT_CODES = {Verdict.SPAM: 0, Verdict.HAM: 1, Verdict.UNSURE: 2}
_FOLDER_VARIABLE = "BOGOFILTER_DIR"
_NO_VERDICT = Result(Verdict.UNSURE, 0.5, 0.0)
_NEEDS_QUOTING = re.compile(rb"\n(?=>*From )")


def run(arguments: list[str]) -> int:
    """Return bogofilter's exit code."""
    options = parse(arguments)
    if options.given["h"] or options.given["V"]:
        print(HELP.rstrip() if options.given["h"] else output.VERSION_LINE)
        return os.EX_OK
    settings = _settings_of(options)
    with open_filter(settings) as model:
        if options.given["Q"]:
            print(output.configuration(cutoffs_of(settings), options.field, model.status().name))
            return os.EX_OK
        if options.given.keys() & set("snSN"):
            return _teach(model, options)
        if settings.is_given(MODEL):
            warn_if_missing(model)
        if options.given["d"] and not os.path.isdir(settings[MODEL]):
            return EXIT_FAILURE
        path = options.value.get("O")
        with open(path or sys.stdout.fileno(), "wb", closefd=bool(path)) as out:
            return _classify(model, options, out)


def _paths(options: Options) -> Iterable[str]:
    if options.given["b"]:
        lines = (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer)
        return filter(None, lines)
    return options.paths or [options.value.get("I", STDIN)]


def _teach(model: Filter, options: Options) -> int:
    inputs = Inputs([], "", show_bar=False)
    raws = (mail.raw for path in _paths(options) for mail in inputs.read(path))
    if options.given["s"] or options.given["n"]:  # a new label replaces the old, so -Sn is just -n
        label = Label.SPAM if options.given["s"] else Label.HAM
        model.learn_many((None, Lesson(raw, label)) for raw in raws)
    else:
        model.forget_many(raws)
    return EXIT_FAILURE if inputs.failures else os.EX_OK


def _classify(model: Filter, options: Options, out: BinaryIO) -> int:
    given = options.given
    code, has_failed = os.EX_OK, False
    learns = given["u"] and _may_learn_verdicts(model)
    # Claws Mail waits for each path's line before it sends the next path.
    for paths in ([path] for path in _paths(options)) if given["b"] else [_paths(options)]:
        messages = (message for path in paths for message in _messages(path, options))
        for (source, raw), result in model.classify_many((m, m[1]) for m in messages):
            has_failed |= not raw
            if raw and learns and result.verdict is not Verdict.UNSURE and not result.decided_by:
                model.learn_many([(None, Lesson(raw, result.verdict, inferred=True))])
            out.write(_written(source, raw, result if raw else _NO_VERDICT, options))
            code = os.EX_OK if given["e"] else _EXIT_CODES[result.verdict]
        out.flush()
    return EXIT_FAILURE if has_failed else code


def _may_learn_verdicts(model: Filter) -> bool:
    """Until the model is trained, its verdicts are the starter's guesses."""
    if not (is_trained := model.status().is_trained):
        warn(f"-u learns nothing yet; teach {TRUSTED_MESSAGES} ham and as many spam with -n and -s")
    return is_trained


def _messages(path: str, options: Options) -> Iterator[tuple[str, bytes]]:
    """Yield each message with its source. What cannot be read is reported, and yields no bytes."""
    is_many = options.given["M"] or os.path.isdir(path)
    for found in reader.read(path) if is_many else [_whole(path)]:
        if isinstance(found, SpamfilterError):
            report(found)
            yield path, b""
        else:
            yield found.source, found.raw


def _whole(path: str) -> Found:
    """Read a file as one message, byte for byte, whatever lines it holds."""
    try:
        raw = sys.stdin.buffer.read() if path == STDIN else Path(path).read_bytes()
    except OSError as error:
        return unreadable(path, error)
    if not raw:
        name = "standard input" if path == STDIN else path
        return NotMailError(f"{name} is empty; give a message")
    return Mail(raw, path, path)


def _written(source: str, raw: bytes, result: Result, options: Options) -> bytes:
    given = options.given
    is_bulk = given["b"] or given["B"]
    if not raw and (given["p"] or not is_bulk):
        return b""
    if given["p"]:
        tagged = output.passed_through(raw, result, options.field)
        return _NEEDS_QUOTING.sub(b"\n>", tagged) if given["M"] else tagged
    line = output.summary(result, options, source if is_bulk else None)
    return os.fsencode(f"{line}\n") if line else b""


def _settings_of(options: Options) -> Settings:
    """Return the settings, with the model and the cutoffs that the caller asks for."""
    if options.given["c"] and not _is_empty(path := options.value["c"]):
        warn(f"{path} is not read; name the model with -d and the cutoffs with -o")
    flags: dict[str, object] = {
        MODEL.name: options.value["d"] if options.given["d"] else _inherited_folder(),
        SPAM_CUTOFF.name: options.value.get("spam-cutoff") or None,
        HAM_CUTOFF.name: options.value.get("ham-cutoff") or None,
    }
    settings = Settings(flags, os.environ)
    if flags[HAM_CUTOFF.name] and settings[HAM_CUTOFF] == 0:  # bogofilter's way to say "no unsure"
        return Settings(flags | {HAM_CUTOFF.name: cutoffs_of(settings).spam}, os.environ)
    return settings


def _is_empty(path: str) -> bool:
    """Callers name /dev/null to have no configuration."""
    with suppress(OSError):
        return not os.path.getsize(path)
    return False


def _inherited_folder() -> str | None:
    """Return the folder of BOGOFILTER_DIR, or None for the model that `spamfilter` uses.

    The variable is often left over from bogofilter, and then must not hide a trained model.
    """
    folder = os.environ.get(_FOLDER_VARIABLE)
    if not folder or os.environ.get(MODEL.variable):
        return None
    usual = Settings({}, os.environ)
    if os.path.realpath(folder) == os.path.realpath(usual[MODEL]):
        return None
    if not _has_model(Settings({MODEL.name: folder}, os.environ)) and (
        usual.is_given(MODEL) or _has_model(usual)
    ):
        return None
    warn(
        f"{_FOLDER_VARIABLE} names another model than 'spamfilter train' teaches; "
        f"set {MODEL.variable}={folder} for both"
    )
    return folder


def _has_model(settings: Settings) -> bool:
    with open_filter(settings) as model:
        return model.exists()
