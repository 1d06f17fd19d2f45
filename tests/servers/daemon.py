"""A real `spamfilter serve`, and plain clients for its protocols."""

import os
import re
import resource
import signal
import socket
import subprocess
from contextlib import suppress
from glob import glob
from pathlib import Path

from support import COMMAND

from servers.host import LOOPBACK, PATIENCE_SECONDS, program, wait_for
from servers.wire import request


class Daemon:
    """Runs while entered, on the host's settings file if a recipe has written one."""

    def __init__(self, host, *options, **how):
        """`how` is for `Popen`. With a `stderr` of its own, the daemon has no `log`."""
        self.host = host
        self._how = how
        if host.config.exists():
            self._options = ["--config", host.config, *options]
        else:
            self._options = ["--model", host.model, "--spamd", f"unix:{host.spamd}", *options]
        self._log = host.root / "daemon.log"

    def __enter__(self):
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*COMMAND, "serve", *map(str, self._options)],
                env=self.host.environment,
                start_new_session=True,
                **{"stderr": log} | self._how,
            )
        try:
            wait_for(lambda: self._is_ready() or self.process.poll() is not None)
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

    def _is_ready(self):
        return self.children() if "stderr" in self._how else "listening" in self.log()

    def reload(self):
        """Send SIGHUP to all its processes, as `killall` would, and return the log's answer."""
        earlier = self.log().count("reloaded")
        os.killpg(self.process.pid, signal.SIGHUP)
        [line] = wait_for(lambda: re.findall(".*reloaded.*\n", self.log())[earlier:], self.log)
        return line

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


def with_files(count):
    """Give a `Daemon` this limit on open files."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))}


def peak_bytes(pid):
    """The most that a process has had resident, shared pages included."""
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024


def spooled_bytes(pids):
    """The size of the unnamed files that these processes hold open."""
    sizes = {}
    for path in (path for pid in pids for path in glob(f"/proc/{pid}/fd/*")):
        with suppress(OSError):
            if not (found := os.stat(path)).st_nlink:
                sizes[found.st_dev, found.st_ino] = found.st_size
    return sum(sizes.values())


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
