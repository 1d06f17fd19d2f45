"""A folder that stands for a mail host's root, in which the recipes of `setup` are followed."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import pytest
from support import COMMAND

LOOPBACK = "127.0.0.1"
PATIENCE_SECONDS = 60

# A port must stay free until its server starts. So each test process has a range of its own, below
# the ports that the kernel gives to clients.
_FIRST_PORT = 12_000 + os.getpid() % 200 * 100
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 100))

# These would change the real machine. The tests start and configure the servers themselves.
_NOT_RUN = ("systemctl", "useradd", "postfix")


def program(name, *, as_root=False, folders=()):
    """Return a program's path, or skip the test."""
    path = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"]))
    if path is None:
        pytest.skip(f"{name} is not installed; .ci/install-servers installs it")
    if as_root and os.getuid():
        pytest.skip(f"only root can run {name} as this test needs")
    return path


def free_ports(count):
    return list(islice(filter(_is_free, _PORTS), count))


def _is_free(port):
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def free_port():
    return free_ports(1)[0]


def server_folder(name):
    """Short enough for the names of sockets, and open to the users that servers become."""
    folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir="/tmp"))
    folder.chmod(0o755)
    return folder


def wait_for(condition, explain=lambda: "", seconds=PATIENCE_SECONDS, pause=0.01):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited in vain: {explain()}"
        time.sleep(pause)
    return value


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def delivered(maildir):
    return [path.read_bytes() for path in Path(maildir).glob("new/*")]


def verdict_fields(raw):
    head = re.split(rb"\n\r?\n", raw, maxsplit=1)[0]
    return re.findall(rb"(?im)^x-spamfilter[ \t]*:[^\r\n]*", head)


def steps_of(recipe):
    _, *parts = re.split(r"(?m)^## (.*)\n", recipe)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def file_of(heading):
    named = re.match(r"(?:Create|Add to) (/[^ ,]+)", heading)
    return named and Path(named[1])


def commands_to(purpose, recipe):
    """Return the commands that a recipe's closing notes give, to "upgrade" or to "remove" it."""
    [note] = re.findall(rf"(?m)^# To {purpose}.*(?:\n#.*)*", recipe)
    return "\n".join(re.findall(r"(?m)^#   (.*)", note))


class Host:
    """Exists until it is left."""

    def __init__(self):
        self.root = server_folder("host")
        self.home = self.root / "home"
        self.config = self.root / "etc/spamfilter/config.toml"
        self.model = self.root / "var/lib/spamfilter"
        self.spamd = self.root / "run/spamfilter/spamd.sock"
        self.spamd.parent.mkdir(parents=True)
        self.home.mkdir()
        kept = {k: v for k, v in os.environ.items() if not k.startswith(("SPAMFILTER_", "XDG_"))}
        self.environment = kept | {"HOME": str(self.home)}

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        shutil.rmtree(self.root, ignore_errors=True)

    def follow(self, server, *options):
        """Write the files that a recipe names, and return all its steps by their headings."""
        command = [*COMMAND, "setup", server, *map(str, options)]
        printed = self.run(command).stdout.decode()
        moved = re.sub(r"(?<![\w/.~])/(?=(?:etc|var|run)/)", f"{self.root}/", printed)
        steps = steps_of(moved.replace("~/", f"{self.home}/"))
        for heading, lines in steps.items():
            if path := file_of(heading):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("a") as file:
                    file.write(lines)
        return steps

    def shell(self, lines, **variables):
        """Run a recipe's commands."""
        idle = "".join(f"{name}() {{ :; }}\n" for name in _NOT_RUN)
        self.run(["sh", "-ec", idle + lines], env=self.environment | variables)

    def run(self, command, **options):
        options = {"env": self.environment, "cwd": self.root, "timeout": 120} | options
        done = subprocess.run(command, capture_output=True, check=False, **options)
        assert done.returncode == 0, done.stderr.decode()
        return done
