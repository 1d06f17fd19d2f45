"""Unpack one document in a child process, so that a hostile one costs only its own text."""

from collections.abc import Callable
from contextlib import suppress
from importlib import import_module

from spamfilter.confinement import run_confined
from spamfilter.mail.documents.formats import File, Format

MAX_FILES = 20
"""The most files that are taken from one document."""


def unpack(format_: Format, load: Callable[[], bytes], charset: str) -> tuple[list[File], bool]:
    """Return the files in the document that `load` gives, and whether it could be read whole."""
    try:
        # Imported before the fork, so that a long-lived process loads each library once.
        reader = import_module(f"{__package__}.{format_.value}")
    except (ImportError, OSError, MemoryError):  # no room for it in a limited address space
        return [], False

    def work() -> tuple[list[File], bool]:
        files: list[File] = []
        with suppress(Exception):  # the libraries raise all kinds; what came before is kept
            for file in reader.unpack(load(), charset):
                files.append(file)
                if len(files) == MAX_FILES:
                    break
            return files, True
        return files, False

    return run_confined(work) or ([], False)
