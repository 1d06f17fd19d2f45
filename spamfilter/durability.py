"""Make a change to a file or a folder survive a crash."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_MAX_NAME_CHARACTERS = 50
"""Of the file's own name in its draft's, which must stay within the file system's limit."""


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` wholly and durably, or not at all.

    It is closed to other users. A killed process leaves a draft whose name begins like the file's.
    """
    draft = path.with_name(f"{path.name[:_MAX_NAME_CHARACTERS]}.{os.urandom(4).hex()}.draft")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    sync_folder(path.parent)


def sync_folder(path: str | os.PathLike[str]) -> None:
    """Write a folder's entries to the disk, which syncing a new file does not."""
    with suppress(PermissionError):  # one may write to a folder that one cannot read
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
