"""A real PostgreSQL, from Debian's package, on loopback and with a password."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from glob import glob
from itertools import count
from pathlib import Path

import psycopg

from servers.host import LOOPBACK, free_port, program, server_folder

PASSWORD = "s3cret-staple"


class Postgres:
    """Runs while entered. Not `durable`, it is quicker, and still survives its own crash."""

    def __init__(self, *, durable=False):
        self._programs = Path(program("initdb", folders=glob("/usr/lib/postgresql/*/bin"))).parent
        self._owner = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        self._folder = server_folder("postgres")
        self._durable = durable
        self._numbers = count()
        self.port = free_port()

    def __enter__(self):
        (self._folder / "password").write_text(PASSWORD)
        if self._owner:
            shutil.chown(self._folder, self._owner)
        self._run("initdb", "-N", "--no-locale", "-Umail", "-Ascram-sha-256", "--pwfile=password")
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        fsync = "on" if self._durable else "off"
        options = f"-h {LOOPBACK} -p {self.port} -k '' -c fsync={fsync}"
        self._run("pg_ctl", "start", "-w", "-l", "log", "-o", options)

    def stop(self):
        """Stop as a crash would."""
        self._run("pg_ctl", "stop", "-w", "-m", "immediate")

    @contextmanager
    def frozen(self):
        """Stop all its processes. The kernel still accepts connections and data for them."""
        first = int((self._folder / "data/postmaster.pid").read_text().split()[0])
        os.kill(first, signal.SIGSTOP)
        # Until it has stopped, it may still start a process for a new client.
        while "\nState:\tT" not in Path(f"/proc/{first}/status").read_text():
            time.sleep(0.001)
        rest = list(map(int, Path(f"/proc/{first}/task/{first}/children").read_text().split()))
        try:
            _signal(rest, signal.SIGSTOP)
            yield
        finally:
            _signal([*rest, first], signal.SIGCONT)

    def new_database(self, template="template0"):
        name = f"model{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://mail:{PASSWORD}@{LOOPBACK}:{self.port}/{name}"

    def _run(self, name, *arguments):
        subprocess.run(
            [self._programs / name, "-D", "data", *arguments],
            cwd=self._folder,
            user=self._owner,
            stdout=subprocess.DEVNULL,
            check=True,
        )


def _signal(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)
