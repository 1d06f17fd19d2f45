"""How many more files and sockets a process may open."""

import os
import resource

RESERVED_FILES = 24
"""For the model, a lesson's file, the user database and modules that load late."""


def raise_file_limit() -> None:
    """Take all that the administrator allows."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def spare_files() -> int:
    """Count those that are left for clients."""
    most, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return most - len(os.listdir("/proc/self/fd")) - RESERVED_FILES
