"""The daemon's standard error, which never makes a verdict wait for whoever reads the log."""

import io
import os
import socket
import stat
import sys
from collections import deque
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

MAX_WAITING_LINES = 5_000
"""Of each process: two seconds of its fastest work."""

_STDERR = 2
_LOSS = b"spamfilter: %d lines of the log were lost, as it was not read or had no room\n"


class Log(io.RawIOBase):
    """Keeps the lines that cannot be written yet, and counts those for which it has no room."""

    def __init__(self) -> None:
        self._waiting: deque[bytes] = deque()
        self._lost = 0
        self._socket: socket.socket | None = None
        self._path = ""
        os.register_at_fork(after_in_child=self._forget)
        with suppress(OSError):
            mode = os.fstat(_STDERR).st_mode
            if stat.S_ISREG(mode):
                self._path = os.readlink(f"/proc/self/fd/{_STDERR}")
            elif stat.S_ISSOCK(mode):
                self._socket = socket.socket(fileno=os.dup(_STDERR))
            else:
                # Opened anew if we may, so that others who write there still get to wait.
                with suppress(OSError):
                    _open_as_stderr(f"/proc/self/fd/{_STDERR}", os.O_NONBLOCK | os.O_NOCTTY)
                os.set_blocking(_STDERR, False)

    def take_over(self) -> None:
        """Become `sys.stderr`. What is printed before a flush is written in one piece."""
        if sys.stderr:
            sys.stderr = io.TextIOWrapper(self, sys.stderr.encoding, "backslashreplace")

    def reopen(self) -> None:
        """Follow a file's name, after logrotate has moved the file away."""
        if self._path and not self._path.endswith(" (deleted)"):
            with suppress(OSError):
                if not (os.path.exists(self._path) and os.path.samefile(self._path, _STDERR)):
                    _open_as_stderr(self._path, os.O_APPEND | os.O_CREAT)

    @property
    def name(self) -> str:
        """As text streams expect."""
        return "<stderr>"

    def writable(self) -> bool:
        """Always."""
        return True

    def write(self, data: "ReadableBuffer") -> int:
        """Take a line, without waiting or failing."""
        line = bytes(data)
        if self._lost or len(self._waiting) >= MAX_WAITING_LINES:
            self._lost += 1
        else:
            self._waiting.append(line)
        return len(line)

    def flush(self) -> None:
        """Write what can be written now."""
        with suppress(OSError):
            while self._waiting or self._lost:
                if not self._waiting:
                    self._waiting.append(_LOSS % self._lost)
                    self._lost = 0
                if rest := self._waiting[0][self._send(self._waiting[0]) :]:
                    self._waiting[0] = rest
                else:
                    self._waiting.popleft()

    def _send(self, data: bytes) -> int:
        if self._socket:
            return self._socket.send(data, socket.MSG_DONTWAIT)
        return os.write(_STDERR, data)

    def _forget(self) -> None:
        self._waiting.clear()
        self._lost = 0


def _open_as_stderr(path: str, flags: int) -> None:
    descriptor = os.open(path, os.O_WRONLY | flags, 0o640)
    os.dup2(descriptor, _STDERR)
    os.close(descriptor)
