"""A real `spamfilter serve`, and plain clients for its protocols."""

import os
import re
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from support import COMMAND

from servers.host import LOOPBACK, PATIENCE_SECONDS, program, wait_for
from servers.wire import request


class Daemon:
    """Runs while entered, on the host's settings file if a recipe has written one."""

    def __init__(self, host, *options):
        self.host = host
        if host.config.exists():
            self._options = ["--config", host.config, *options]
        else:
            self._options = ["--model", host.model, "--spamd", f"unix:{host.spamd}", *options]
        self._log = host.root / "daemon.log"

    def __enter__(self):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *map(str, self._options)],
                stderr=log,
                env=self.host.environment,
                start_new_session=True,
            )
        try:
            wait_for(lambda: "listening" in self.log() or self.process.poll() is not None)
            assert self.process.poll() is None, self.log()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        try:
            self.process.terminate()
            self.process.wait(PATIENCE_SECONDS)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def log(self):
        return self._log.read_text()

    def wait_for_log(self, text):
        wait_for(lambda: text in self.log(), self.log)

    def children(self):
        """The pids of the learner and the workers; at first, in that order."""
        pid = self.process.pid
        return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]

    def spamc(self, *options, stdin=b"", **how):
        command = [program("spamc"), "-U", self.host.spamd, *options]
        how |= {"input": stdin, "capture_output": True, "timeout": PATIENCE_SECONDS}
        return subprocess.run(command, check=False, **how)

    def ask(self, verb, raw, *fields):
        return exchange(self.host.spamd, request(verb, raw, *fields))

    def verdict(self, raw, *fields):
        return re.search(rb"\r\n\r\n(\w+)", self.ask("REPORT", raw, *fields))[1].decode()


def connect(where):
    """Connect to a path, or to a port on loopback."""
    is_port = isinstance(where, int)
    client = socket.socket(socket.AF_INET if is_port else socket.AF_UNIX)
    try:
        client.settimeout(PATIENCE_SECONDS)
        client.connect((LOOPBACK, where) if is_port else str(where))
    except OSError:
        client.close()
        raise
    return client


def read_all(client):
    return b"".join(iter(lambda: client.recv(1 << 16), b""))


def exchange(where, data, *, half_close=True):
    with connect(where) as client:
        client.sendall(data)
        if half_close:
            client.shutdown(socket.SHUT_WR)
        return read_all(client)
