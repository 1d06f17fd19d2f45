"""Write the man pages in `man/`, from the declarations that `--help` comes from too.

    python3 scripts/run.py python scripts/write_manual.py

Run it after any change to a command, an option, a setting or the version. A test fails until then.
"""

import inspect
import re
from collections.abc import Iterator
from pathlib import Path

from spamfilter import __version__
from spamfilter.cli import app, commands
from spamfilter.cli.bogo import options as bogo
from spamfilter.cli.options import SWITCH, Command, Setting
from spamfilter.cli.settings import CONFIG, COPIES, MODEL

FOLDER = Path(__file__).resolve().parent.parent / "man"

Lines = Iterator[str]

_SETTINGS = """A flag wins, then the environment, then the settings file, then the default.
    For example, --spam-cutoff 0.99 is SPAMFILTER_SPAM_CUTOFF=0.99 in the environment, and
    spam_cutoff = 0.99 in the file, which is TOML. There, a switch is true or false."""
_XDG = "Without the XDG variables, their folders are ~/.config and ~/.local/share."
_ERRORS = (
    "An error is one line on stderr, with its cause and remedy. Only classify --check exits 1."
)
_EXIT_CODE = re.compile(r"(\d+) ([^,.]+)")


def escaped(text: str) -> str:
    """Write one line of text so that roff prints it as it is, and a command can be pasted."""
    signs = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
    return r"\&" * text.startswith(".") + text.translate(str.maketrans(signs))


def usage(flag: str, value: str = "") -> str:
    """Write a flag or a command in bold, and what follows it in italics."""
    return rf"\fB{escaped(flag)}\fR" + (rf" \fI{escaped(value)}\fR" if value else "")


def item(term: str, text: str) -> Lines:
    """Write one entry of a list. The term is roff already."""
    yield from (".TP", term, escaped(text))


def verbatim(lines: list[str]) -> Lines:
    """Write lines that keep their breaks."""
    yield from (".nf", *map(escaped, lines), ".fi")


def paragraphs(text: str) -> Lines:
    """Write a help text. As in Typer, a paragraph after a backspace keeps its line breaks."""
    for number, paragraph in enumerate(inspect.cleandoc(text).split("\n\n")):
        first, *others = lines = paragraph.splitlines()
        yield from [".PP"] * bool(number)
        yield from verbatim(others) if first == "\b" else map(escaped, lines)


def opening(name: str, purpose: str) -> Lines:
    """Start a page. Its text is ragged and never hyphenated, so that flags stay whole."""
    yield r".\" Written by scripts/write_manual.py. Do not edit."
    yield f'.TH {escaped(name.upper())} 1 "" "spamfilter {__version__}" "User Commands"'
    yield from (".ad l", ".nr HY 0", ".nh", ".SH NAME", rf"{escaped(name)} \- {escaped(purpose)}")


def command_section(name: str, command: Command) -> Lines:
    """Describe a command. Its settings are only named, since commands share them."""
    words = "[OPTIONS]"
    if argument := command.argument:
        metavar = argument.metavar if argument.is_required else f"[{argument.metavar}]"
        words += f" {metavar}{'...' * argument.repeats}"
    yield f'.SS "spamfilter {escaped(name)} {words}"'
    yield from paragraphs(command.function.__doc__ or "")
    if argument:
        yield from item(rf"\fI{escaped(argument.metavar)}\fR", argument.help)
    for option in command.options:
        default = "" if option.default is None else f" Default: {option.default}."
        yield from item(usage(option.flag, option.metavar), option.help + default)
    if command.settings:
        yield from (".PP", f"Settings: {', '.join(usage(each.flag) for each in command.settings)}.")


def setting_item(setting: Setting) -> Lines:
    """Describe a setting."""
    term = usage(setting.flag, setting.kind.metavar)
    if setting.kind is SWITCH:
        term += f", {usage(setting.negated_flag)}"
    yield from item(term, setting.help_with_default)


def main_page() -> Lines:
    """Write spamfilter(1)."""
    loaded = {name: commands.load(name) for name in commands.MODULES}
    description, _, exit_codes = app.HELP.partition("\b\n    Exit codes:")
    yield from opening("spamfilter", "a naive Bayes spam filter")
    yield from (".SH SYNOPSIS", usage("spamfilter", "COMMAND [OPTIONS]"), ".br")
    yield " | ".join(map(usage, ("spamfilter --help", "--version", "--install-completion")))
    yield from (".SH DESCRIPTION", *paragraphs(description.rstrip()))
    for name, command in loaded.items():
        yield from item(usage(name), inspect.cleandoc(command.function.__doc__).splitlines()[0])
    yield ".SH COMMANDS"
    for name, command in loaded.items():
        yield from command_section(name, command)
    yield from (".SH IMAP", *paragraphs(app.IMAP_HELP.replace("\b\n    ", "")))
    yield from (".SH SETTINGS", *paragraphs(_SETTINGS))
    settings = {each.name: each for command in loaded.values() for each in command.settings}
    for name in sorted(settings):
        yield from setting_item(settings[name])
    yield from (".SH FILES", escaped(_XDG))
    yield from item(usage(CONFIG.default), "The settings file.")
    yield from item(usage(MODEL.default), "The model, which is as private as the mail itself.")
    yield from item(usage(COPIES.default), "This host's copies of models in PostgreSQL.")
    yield from ('.SH "EXIT STATUS"', escaped(_ERRORS))
    for code, meaning in _EXIT_CODE.findall(" ".join(exit_codes.split())):
        yield from item(code, f"{meaning[0].upper()}{meaning[1:]}.")
    yield from ('.SH "SEE ALSO"', r"\fBspamfilter\-bogo\fR(1), and the folder docs of the source.")


def bogo_page() -> Lines:
    """Write spamfilter-bogo(1)."""
    synopsis, description, flags, rest = bogo.HELP.split("\n\n", 3)
    yield from opening("spamfilter-bogo", "spamfilter behind bogofilter's options")
    yield from (".SH SYNOPSIS", usage(*synopsis.removeprefix("Usage: ").split(" ", 1)))
    yield from (".SH DESCRIPTION", *paragraphs(description), ".SH OPTIONS")
    cells = re.split(r"\s{2,}", flags.strip())
    for flag, meaning in zip(cells[::2], cells[1::2], strict=True):
        yield from item(usage(flag), meaning)
    yield from (".PP", *paragraphs(rest), '.SH "SEE ALSO"', r"\fBspamfilter\fR(1)")


def pages() -> dict[str, str]:
    """Return the text of each page, by its file name."""
    written = {"spamfilter.1": main_page(), "spamfilter-bogo.1": bogo_page()}
    return {name: "".join(f"{line}\n" for line in lines) for name, lines in written.items()}


if __name__ == "__main__":
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="ascii")
