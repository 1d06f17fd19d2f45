"""A real Postfix that has no way to send mail outward. smtpd is chrooted, as on Debian."""

import shutil
import smtplib

from servers.host import LOOPBACK, PATIENCE_SECONDS, free_port, is_listening, program, wait_for

_MAIL_UID = 5000
_MAIN = """
compatibility_level = 3.6
queue_directory = {root}/var/spool/postfix
data_directory = {root}/var/lib/postfix
maillog_file_prefixes = {root}
maillog_file = {root}/postfix.log
myhostname = mx.example.test
mydestination =
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.0/8
alias_maps =
alias_database =
smtpd_peername_lookup = no
smtp_dns_support_level = disabled
default_transport = error:no outbound mail
relay_transport = error:no outbound mail
local_header_rewrite_clients =
in_flow_delay = 0
smtpd_authorized_xclient_hosts = 127.0.0.1
smtpd_error_sleep_time = 0
virtual_mailbox_domains = example.test
virtual_mailbox_base = {root}/var/mail
virtual_mailbox_maps = static:Maildir/
virtual_uid_maps = static:{uid}
virtual_gid_maps = static:{uid}
"""
_MASTER = """
127.0.0.1:{port} inet n - y - - smtpd
cleanup unix n - y - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
proxymap unix - - n - - proxymap
anvil unix - - n - 1 anvil
error unix - - n - - error
retry unix - - n - - error
virtual unix - n n - - virtual
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    """Runs while entered, with whatever a recipe has added to the host's main.cf."""

    def __init__(self, host):
        self._host = host
        self._folder = host.root / "etc/postfix"
        self._command = [program("postfix", as_root=True), "-c", self._folder]
        self.port = free_port()
        self.queue = host.root / "var/spool/postfix"
        self.maildir = host.root / "var/mail/Maildir"
        for folder in (self._folder, self.queue, self.maildir.parent):
            folder.mkdir(parents=True, exist_ok=True)
        shutil.chown(self.maildir.parent, _MAIL_UID, _MAIL_UID)
        (host.root / "var/lib").mkdir(exist_ok=True)
        (self._folder / "main.cf").write_text(_MAIN.format(root=host.root, uid=_MAIL_UID))
        (self._folder / "master.cf").write_text(_MASTER.format(port=self.port))

    def __enter__(self):
        self._host.run([*self._command, "start"])
        wait_for(lambda: is_listening(self.port), self.log)
        return self

    def __exit__(self, *exception):
        self._host.run([*self._command, "abort"])

    def log(self):
        return (self._host.root / "postfix.log").read_text(errors="replace")

    def smtp(self):
        return smtplib.SMTP(LOOPBACK, self.port, "client.example.test", PATIENCE_SECONDS)

    def is_empty(self):
        """Tell whether all accepted mail has been delivered."""
        # In the order in which mail moves, and twice, as it may move while we look.
        folders = ("incoming", "active", "deferred") * 2
        return not any(
            path.is_file() for name in folders for path in self.queue.glob(f"{name}/**/*")
        )
