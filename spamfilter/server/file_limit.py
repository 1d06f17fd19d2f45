"""How many more files and sockets a process may open."""

import os
import resource

RESERVED_FILES = 24
"""Descriptors kept free for the model, a lesson's file, the user database and late imports."""


def raise_file_limit() -> None:
    """Raise this process's soft limit on open files to the hard limit."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def spare_files() -> int:
    """Count the file descriptors that are left for clients."""
    most, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return most - len(os.listdir("/proc/self/fd")) - RESERVED_FILES
