"""An account on a test Dovecot, as its owner's mail client and as spamfilter reach it."""

import json
import os
import socket
import subprocess
from contextlib import contextmanager, redirect_stdout
from io import StringIO
from itertools import count

from imapclient import IMAPClient
from servers.dovecot import PASSWORD
from servers.host import LOOPBACK, PATIENCE_SECONDS, program, wait_for
from support import COMMAND, mails, sql, teach

from spamfilter import Cutoffs, Filter
from spamfilter.cli import app
from spamfilter.mail.identity import identify

SEEN = rb"\Seen"
WHOLE = b"BODY.PEEK[])"
"""In a command that fetches whole messages."""
_USERS = count()


class Account:
    def __init__(self, server):
        self.server = server
        self.user = f"reader{next(_USERS)}"
        self.url = self.url_at(server.imap_port)
        os.environ["SPAMFILTER_IMAP_PASSWORD"] = PASSWORD  # the next test's fixture removes it

    def url_at(self, port, scheme="imap", host=LOOPBACK):
        return f"{scheme}://{self.user}@{host}:{port}"

    @contextmanager
    def client(self, folder=None):
        with IMAPClient(
            LOOPBACK, self.server.imap_port, ssl=False, timeout=PATIENCE_SECONDS
        ) as client:
            client.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.login(self.user, PASSWORD)
            if folder:
                client.select_folder(folder)
            yield client

    def put(self, folder, raws, flags=(), date=None):
        with self.client() as client:
            if not client.folder_exists(folder):
                client.create_folder(folder)
            for raw in raws:
                client.append(folder, raw, flags, date)

    def keep(self, folder, raws, *flags):
        """Put mail that its owner has read."""
        self.put(folder, raws, [SEEN, *flags])

    def deliver(self, raws):
        with self.server.lmtp() as lmtp:
            for raw in raws:
                lmtp.sendmail("sender@example.org", self.user, raw.replace(b"\n", b"\r\n"))

    def contents(self, folder):
        """Return (identity, flags) by UID."""
        with self.client() as client:
            client.select_folder(folder, readonly=True)
            fetched = client.fetch(client.search(), ["BODY.PEEK[]", "FLAGS"])
        return {
            uid: (identify(said[b"BODY[]"]), set(said[b"FLAGS"]) - {rb"\Recent"})
            for uid, said in fetched.items()
        }

    def holds(self, folder, raws):
        """Tell whether the folder shows exactly these messages."""
        shown = [
            name for name, flags in self.contents(folder).values() if rb"\Deleted" not in flags
        ]
        return sorted(shown) == sorted(map(identify, raws))

    def uids(self, folder, raws):
        wanted = set(map(identify, raws))
        return [uid for uid, (name, _) in self.contents(folder).items() if name in wanted]

    def mark(self, folder, raws, flag):
        with self.client(folder) as client:
            client.add_flags(self.uids(folder, raws), [flag])

    def unmark(self, folder, raws, flag):
        with self.client(folder) as client:
            client.remove_flags(self.uids(folder, raws), [flag])

    def copy(self, raws, source, target):
        with self.client(source) as client:
            client.copy(self.uids(source, raws), target)

    def move(self, raws, source, target):
        uids = self.uids(source, raws)
        with self.client(source) as client:
            if client.has_capability("MOVE"):
                client.move(uids, target)
            else:
                client.copy(uids, target)
                client.add_flags(uids, [rb"\Deleted"])

    def maildir(self, folder="INBOX"):
        root = self.server.folder / "home" / self.user / "Maildir"
        return root if folder == "INBOX" else root / f".{folder}"

    def skip_uids(self, folder, next_uid):
        update = ["mailbox", "update", "-u", self.user, "--min-next-uid", str(next_uid), folder]
        subprocess.run([program("doveadm"), "-c", self.server.configuration, *update], check=True)

    def renumber(self, folder):
        """Lose a folder's index, as in a move to another server."""
        with self.client() as client:
            old = client.folder_status(folder)[b"UIDVALIDITY"]
        maildir = self.maildir(folder)
        for path in maildir.glob("dovecot.*index*"):
            path.unlink()
        (maildir / "dovecot-uidlist").write_text(f"3 V{old + 1000} N500\n")
        with self.client() as client:
            assert client.select_folder(folder)[b"UIDVALIDITY"] != old

    def train(self, *options, url=None):
        [summary] = run("train", url or self.url, *options)
        return summary

    def watch(self, *options, url=None):
        return run("watch", url or self.url, "--once", *options)


def run(*arguments):
    """Run an IMAP command in this process, which is quicker, and return what it prints."""
    with redirect_stdout(StringIO()) as output:
        assert app.run(["imap", *map(str, arguments), "--json"]) == 0
    return list(map(json.loads, output.getvalue().splitlines()))


def events(printed):
    return sorted(line["event"] for line in printed)


def labels(summary):
    return {row["folder"]: (row["label"], row["messages"]) for row in summary["folders"]}


@contextmanager
def running(*arguments):
    command = [*COMMAND, "imap", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def eventually(condition):
    """Wait for a state of the account. Each look logs in, so they are further apart."""
    wait_for(condition, pause=0.05)


DELIVERY = (
    b"Return-Path: <sender@example.org>\nDelivered-To: reader@example.test\n"
    b"Received: from client.example.test ([127.0.0.1])\n\tby mail.example.test with LMTP\n"
    b"\tfor <reader@example.test>; Thu, 01 Jan 2026 09:00:00 +0000\n"
)


def train_locally(location):
    """Train a model, and return new ham and spam that it is sure of.

    The surest come first, as the headers that delivery adds can tip one near the cutoff.
    """
    with Filter(location) as model:
        ham, spam = (mails(label, 150, first=1000) for label in ("ham", "spam"))
        teach(model, ham=[DELIVERY + raw for raw in ham], spam=[DELIVERY + raw for raw in spam])
        return [
            sorted(
                (raw for raw in mails(label, 60) if model.classify(raw).verdict == label),
                key=lambda raw: -abs(model.classify(raw).log_odds),
            )
            for label in ("ham", "spam")
        ]


def taught(location, raw):
    """Return how the model knows a message, as "given ham", "inferred spam" or None."""
    name = identify(raw).hex()
    rows = sql(location, f"SELECT inferred, label FROM messages WHERE identity = x'{name}'")
    return next((f"{'inferred' if guess else 'given'} {label}" for guess, label in rows), None)


def written_to(name):
    return f"From: reader@example.org\nTo: {name}@example.net\nSubject: Lunch\n\nHello\n".encode()


def wrote_to(location, name):
    """Tell whether mail from this person is spared, under cutoffs that call all else spam."""
    raw = f"From: {name}@example.net\nTo: reader@example.org\nSubject: Offer\n\nBuy now\n"
    with Filter(location, cutoffs=Cutoffs(1e-8, 1e-8)) as model:
        return model.classify(raw).verdict != "spam"
