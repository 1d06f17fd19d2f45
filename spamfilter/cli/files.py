"""Write an export or a report, which are as private as the mail that they come from."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from spamfilter.durability import replacing
from spamfilter.errors import OutputError


@contextmanager
def private_replacement(path: str) -> Iterator[BinaryIO]:
    """Replace a file wholly and durably, or not at all, with one that is closed to other users."""
    target = Path(os.path.realpath(os.path.expanduser(path)))
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device must stay one
            with open(path, "wb") as file:
                yield file
            return
        with replacing(target) as file:
            yield file
    except OSError as error:
        raise OutputError(
            f"cannot write {path} ({error.strerror}); check its folder, permissions and free space"
        ) from error
