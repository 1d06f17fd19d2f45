"""A throwaway copy of this machine under a real systemd, where recipes are followed to the letter.

It has namespaces of its own, no network, and a root whose changes go to memory. Its systemd knows
no units but a few targets, the journal and those that a recipe adds.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from sysconfig import get_path

import pytest
from support import PROJECT

from servers.host import file_of, program, server_folder, steps_of, wait_for

PROGRAM = "/opt/spamfilter/bin/python -m spamfilter"

_BOOT = r"""
folder=$1 root=$1/root python=$2 code=$3 libraries=$4
mount -t tmpfs none $folder
mkdir $folder/changes $folder/work $root
mount -t overlay -o lowerdir=/,upperdir=$folder/changes,workdir=$folder/work none $root
for name in dev run sys; do mount -t tmpfs -o mode=755 none $root/$name; done
for name in null zero full random urandom tty; do cp -a /dev/$name $root/dev; done
install -d -m 1777 $root/dev/shm $root/dev/pts
mount -t devpts -o newinstance none $root/dev/pts
ln -s pts/ptmx $root/dev/ptmx
mkdir -p $root/sys/fs/cgroup
mount -t cgroup2 none $root/sys/fs/cgroup
mount -t proc none $root/proc
mount --bind -o ro $root/proc/sys $root/proc/sys

# The product goes where the manual puts it, with this checkout's code and libraries.
home=$root/opt/spamfilter
rm -rf $home
"$python" -m venv --without-pip $home
packages=$(echo $home/lib/python*/site-packages)
cp -aL "$code" $packages
chmod -R a+rX $home
mkdir $home/libraries
mount --bind -o ro "$libraries" $home/libraries
echo /opt/spamfilter/libraries > $packages/libraries.pth
path=$python
while [ "$path" != / ]; do chmod o+x "$root$path"; path=$(dirname "$path"); done

mkdir $root/.old
cd $root
pivot_root . .old
umount -l /.old

rm -rf /etc/systemd/system/* /etc/spamfilter /var/lib/spamfilter /var/log/journal
cd /etc/systemd/system
for name in sysinit basic multi-user sockets shutdown; do echo '[Unit]' > $name.target; done
cp /lib/systemd/system/systemd-journald.s* .
printf '[Journal]\nReadKMsg=no\nAudit=\n' > /etc/systemd/journald.conf
exec env -i container=test SYSTEMD_UNIT_PATH=$PWD SYSTEMD_GENERATOR_PATH=/nowhere \
  /lib/systemd/systemd --unit=multi-user.target --log-target=journal
"""


class Machine:
    """Runs while entered."""

    def __init__(self):
        program("systemctl", as_root=True)
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        hierarchy = next((mount[1] for mount in mounts if mount[2] == "cgroup2"), None)
        if not (hierarchy and os.access(hierarchy, os.W_OK)):
            pytest.skip("systemd needs a cgroup2 hierarchy that it can write to")
        own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
        self._folder = server_folder("machine")
        self._cgroup = Path(hierarchy, own, self._folder.name)

    def __enter__(self):
        self._cgroup.mkdir()
        enter_cgroup = ["sh", "-ec", 'echo $$ > $0/cgroup.procs; exec "$@"', self._cgroup]
        unshare = [
            "unshare",
            "--mount",
            "--pid",
            "--net",
            "--uts",
            "--ipc",
            "--cgroup",
            "--kill-child",
        ]
        boot = ["sh", "-ec", _BOOT, "boot", self._folder]
        product = [Path(sys.executable).resolve(), PROJECT / "spamfilter", get_path("purelib")]
        self._process = subprocess.Popen(
            [*enter_cgroup, *unshare, *boot, *product],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            wait_for(self._has_booted)
            self.shell("systemctl start systemd-journald")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()
        wait_for(lambda: "populated 0" in (self._cgroup / "cgroup.events").read_text())
        for folder, _, _ in os.walk(self._cgroup, topdown=False):
            os.rmdir(folder)
        shutil.rmtree(self._folder)

    def _has_booted(self):
        assert self._process.poll() is None, "the machine did not start"
        pid = self._process.pid
        self._init = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        if not self._init.isdecimal():
            return False
        # Until then, a command would still find the real machine's files.
        is_systemd = Path(f"/proc/{self._init}/comm").read_text() == "systemd\n"
        return is_systemd and Path(f"/proc/{self._init}/root/run/systemd/private").exists()

    def shell(self, lines, *arguments, stdin=b""):
        """Run commands as root, and return what they print."""
        done = subprocess.run(
            ["nsenter", "--all", "--target", self._init, "sh", "-ec", lines, "sh", *arguments],
            input=stdin,
            capture_output=True,
            env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": "/root"},
            timeout=120,
            check=False,
        )
        assert done.returncode == 0, done.stderr.decode() + self.log()
        return done.stdout.decode()

    def log(self):
        return self.shell("journalctl --sync && journalctl --no-pager --output cat || :")

    def follow(self, server, *options):
        """Write a recipe's files, run its commands for root, and return it."""
        printed = self.shell(f'{PROGRAM} setup "$@"', server, *options)
        for heading, lines in steps_of(printed).items():
            if path := file_of(heading):
                self.shell('mkdir -p "${1%/*}"; cat >> "$1"', path, stdin=lines.encode())
            elif heading == "Run as root":
                self.shell(lines)
        return printed
