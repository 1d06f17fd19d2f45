"""A real Exim with content scanning, whose only router delivers into one Maildir."""

import shutil
import smtplib
import subprocess

import pytest

from servers.host import LOOPBACK, PATIENCE_SECONDS, free_port, is_listening, program, wait_for

USER = "Debian-exim"
_UNPACKED = "/opt/exim4-heavy/exim4"
_CONFIGURATION = """
primary_hostname = mx.example.test
spool_directory = {folder}/spool
log_file_path = {folder}/%slog
keep_environment =
tls_advertise_hosts =
host_lookup =
rfc1413_hosts =
queue_only
acl_smtp_rcpt = accept
acl_smtp_data = acl_check_data
{main}
begin acl
acl_check_data:
{acl}
  accept
begin routers
everyone:
  driver = accept
  transport = maildir
begin transports
maildir:
  driver = appendfile
  directory = {folder}/Maildir
  maildir_format
  user = {user}
"""


class Exim:
    """Runs while entered. Mail waits in the queue for `deliver`."""

    def __init__(self, host):
        path = program(shutil.which(_UNPACKED) or "exim4", as_root=True)
        self._host = host
        self._folder = host.root / "exim"
        self._command = [path, "-C", self._folder / "exim.conf"]
        self._folder.mkdir()
        self.port = free_port()
        self.maildir = self._folder / "Maildir"
        self.configure(main="", acl="")
        if b"Content_Scanning" not in host.run([*self._command, "-bV"]).stdout:
            pytest.skip("this Exim cannot scan; .ci/install-servers unpacks one that can")
        shutil.chown(self._folder, USER, USER)

    def configure(self, main, acl):
        text = _CONFIGURATION.format(folder=self._folder, user=USER, main=main, acl=acl)
        self._command[-1].write_text(text)

    def __enter__(self):
        self._process = subprocess.Popen([*self._command, "-bdf", "-oX", f"{LOOPBACK}.{self.port}"])
        wait_for(lambda: is_listening(self.port))
        return self

    def __exit__(self, *exception):
        self._process.kill()
        self._process.wait()

    def smtp(self):
        return smtplib.SMTP(LOOPBACK, self.port, "client.example.test", PATIENCE_SECONDS)

    def deliver(self):
        self._host.run([*self._command, "-qf"])
