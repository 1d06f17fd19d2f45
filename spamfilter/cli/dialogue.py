"""Show a message on the terminal, and read single keys. No byte of the mail is a control code."""

import os
import select
import signal
import sys
import termios
import textwrap
import tty
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from spamfilter.cli.clues import in_words
from spamfilter.cli.terminal import printable
from spamfilter.errors import UsageError
from spamfilter.mail.message import parse

if TYPE_CHECKING:
    from spamfilter.bayes.explanation import Explanation

BODY_LINES = 6
"""With the header and the clues, a question then fits a terminal of 24 lines."""
_MIN_COLUMNS, _MAX_COLUMNS = 40, 120
_NAME_COLUMNS = len("For spam: ")
_END_OF_INPUT = "\x04"


class Terminal:
    """A screen, and a keyboard that gives each key at once."""

    def __init__(self, keyboard: int, screen: TextIO) -> None:
        self._keyboard, self._screen = keyboard, screen

    def columns(self) -> int:
        """Return the width to write in."""
        width = os.get_terminal_size(self._screen.fileno()).columns or 80
        return min(max(width - 1, _MIN_COLUMNS), _MAX_COLUMNS)

    def say(self, *lines: str) -> None:
        """Write lines."""
        print(*map(printable, lines), sep="\n", file=self._screen, flush=True)

    def drop_typed_keys(self) -> None:
        """Discard what was typed so far, so that no key answers for a message not yet shown."""
        termios.tcflush(self._keyboard, termios.TCIFLUSH)

    def key(self, meanwhile: Callable[[], bool]) -> str:
        """Wait for a key, and call `meanwhile` until it returns False. The end of input is `q`.

        An arrow key or a paste comes as one longer string, whose letters are no answers.
        """
        while not select.select([self._keyboard], [], [], 0)[0] and meanwhile():
            pass
        typed = os.read(self._keyboard, 4_096).decode(errors="replace")
        return "q" if typed in ("", _END_OF_INPUT) else typed.rstrip("\r\n").lower()


@contextmanager
def open_terminal(*, is_stdin_mail: bool) -> Iterator[Terminal]:
    """Switch the terminal to single keys, and back at the end. Raise if there is none."""
    with ExitStack() as stack:
        keyboard = 0
        if is_stdin_mail:
            with suppress(OSError):
                keyboard = stack.enter_context(open("/dev/tty", "rb", buffering=0)).fileno()
        screen = next((each for each in (sys.stdout, sys.stderr) if each and each.isatty()), None)
        if not screen or not os.isatty(keyboard):
            raise UsageError(
                "review asks its questions on a terminal; run it in one, or label mail with 'train'"
            )
        mode = termios.tcgetattr(keyboard)

        def single_keys(*_: object) -> None:
            tty.setcbreak(keyboard, termios.TCSANOW)

        # After Ctrl-Z, the shell gives the terminal back in its own mode.
        handler = signal.signal(signal.SIGCONT, single_keys)
        try:
            single_keys()
            yield Terminal(keyboard, screen)
        finally:
            signal.signal(signal.SIGCONT, handler)
            with suppress(termios.error):  # the terminal may have hung up
                termios.tcsetattr(keyboard, termios.TCSAFLUSH, mode)


def card(source: str, raw: bytes, explanation: "Explanation", columns: int) -> Iterator[str]:
    """Describe a message in lines of this width: its header, its opening, and what we make of it.

    Each line of mail stands behind a name or a bar, so that it cannot pass for one of ours.
    """
    message, room = parse(raw), columns - _NAME_COLUMNS

    def row(name: str, text: str, lines: int = 1) -> Iterator[str]:
        for number, line in enumerate(_wrapped(text, room, lines)):
            yield f"{'' if number else name + ':':<{_NAME_COLUMNS}}{line}"

    def field(name: str) -> str:
        return ", ".join(value for own, value in message.fields if own.lower() == name)

    # A long display name must not push the address out of sight, nor a long path the file's name.
    for name, text in (("Source:", source), ("From:", field("from"))):
        yield f"{name:<{_NAME_COLUMNS}}{_end_of(text, room) or '(none)'}"
    yield from row("Date", field("date"))
    yield from row("Subject", message.subject() or "(none)", 2)
    yield from row("Files", ", ".join(message.filenames))
    yield ""
    yield from (f"  | {line}" for line in _wrapped(message.text, columns - 4, BODY_LINES))
    yield ""
    result = explanation.result
    yield from row("Verdict", f"{result.verdict}, {result.probability:.0%} likely spam")
    yield from row("Reason", explanation.summary, 2)
    for name, side in (("For spam", 1), ("For ham", -1)):
        names = (in_words(clue.name) for clue in explanation.clues if side * clue.evidence > 0)
        yield from row(name, ", ".join(names))


def _shown(text: str) -> str:
    """Put text on one line, without the invisible characters that pad or reverse it."""
    inked = (letter for letter in text if unicodedata.category(letter) != "Cf")
    return printable(" ".join("".join(inked).replace("\u034f", "").split()))


def _wrapped(text: str, columns: int, lines: int) -> list[str]:
    """Break the opening of a text between words, into lines that fit."""
    opening = _shown(text.lstrip()[:20_000])[: columns * lines + 1]
    # Padding makes a wide character count twice. A column is spare, for a break between the two.
    padded = "".join(letter + "\0" * (_cells(letter) - 1) for letter in opening)
    wrapped = textwrap.wrap(padded, columns - 1)
    if wrapped[lines:]:
        wrapped[lines - 1 :] = [wrapped[lines - 1][: columns - 4] + "..."]
    return [line.replace("\0", "") for line in wrapped]


def _end_of(text: str, columns: int) -> str:
    """Shorten a text at its start."""
    end = whole = _shown(text[-2_000:])
    while sum(map(_cells, end)) > columns - (0 if end is whole else 3):
        end = end[max(len(end) - columns, 1) :]
    return end if end is whole else f"...{end}"


def _cells(letter: str) -> int:
    return 2 if unicodedata.east_asian_width(letter) in "WF" else 1
