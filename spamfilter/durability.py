"""Make a change to a folder survive a crash."""

import os


def sync_folder(path: str | os.PathLike[str]) -> None:
    """Write a folder's entries to the disk, which syncing a new file does not."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
