"""`spamfilter review` on a pseudo-terminal, as its user meets it."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
from contextlib import suppress

from servers.host import PATIENCE_SECONDS
from support import COMMAND

PROMPT = b"[q]uit\r\n"


class Dialogue:
    def __init__(self, *arguments, columns=80, **streams):
        self._screen, self.terminal = os.openpty()
        fcntl.ioctl(self.terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        self.mode_before = termios.tcgetattr(self.terminal)
        self.process = subprocess.Popen(
            [*COMMAND, "review", *map(str, arguments)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal) | streams,
            start_new_session=True,
            preexec_fn=self._take_terminal,  # noqa: PLW1509
        )
        self.shown = self._read()

    def _take_terminal(self):
        fcntl.ioctl(self.terminal, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a shell's background job ignores it

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        with self.process:
            self.process.kill()
        os.close(self._screen)
        os.close(self.terminal)

    def press(self, key):
        """Return what is shown up to the next prompt, or to the end."""
        os.write(self._screen, key.encode())
        self.shown = self._read()
        return self.shown

    def field(self, name):
        return re.search(rf"^{name}: +(.*)\r$", self.shown, re.MULTILINE)[1]

    def _read(self):
        shown = b""
        for _ in range(int(20 * PATIENCE_SECONDS)):
            has_ended = self.process.poll() is not None
            with suppress(OSError):
                while select.select([self._screen], [], [], 0.05)[0]:
                    shown += os.read(self._screen, 65_536)
            if has_ended or shown.endswith(PROMPT):
                return shown.decode()
        raise TimeoutError(shown)
