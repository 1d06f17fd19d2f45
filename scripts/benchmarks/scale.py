"""Time every interface on much mail and on unusual mail, beside bogofilter, and print Markdown.

    python scripts/benchmarks/scale.py CORPORA/spamassassin CORPORA/recent

The mail is derived from the corpora, except Dovecot's, which is made up. Needs Debian's
bogofilter-bdb, dovecot-imapd and time, and 6 GB under TMPDIR.
"""

import argparse
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path

from corpus import read_corpus
from costs import Cost, timed, watched
from peers import compile_package
from serve import load
from synthetic import Stream, Synthetic, store
from tables import print_table
from trials import OTHER

from spamfilter import Filter, Label, Lesson
from spamfilter.bayes.tuning import DEFAULT_MAX_MEGABYTES, MIN_MAX_MEGABYTES
from spamfilter.server.milter import packet

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers import wire
from servers.daemon import Daemon
from servers.dovecot import PASSWORD, Dovecot
from servers.host import LOOPBACK, Host
from support import as_mbox, folder, maildir, mails

PROGRAMS = Path(sys.executable).parent
MANY, SMALL_MODEL, MBOX_BYTES, ATTACHMENT_BYTES = 100_000, 500, 2_000_000_000, 20_000_000
RUNS = 5
"""Of each job on one message. A job on many runs once."""
USERS, RECIPIENTS, CALLS = 1_000, 5, 300
"""Users with a layer, the recipients of a sent message, and the calls that a mean is taken of."""

Costs = dict[str, tuple[Cost, Cost | None]]
"""Ours for each job, and bogofilter's if it has that job."""


class Site:
    """Mail under `ham` and `spam`, with our model and bogofilter's wordlist beside it."""

    def __init__(self, scratch: Path) -> None:
        self.root = Path(tempfile.mkdtemp(dir=scratch))
        self.ham, self.spam, self.model = (self.root / name for name in (*Label, "model"))
        self.labelled = ("--spam", self.spam, "--ham", self.ham)
        self.messages = 0

    def fill(self, stream: Stream, messages: int) -> "Site":
        """Store one message a file."""
        store(stream, messages, self.root)
        self.messages = messages
        return self

    def fill_mboxes(self, stream: Stream, size_bytes: int) -> "Site":
        """Store the ham as one mbox of this size, and the spam among it as another."""
        with self.ham.open("wb") as ham, self.spam.open("wb") as spam:
            while ham.tell() < size_bytes:
                label, raw = next(stream)
                (ham if label is Label.HAM or len(raw) > 1e6 else spam).write(as_mbox([raw]))
                self.messages += 1
        return self

    def ours(self, *arguments: str | Path, stdin: bytes = b"", model: Path | None = None) -> Cost:
        """Run spamfilter."""
        model = model or self.model
        return watched([PROGRAMS / "spamfilter", *arguments, "--model", model], model, stdin)

    def bogo(self, *options: str | Path, stdin: bytes = b"") -> tuple[Cost, Cost]:
        """Run spamfilter-bogo and bogofilter with the same options."""
        command = [PROGRAMS / "spamfilter-bogo", "-d", self.model, "-e", *options]
        return watched(command, self.model, stdin), self.peer(options, stdin=stdin)

    def peer(self, *runs: Iterable[str | Path], stdin: bytes = b"") -> Cost:
        """Run bogofilter, once for each list of options."""
        return timed(*(["bogofilter", "-C", "-d", self.root, *run] for run in runs), stdin=stdin)

    def train(self, *options: str) -> Costs:
        """Have both filters learn the mail."""
        own = self.ours("train", *self.labelled, *options)
        return {"`train`": (own, self.peer(["-s", "-B", self.spam], ["-n", "-B", self.ham]))}

    def classify(self) -> Costs:
        """Have both classify it, and make sure that they saw all of it."""
        paths = (self.ham, self.spam)
        as_mboxes = ["-M"] * self.ham.is_file()
        costs = self.ours("classify", *paths), self.peer(["-T", *as_mboxes, "-B", *paths])
        own, peers = (cost.output.count(b"\n") for cost in costs)
        if own != self.messages or peers < 0.99 * own:  # bogofilter misses a few in an mbox
            sys.exit(f"of {self.messages} messages, we classified {own} and bogofilter {peers}")
        return {"`classify`": costs}

    def keep(self) -> Costs:
        """Run what else reads all of the mail, or all of the model."""
        backup, wordlist = self.root / "backup", self.root / "wordlist.db"
        costs: Costs = {
            "`train` again": (self.ours("train", *self.labelled), None),
            "`status --verify`": (self.ours("status", "--verify"), None),
            "`export`": (self.ours("export", backup), dump := timed(["bogoutil", "-d", wordlist])),
            "`import`": (
                self.ours("import", backup, model=(copy := self.root / "copy")),
                timed(["bogoutil", "-C", "-l", self.root / "copy.db"], stdin=dump.output),
            ),
        }
        share = [path.read_bytes() for path in sorted(self.spam.iterdir())[::10]]
        mistakes = folder(self.root / "mistakes", share)
        costs["`forget` a tenth of the spam"] = (self.ours("forget", mistakes, model=copy), None)
        return costs


class Benchmark:
    """Each public method is a part, and prints its tables."""

    def __init__(self, corpus: Path, recent: Path, scratch: Path, scale: float) -> None:
        self._corpus, self._scratch, self._scale = read_corpus(corpus), scratch, scale
        self._mail = Synthetic(self._corpus)
        self._ordinary = self._mail.ordinary()
        self._present_day = Synthetic(read_corpus(recent), seed=1).copies()
        self._cap = str(max(MIN_MAX_MEGABYTES, round(scale * DEFAULT_MAX_MEGABYTES)))

    def tenfold(self) -> None:
        """Train on ten times the corpus."""
        self._grow("messages", 10 * len(self._corpus), lambda n: self._site(n).train())

    def many(self) -> None:
        """Do all that takes a folder or a whole model."""

        def costs(messages: int) -> Costs:
            site = self._full_site = self._site(messages)
            return site.train("--max-size", self._cap) | site.classify() | site.keep()

        self._grow("messages", MANY, costs)

    def one(self) -> None:
        """Start a process for one message, on a small model and on one at its cap."""
        sites = (self._small_site, self._full_site)
        samples: dict[tuple[str, Site], list[tuple[Cost, Cost | None]]] = defaultdict(list)
        for _ in range(RUNS):
            messages = next(self._ordinary), next(self._ordinary)
            for site in sites:
                for job, costs in _on_one_message(site, *messages).items():
                    samples[job, site].append(costs)
        rows = []
        for job in dict.fromkeys(job for job, _ in samples):
            (small, _), (full, peer) = (_medians(samples[job, site]) for site in sites)
            ratio = f"{full.seconds / small.seconds:.2f}"
            rows.append((job, _time(small), _time(full), ratio, _time(peer), *_sizes(full)))
        head = ("One message", f"Model of {SMALL_MODEL}", f"At its cap of {self._cap} MB", "Ratio")
        print_table((*head, "bogofilter, large model", "Memory", "Disk"), *rows)

    def kinds(self) -> None:
        """Learn and classify mail that is unlike the corpus."""
        for name, stream, messages in self._kinds():

            def costs(count: int, stream: Stream = stream) -> Costs:
                site, (_, raw) = Site(self._scratch).fill(stream, count), next(stream)
                found = site.train() | site.classify()
                hooks = [_hook(site, raw) for _ in range(RUNS)]
                shutil.rmtree(site.root)
                return found | {"`filter` one": _medians(hooks)}

            self._grow(name, messages, costs)

    def mbox(self) -> None:
        """Learn and classify a present-day archive in one file."""

        def costs(megabytes: int) -> Costs:
            site = Site(self._scratch).fill_mboxes(
                self._mail.archive(self._present_day), megabytes * 1_000_000
            )
            found = site.train() | site.classify()
            shutil.rmtree(site.root)
            return found

        self._grow("MB of mbox", MBOX_BYTES // 1_000_000, costs)

    def evaluate(self) -> None:
        """Measure accuracy by both protocols."""

        def costs(messages: int) -> Costs:
            site = self._site(messages)
            return {
                f"`{' '.join(command)}`": (site.ours(*command, *site.labelled), None)
                for command in (["evaluate"], ["evaluate", "--folds", "5"])
            }

        self._grow("messages", 5_000, costs, least=1_000)

    def resident(self) -> None:
        """Use the daemon and the Python API, which start once, on the model at its cap."""
        rows = []
        with Host() as host, Filter(self._full_site.model) as model:
            host.model, milter = self._full_site.model, host.root / "milter.sock"
            with Daemon(host, "--milter", f"unix:{milter}"):
                for name, stream, count in (("messages", self._ordinary, 5_000), *self._kinds()):
                    mail = list(islice(stream, self._scaled(count // 2)))
                    rates = _resident_rates(mail, model, host.spamd, milter)
                    rows.append((f"{len(mail):,} {name}", *(f"{r:,.0f}" for r in rates.values())))
        print_table(("Messages/s", *rates), *rows)

    def people(self) -> None:
        """Time single calls of the Python API, before and after many correspondents and users."""
        users, sent = self._scaled(USERS), self._scaled(MANY // RECIPIENTS)
        with Filter(self._scratch / "people") as model:
            model.learn_many((None, Lesson(raw, label)) for label, raw in self._corpus)
            before = _call_times(model, self._ordinary, "early")
            model.learn_many((None, _sent(number)) for number in range(sent))
            for number, (label, raw) in enumerate(islice(self._ordinary, users)):
                model.for_user(f"user{number}").learn(raw, label)
            after = _call_times(model, self._ordinary, "late")
        crowded = f"With {sent * RECIPIENTS:,} correspondents and {users:,} users"
        rows = [(job, before[job], after[job]) for job in before]
        print_table(("Mean of one call", "On the corpus", crowded), *rows)

    def imap(self) -> None:
        """Train from Dovecot on loopback, and then judge new mail there."""

        def costs(messages: int) -> Costs:
            site, half = Site(self._scratch), messages // 2
            with Dovecot() as server:
                url = f"imap://reader@{LOOPBACK}:{server.imap_port}"
                login = (url, "--imap-password-command", f"echo {PASSWORD}")

                def deliver(name: str, raws: list[bytes], flags: str) -> None:
                    maildir(server.folder / "home/reader/Maildir" / name, raws, flags)
                    for path in server.folder.glob("home/**/*"):
                        shutil.chown(path, server.owner.pw_uid, server.owner.pw_gid)

                def run(*command: str) -> tuple[Cost, None]:
                    return site.ours("imap", *command, *login), None

                deliver(".Archive", mails("ham", half), "S")
                deliver(".Junk", mails("spam", half), "S")
                found = {"`imap train`": run("train"), "`imap train` again": run("train")}
                deliver("", mails("ham", half // 10, half) + mails("spam", half // 10, half), "")
                found["`imap watch --once`, a tenth as many new"] = run("watch", "--once")
                return found | {"`imap watch --once`, none new": run("watch", "--once")}

        self._grow("short messages", 20_000, costs, least=1_000)

    def _kinds(self) -> list[tuple[str, Stream, int]]:
        return [
            ("present-day messages", self._present_day, 4_000),
            ("attachments of 20 MB", self._mail.attachments(ATTACHMENT_BYTES), 20),
            ("Chinese messages", self._mail.chinese(), 5_000),
        ]

    def _site(self, messages: int) -> Site:
        return Site(self._scratch).fill(self._ordinary, messages)

    @cached_property
    def _small_site(self) -> Site:
        (site := self._site(SMALL_MODEL)).train()
        return site

    @cached_property
    def _full_site(self) -> Site:
        """Left by `many`, or else made here."""
        (site := self._site(self._scaled(MANY))).train("--max-size", self._cap)
        return site

    def _scaled(self, size: int, least: int = 10) -> int:
        return max(round(size * self._scale), least)

    def _grow(self, unit: str, size: int, costs: Callable[[int], Costs], least: int = 20) -> None:
        """Print a table of jobs, each run on a tenth of the size and then on all of it."""
        size = self._scaled(size, least)
        tenth, rows = costs(size // 10), []
        for job, (own, peer) in costs(size).items():
            ratio = f"{own.seconds / peer.seconds:.2f}" if peer else ""
            growth = f"{own.seconds / tenth[job][0].seconds:.1f}"
            rows.append((job, _time(own), _time(peer), ratio, growth, *_sizes(own)))
        head = ("spamfilter", "bogofilter", "Ratio", "Against a tenth", "Memory", "Disk")
        print_table((f"{size:,} {unit}", *head), *rows)


def _hook(site: Site, raw: bytes) -> tuple[Cost, Cost]:
    return site.ours("filter", stdin=raw), site.peer(["-p", "-e"], stdin=raw)


def _on_one_message(site: Site, new: tuple[Label, bytes], surprise: tuple[Label, bytes]) -> Costs:
    def train(label: Label, raw: bytes) -> tuple[Cost, Cost]:
        flag = "-s" if label is Label.SPAM else "-n"
        return site.ours("train", f"--{label}", "-", stdin=raw), site.peer([flag], stdin=raw)

    raw, wrong = new[1], OTHER[surprise[0]]
    return {
        "`filter`": _hook(site, raw),
        "`classify`": (site.ours("classify", stdin=raw), site.peer(["-T"], stdin=raw)),
        "`spamfilter-bogo -p`": site.bogo("-p", stdin=raw),
        "`explain`": (site.ours("explain", stdin=raw), site.peer(["-vvv"], stdin=raw)),
        "`status`": (site.ours("status"), None),
        "`train`": train(*new),
        "`train`, against its verdict": train(wrong, surprise[1]),
        "`forget` that one": (
            site.ours("forget", "-", stdin=surprise[1]),
            site.peer(["-S" if wrong is Label.SPAM else "-N"], stdin=surprise[1]),
        ),
    }


def _sent(number: int) -> Lesson:
    to = ", ".join(f"friend{number}.{each}@example.net" for each in range(RECIPIENTS))
    head = f"From: me@example.org\nTo: {to}\nMessage-ID: <{number}@example.org>\n"
    return Lesson(f"{head}\nSee you in room {number}.\n".encode(), Label.HAM, sent=True)


def _call_times(model: Filter, stream: Stream, user: str) -> dict[str, str]:
    users = (model.for_user(f"{user}{number}") for number in range(2 * CALLS))
    jobs: dict[str, Callable[[Label, bytes], object]] = {
        "`classify`": lambda _, raw: model.classify(raw),
        "`learn`": lambda label, raw: model.learn(raw, label),
        "A user's first lesson": lambda label, raw: next(users).learn(raw, label),
        "The same, against the verdict": lambda label, raw: next(users).learn(raw, OTHER[label]),
    }
    times = {}
    for job, call in jobs.items():
        mail, start = list(islice(stream, CALLS)), time.perf_counter()
        for label, raw in mail:
            call(label, raw)
        times[job] = f"{(time.perf_counter() - start) / CALLS * 1e3:.1f} ms"
    return times


def _resident_rates(
    mail: list[tuple[Label, bytes]], model: Filter, spamd: Path, milter: Path
) -> dict[str, float]:
    def rate(action: Callable[[], object], messages: int = len(mail)) -> float:
        start = time.perf_counter()
        action()
        return messages / (time.perf_counter() - start)

    raws, few = [raw for _, raw in mail], mail[: len(mail) // 10]
    sessions = [b"".join([wire.NEGOTIATION, *wire.milter_message(r), packet(b"Q")]) for r in raws]
    lessons = [(None, Lesson(raw, label)) for label, raw in mail[len(few) :]]
    return {
        "spamd": load(spamd, [wire.request("CHECK", raw) for raw in raws], b"Spam: ")[0],
        "milter": load(milter, sessions, b"probability=")[0],
        "`classify`": rate(lambda: list(map(model.classify, raws))),
        "`classify_many`": rate(lambda: list(model.classify_many(enumerate(raws)))),
        "`learn`": rate(lambda: [model.learn(raw, label) for label, raw in few], len(few)),
        "`learn_many`": rate(lambda: model.learn_many(lessons), len(lessons)),
    }


def _medians(runs: list[tuple[Cost, Cost | None]]) -> tuple[Cost, Cost | None]:
    """Take the median of the times, and the greatest of the sizes."""

    def summary(costs: tuple[Cost, ...]) -> Cost:
        seconds, memory, disk, _ = zip(*costs, strict=True)
        return Cost(statistics.median(seconds), max(memory), max(disk))

    own, peer = zip(*runs, strict=True)
    return summary(own), peer[0] and summary(peer)


def _time(cost: Cost | None) -> str:
    return f"{cost.seconds:.3g} s" if cost else ""


def _sizes(cost: Cost) -> list[str]:
    return [f"{size / 1e6:.0f} MB" if size else "" for size in (cost.memory_bytes, cost.disk_bytes)]


def main() -> None:
    """Run the parts asked for."""
    parts = [name for name in vars(Benchmark) if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("recent", type=Path, help="a corpus of present-day mail")
    parser.add_argument("--only", choices=parts, action="append", help="may be repeated")
    parser.add_argument("--scale", type=float, default=1, help="of all sizes; 0.05 is a quick run")
    options = parser.parse_args()
    compile_package()
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(options.corpus, options.recent, Path(scratch), options.scale)
        for part in options.only or parts:
            getattr(benchmark, part)()


if __name__ == "__main__":
    main()
