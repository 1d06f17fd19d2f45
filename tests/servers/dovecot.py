r"""A real Dovecot 2.3 or 2.4: Debian's dovecot-imapd, dovecot-lmtpd and dovecot-sieve.

    with Dovecot("plugin {\n sieve_before = $DIR/deliver.sieve\n}") as server:
        server.write("deliver.sieve", 'require "fileinto"; fileinto "Junk";')
        with server.lmtp() as lmtp:
            lmtp.sendmail("sender@example.org", "reader", raw)
        with server.imap("reader") as imap:
            imap.select("Junk")

Every user name exists, with an inbox, Junk and Trash. PASSWORD is also the XOAUTH2 token.
"""

import grp
import imaplib
import os
import pwd
import shutil
import signal
import smtplib
import socket
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

from servers.host import LOOPBACK, PATIENCE_SECONDS, free_ports, program, server_folder

PASSWORD = "correct-horse"

_CONFIGURATION = """
{dialect}
base_dir = $DIR/run
state_dir = $DIR/state
log_path = $DIR/dovecot.log
listen = {host}
protocols = imap lmtp
ssl = no
auth_failure_delay = 0
postmaster_address = postmaster@example.test
mail_fsync = never
mail_max_userip_connections = 0
first_valid_uid = 1
{unprivileged}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {imap_port}
  }}
  inet_listener imaps {{
    port = {imaps_port}
  }}
}}
service lmtp {{
  inet_listener lmtp {{
    port = {lmtp_port}
  }}
}}
namespace inbox {{
  inbox = yes
  mailbox Junk {{
    auto = create
    special_use = \\Junk
  }}
  mailbox Trash {{
    auto = create
    special_use = \\Trash
  }}
}}
"""
_DIALECT_2_3 = """
disable_plaintext_auth = no
auth_mechanisms = plain xoauth2
auth_username_format = %Ln
mail_location = maildir:~/Maildir
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={uid} gid={gid} home=$DIR/home/%u
}}
"""
_DIALECT_2_4 = """
dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
auth_allow_cleartext = yes
mail_driver = maildir
mail_path = ~/Maildir
mail_home = $DIR/home/%{{user}}
mail_uid = {uid}
mail_gid = {gid}
passdb static {{
  password = {password}
}}
userdb static {{
  allow_all_users = yes
}}
"""
_ROOT_2_4 = "/opt/dovecot-2.4"
_ENTER_ROOT = """
for shared in /dev /tmp /etc/passwd /etc/group; do mount --rbind $shared $0$shared; done
exec chroot $0 "$@"
"""


class Dovecot:
    """Runs while entered. `extra` is more configuration, in which `$DIR` is `self.folder`.

    `imaps_port` listens once `extra` turns `ssl` on. Files that must exist at the start can be
    written before entering, and `extra` can be changed between `stop` and `start`.
    """

    dialect = _DIALECT_2_3

    def __init__(self, extra=""):
        self._command = self.command("dovecot")
        self.extra = extra
        # Dovecot refuses to handle mail as root.
        self.owner = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
        self.imap_port, self.imaps_port, self.lmtp_port = free_ports(3)
        self.folder = server_folder("dovecot")
        self.configuration = self.folder / "dovecot.conf"
        self._process = None
        self.make_folder("home")

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def command(self, name):
        """Return the command that runs one of Dovecot's programs."""
        return [program(name)]

    def make_folder(self, name):
        """Make a folder in which the mail's owner can write, as Sieve does beside its scripts."""
        path = self.folder / name
        if not path.exists():
            path.mkdir(parents=True)
            os.chown(path, self.owner.pw_uid, self.owner.pw_gid)
        return path

    def write(self, name, text, mode=0o644):
        """Write a file below the folder, with `$DIR` replaced."""
        path = self.make_folder(Path(name).parent) / Path(name).name
        path.write_text(text.replace("$DIR", str(self.folder)))
        path.chmod(mode)
        return path

    def start(self):
        """Start, on the same ports and with the same mail as before."""
        # What fails without `extra` is the machine's fault, and anything else the test's.
        if (failure := self._launch(self.extra)) is None:
            return
        if self._launch("") is None:
            self.stop()
            pytest.fail(f"Dovecot rejects the extra configuration: {failure}")
        pytest.skip(f"Dovecot cannot run here: {failure}")

    def stop(self):
        """Stop, and drop every connection without a goodbye."""
        if self._process:
            with suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None
            (self.folder / "run/master.pid").unlink(missing_ok=True)

    def log(self):
        path = self.folder / "dovecot.log"
        return path.read_text(errors="replace") if path.exists() else ""

    def imap(self, user):
        client = imaplib.IMAP4(LOOPBACK, self.imap_port, timeout=PATIENCE_SECONDS)
        client.login(user, PASSWORD)
        return client

    def lmtp(self):
        return smtplib.LMTP(LOOPBACK, self.lmtp_port, "localhost", timeout=PATIENCE_SECONDS)

    def _launch(self, extra):
        """Return None once the server greets, or else why it does not."""
        self.write(self.configuration.name, f"{self._base_configuration()}\n{extra}\n")
        with (self.folder / "dovecot.log").open("ab") as log:
            self._process = subprocess.Popen(
                [*self._command, "-F", "-c", self.configuration],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            with (
                suppress(OSError),
                socket.create_connection((LOOPBACK, self.imap_port), 5) as probe,
            ):
                if b" ready." in probe.recv(1024):
                    return None
            time.sleep(0.02)
        self.stop()
        return self.log()[-500:]

    def _base_configuration(self):
        unprivileged = (
            f"default_login_user = {self.owner.pw_name}\n"
            f"default_internal_user = {self.owner.pw_name}\n"
            f"default_internal_group = {grp.getgrgid(self.owner.pw_gid).gr_name}"
        )
        return _CONFIGURATION.format(
            dialect=self.dialect.format(
                password=PASSWORD, uid=self.owner.pw_uid, gid=self.owner.pw_gid
            ),
            host=LOOPBACK,
            unprivileged=unprivileged if os.getuid() else "",
            imap_port=self.imap_port,
            imaps_port=self.imaps_port,
            lmtp_port=self.lmtp_port,
        )


class Dovecot24(Dovecot):
    """Debian 13's Dovecot, in a root of its own that shares /tmp and the users with this one."""

    dialect = _DIALECT_2_4

    def command(self, name):
        program(f"{_ROOT_2_4}/usr/sbin/dovecot", as_root=True)
        return ["unshare", "--mount", "sh", "-ec", _ENTER_ROOT, _ROOT_2_4, name]
