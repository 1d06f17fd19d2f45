"""A model's files belong to the owner of its folder, also when root creates them.

They are closed to other users. So without this, one `sudo spamfilter train` would lock the daemon
out of its own model. SQLite does the same for its log.
"""

import os
from contextlib import suppress
from pathlib import Path


def hand_over(descriptor: int, folder: Path) -> None:
    """Give what root has just created in the folder to the folder's owner."""
    if os.geteuid() == 0:
        found = folder.stat()
        with suppress(OSError):  # not every file system has owners
            os.fchown(descriptor, found.st_uid, found.st_gid)


def create_if_missing(path: Path) -> None:
    """Create an empty file that only its folder's owner can open."""
    with suppress(FileExistsError):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            hand_over(descriptor, path.parent)
        finally:
            os.close(descriptor)
