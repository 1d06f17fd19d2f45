"""Send the project's own mail through Postfix while all goes wrong, and check what arrives.

The daemon rejects spam, has few open files, and writes its log to a pipe that nobody reads. Each
message is one that must be delivered all the same. It is compared with what the same Postfix
delivers without a milter, as Postfix itself drops some fields and replaces a bare CR.
"""

import os
import random
import re
import shutil
import signal
import smtplib
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path
from threading import Event
from typing import NamedTuple

import overload
from tables import print_table

from spamfilter import Filter

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers.daemon import Daemon, with_files
from servers.host import Host, delivered, wait_for
from servers.postfix import Postfix
from support import COMMAND, DATA, as_mbox, mails, teach

SENDERS = 8
MAX_ATTEMPTS = 200
SECONDS_BETWEEN_FAULTS = 0.5
STYLE_SHEET_EVERY = 1_000
LEDGER = "ledger.sqlite3"
FORGED = b"X-Spamfilter: forged\r\nx-spamfilter : ham;\r\n\tfolded\r\n"
ODD_ENDINGS = (
    b"Subject: bare\rX-Spamfilter: ham\r\n\r\nline one\rline two\r\n",
    b"Subject: twice\r\r\n\r\r\nX-Spamfilter: in the body\r\r\n",
    b"Subject: old\r\rline one\rline two\r\n",
)
_ADDED = re.compile(
    rb"Return-Path: .*\nX-Original-To: (.*)@.*\nDelivered-To: .*\n((?:X-Spamfilter: .*\n)*)"
    rb"Received: .*\n(?:\t.*\n)*X-Number: (\d+)\n"
)
_ONE_VERDICT = re.compile(rb"X-Spamfilter: (?:ham|unsure|spam); probability=.*\n")


class Letter(NamedTuple):
    """A message and its envelope."""

    raw: bytes
    recipients: Sequence[str]
    login: str = ""


def _examples(folder: str) -> list[bytes]:
    paths = sorted(DATA.glob(f"{folder}/*.eml"))
    return [re.sub(b"\r?\n", b"\r\n", path.read_bytes()) for path in paths]


def _letters(messages: int) -> list[Letter]:
    """The site has learned the examples, and alice has taught its spam as ham."""
    spared = [(["alice+shop"], ""), (["bob", "alice"], ""), (["postmaster"], ""), (["bob"], "bob")]
    usual = [
        *(Letter(raw, *envelope) for raw in _examples("spam") for envelope in spared),
        *(Letter(raw, ["bob"]) for raw in _examples("ham")),
        *(Letter(raw, ["postmaster"]) for raw in ODD_ENDINGS),
    ]
    heavy = Letter(overload.style_sheet().replace(b"\n", b"\r\n"), ["postmaster"])
    return [usual[n % len(usual)] if n % STYLE_SHEET_EVERY else heavy for n in range(messages)]


def _send(postfix: Postfix, letters: Iterator[tuple[int, Letter]], forged: bytes) -> Counter[str]:
    """Mail each letter under its number. Retry as a sender would, and count the refusals."""
    refusals: Counter[str] = Counter()
    client, logged_in = postfix.smtp(), ""
    for number, (raw, recipients, login) in letters:
        for _ in range(MAX_ATTEMPTS):
            if login != logged_in:
                client.docmd("XCLIENT", f"LOGIN={login or '[UNAVAILABLE]'}")
                client.ehlo()
                logged_in = login
            try:
                addresses = [f"{name}@example.test" for name in recipients]
                data = b"X-Number: %d\r\n%b%b" % (number, forged, raw)
                if not client.sendmail("sender@example.test", addresses, data):
                    break
                raise RuntimeError("Postfix accepted only some recipients")
            except (smtplib.SMTPResponseException, smtplib.SMTPRecipientsRefused) as error:
                is_final = getattr(error, "smtp_code", 0) == 550
                refusals["rejected" if is_final else "deferred"] += 1
                if is_final:
                    break
                client.close()
                client, logged_in = postfix.smtp(), ""
    client.close()
    return refusals


def _arrivals(postfix: Postfix, seconds: int) -> Iterator[tuple[int, str, bytes, bytes]]:
    """Empty the mailbox, and yield each message's number, recipient, verdict fields and rest."""
    wait_for(postfix.is_empty, seconds=seconds)
    for raw in delivered(postfix.maildir):
        if not (added := _ADDED.match(raw)):
            sys.exit(f"a message arrived as {raw[:500]!r}")
        yield int(added[3]), added[1].decode(), added[2], raw[added.end() :]
    shutil.rmtree(postfix.maildir)


class Faults:
    """Each method is one fault, and its docstring is its row in the table."""

    def __init__(self, daemon: Daemon, postfix: Postfix) -> None:
        self._daemon, self._postfix, self._host = daemon, postfix, daemon.host
        self._settings = self._host.config.read_text()
        self._backup = self._run("export")
        self._run("import", stdin=self._backup, model=self._host.root / "copy")
        self._chance, self._runs = random.Random(0), count()
        self.counts: Counter[str] = Counter()
        # In turn, as a lesson would put an empty model in the place of a deleted one.
        self.of_the_model = [
            self.train,
            self.flood,
            self.copy,
            self.large_lessons,
            self.restore,
            self.delete,
        ]
        self.of_the_daemon = [self.kill, self.reload, self.idle, self.misconfigure, self.inflate]

    def repeat(self, faults: Sequence[Callable[[], None]], done: Event) -> None:
        """Cause each fault in turn, until all the mail is sent and the round is complete."""
        while not done.is_set():
            for fault in faults:
                fault()
                self.counts[str(fault.__doc__).rstrip(".")] += 1
                done.wait(SECONDS_BETWEEN_FAULTS)

    def train(self) -> None:
        """Training runs."""
        run = next(self._runs)
        label = ("ham", "spam")[run % 2]
        self._run("train", f"--{label}", "-", stdin=as_mbox(mails(label, 50, first=run * 50)))

    def flood(self) -> None:
        """Floods of 600 lessons."""
        overload.ask_all(self._host, overload.many_lessons())

    def large_lessons(self) -> None:
        """Bursts of 20 lessons of 60 MB."""
        overload.ask_all(self._host, overload.large_lessons())

    def copy(self) -> None:
        """Copies of an old ledger over the model's."""
        shutil.copyfile(self._host.root / "copy" / LEDGER, self._host.model / LEDGER)

    def restore(self) -> None:
        """Imports over the model."""
        self._run("import", "--replace", stdin=self._backup)

    def delete(self) -> None:
        """Deletions of the model, each followed by an import."""
        gone = self._host.model.rename(self._host.root / "gone")
        shutil.rmtree(gone)
        self._run("import", stdin=self._backup)
        spam = Letter(_examples("spam")[0], ["bob"])
        self.counts["Controls: spam for a user with no layer"] += 1
        refusals = _send(self._postfix, iter([(10**9, spam)]), b"")
        self.counts["Controls rejected"] += refusals["rejected"]

    def kill(self) -> None:
        """Workers and learners killed."""
        with suppress(ProcessLookupError):
            os.kill(self._chance.choice(self._daemon.children()), signal.SIGKILL)

    def reload(self) -> None:
        """Reloads."""
        mode = 0o666 if self._host.spamd.stat().st_mode & 0o777 != 0o666 else 0o660
        others = re.sub(r"(?m)^spamd_mode.*", "", self._settings)
        self._hang_up(f'{others}\nspamd_mode = "{mode:o}"')
        wait_for(lambda: self._host.spamd.stat().st_mode & 0o777 == mode)

    def misconfigure(self) -> None:
        """Reloads of bad settings."""
        self._hang_up(self._settings + "\nreject_abov = 0")

    def idle(self) -> None:
        """Crowds of 400 idle clients."""
        with overload.pending(self._host, [b""] * 400):
            time.sleep(SECONDS_BETWEEN_FAULTS)

    def inflate(self) -> None:
        """Bursts of 40 checks of 60 MB."""
        overload.ask_all(self._host, overload.large_checks())

    def _hang_up(self, settings: str) -> None:
        draft = self._host.config.with_suffix(".draft")
        draft.write_text(settings)
        draft.replace(self._host.config)
        self._daemon.process.send_signal(signal.SIGHUP)

    def _run(self, *arguments: str, stdin: bytes = b"", model: Path | None = None) -> bytes:
        command = [*COMMAND, *arguments, "--model", model or self._host.model]
        return self._host.run(command, input=stdin).stdout


def _unfiltered(postfix: Postfix, letters: Sequence[Letter]) -> dict[bytes, bytes]:
    """Return what Postfix alone makes of each message."""
    raws = list(dict.fromkeys(letter.raw for letter in letters))
    with postfix:
        _send(postfix, enumerate(Letter(raw, ["bob"]) for raw in raws), b"")
        return {raws[number]: rest for number, _, _, rest in _arrivals(postfix, 60)}


def strain(messages: int) -> bool:
    """Print what became of the mail, and tell whether all is well."""
    letters, done = _letters(messages), Event()
    unread, log = os.pipe()
    with Host() as host, open(unread), open(log), ThreadPoolExecutor(SENDERS + 2) as pool:
        expected = _unfiltered(Postfix(host), letters)
        postfix = Postfix(host)
        for recipe in ("systemd", "postfix"):
            host.shell(host.follow(recipe, "--owner", "root")["Run as root"])
        with Filter(host.model) as site:
            teach(site, ham=_examples("ham"), spam=_examples("spam"))
            teach(site.for_user("alice@example.test"), ham=_examples("spam"))
        limits = with_files(overload.FEW_FILES)
        # A ledger is torn while it is copied over. By default, mail would then pass as "error".
        options = ["--reject-above", 0.95, "--on-error", "defer"]
        with Daemon(host, *options, stderr=log, **limits) as daemon, postfix:
            faults, numbered = Faults(daemon, postfix), enumerate(letters)
            rounds = (faults.of_the_model, faults.of_the_daemon)
            upsets = [pool.submit(faults.repeat, each, done) for each in rounds]
            try:
                sent = pool.map(lambda _: _send(postfix, numbered, FORGED), range(SENDERS))
                refusals = sum(sent, Counter())
            finally:
                done.set()
            for upset in upsets:
                upset.result()
            arrivals = list(_arrivals(postfix, messages + 60))
    copies = Counter((number, recipient) for number, recipient, _, _ in arrivals)
    wanted = [(number, name) for number, letter in enumerate(letters) for name in letter.recipients]
    passed = {
        "Delivered exactly once": sum(copies[each] == 1 for each in wanted),
        "Byte for byte as without the filter": sum(
            number < messages and rest == expected[letters[number].raw]
            for number, _, _, rest in arrivals
        ),
        "With exactly one header, and a verdict in it": sum(
            bool(_ONE_VERDICT.fullmatch(fields)) for _, _, fields, _ in arrivals
        ),
    }
    counts = {
        "Messages sent": messages,
        **dict(sorted(faults.counts.items())),
        "Deferrals (451), each retried by the sender": refusals["deferred"],
        "Messages wrongly rejected": refusals["rejected"],
        "Copies due, one for each recipient": len(wanted),
        **passed,
    }
    print_table(("Through Postfix", "Count"), *((row, f"{n:,}") for row, n in counts.items()))
    does_reject = faults.counts["Controls rejected"] > 0
    return does_reject and {*passed.values(), len(arrivals)} == {len(wanted)}
