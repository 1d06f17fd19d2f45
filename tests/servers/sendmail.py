"""A real Sendmail without a network. It speaks SMTP on stdin, and only queues mail."""

import re
import smtplib
import socket
import subprocess
from contextlib import contextmanager

from servers.host import PATIENCE_SECONDS, program
from servers.probes import crlf

_UNPACKED = "/opt/sendmail/usr"
_BEFORE_RECIPE = """\
include(`{unpacked}/share/sendmail/cf/m4/cf.m4')dnl
OSTYPE(`unknown')dnl
define(`QUEUE_DIR', `{folder}')dnl
undefine(`ALIAS_FILE')dnl
define(`STATUS_FILE', `')dnl
define(`confCW_FILE', `-o /dev/null')dnl
define(`confDEF_USER_ID', `nobody:nogroup')dnl
define(`confDELIVERY_MODE', `queueonly')dnl
define(`confDONT_BLAME_SENDMAIL', `TrustStickyBit')dnl
define(`confQUEUE_LA', `1000')dnl
define(`confREFUSE_LA', `1000')dnl
FEATURE(`nocanonify')dnl
FEATURE(`accept_unresolvable_domains')dnl
"""
# It waits a minute for a host name that has no domain.
_NAME_HOST = 'hostname mx.example.test; exec "$0" "$@"'


class Sendmail:
    """Needs no starting. A recipe adds to its sendmail.mc before `configure`."""

    def __init__(self, host):
        self._program = program(f"{_UNPACKED}/libexec/sendmail/sendmail", as_root=True)
        self._host = host
        self._source = host.root / "etc/mail/sendmail.mc"
        self._queue = host.root / "queue"
        self._queue.mkdir(mode=0o700)
        self._source.parent.mkdir(parents=True)
        self._source.write_text(_BEFORE_RECIPE.format(unpacked=_UNPACKED, folder=self._queue))

    def configure(self):
        source = self._source.read_bytes() + b"MAILER(`local')dnl\n"
        compiled = self._host.run([program("m4")], input=source).stdout
        self._source.with_suffix(".cf").write_bytes(compiled)

    @contextmanager
    def smtp(self):
        command = [self._program, "-C", self._source.with_suffix(".cf"), "-bs"]
        isolated = ["unshare", "--net", "--uts", "sh", "-ec", _NAME_HOST, *command]
        client = smtplib.SMTP(local_hostname="client.example.test")
        client.sock, other_end = socket.socketpair()
        client.sock.settimeout(PATIENCE_SECONDS)
        with other_end:
            process = subprocess.Popen(isolated, stdin=other_end, stdout=other_end)
        try:
            with client:
                assert client.getreply()[0] == 220
                yield client
        finally:
            process.kill()
            process.wait()

    def queue(self, raw):
        """Send a message, and return its header as it waits for delivery."""
        with self.smtp() as client:
            client.sendmail("root", "nobody", crlf(raw))
        [path] = self._queue.glob("qf*")
        fields = re.findall(rb"(?m)^H\?[^?]*\?(.*\n(?:[ \t].*\n)*)", path.read_bytes())
        path.unlink()
        return b"".join(fields)
