"""Measure the daemon beside bogofilter and rspamd, overload it, and strain it behind Postfix.

    sudo python scripts/benchmarks/serve.py CORPORA/spamassassin CORPORA/recent

It moves itself into a network namespace that has only loopback. The corpora are scanned, never
mailed: Postfix gets the project's own examples. The servers are those of the tests.
"""

import argparse
import os
import random
import re
import selectors
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from corpus import read_corpus
from overload import overload
from strain import strain
from synthetic import Synthetic
from tables import print_table

from spamfilter import Filter, Label, Lesson
from spamfilter.parallel import available_cores
from spamfilter.server.milter import packet

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers import wire
from servers.daemon import Daemon, exchange, peak_bytes
from servers.host import Host, program
from servers.rspamd import Rspamd, http
from support import mails

CONNECTIONS = 8
ROUNDS = 3
PROCESSES_TIMED = 500
USERS = 1_000
PRESENT_DAY_MESSAGES = 2_000
HUGE_FILE_BYTES = 45_000_000

Corpus = list[tuple[Label, bytes]]


def load(path: Path, requests: Sequence[bytes], expected: bytes) -> tuple[float, list[float]]:
    """Keep CONNECTIONS requests open, each on a new connection. Return the rate and their times."""
    waiting, seconds, start = iter(requests), [], time.perf_counter()
    with selectors.DefaultSelector() as selector:
        while len(seconds) < len(requests):
            for request in islice(waiting, CONNECTIONS - len(selector.get_map())):
                client, begun = socket.socket(socket.AF_UNIX), time.perf_counter()
                client.connect(str(path))
                client.sendall(request)
                selector.register(client, selectors.EVENT_READ, (client, begun, bytearray()))
            for key, _ in selector.select():
                client, begun, reply = key.data
                if data := client.recv(1 << 16):
                    reply += data
                    continue
                if expected not in reply:
                    sys.exit(f"{path} answered {reply[:200]!r}")
                seconds.append(time.perf_counter() - begun)
                selector.unregister(client)
                client.close()
    return len(requests) / (time.perf_counter() - start), seconds


def print_rates(title: str, daemon: Daemon, milter: Path, corpus: Corpus, taught: Corpus) -> None:
    """Scan the corpus through each server in turns, so that a busy moment hits them all."""
    raws = [raw for _, raw in corpus]
    # Delivery adds an envelope line, which no mail server shows a milter.
    as_mailed = (re.sub(rb"\AFrom .*\n", b"", raw) for raw in raws)
    sessions = [[wire.NEGOTIATION, *wire.milter_message(r), packet(b"Q")] for r in as_mailed]
    with Rspamd(daemon.host, available_cores(), with_bayes=True) as rspamd:
        for label, raw in taught:
            rspamd.learn(label, raw)
        scans = [http(b"/checkv2", raw) for raw in raws]
        if not any(b"BAYES_" in exchange(rspamd.socket, s, half_close=False) for s in scans):
            sys.exit("rspamd has learned nothing")
        checks = [wire.request("CHECK", raw) for raw in raws]
        jobs = {
            "spamfilter, spamd": (daemon.host.spamd, checks, b"Spam: "),
            "spamfilter, milter": (milter, list(map(b"".join, sessions)), b"probability="),
            "rspamd": (rspamd.socket, scans, b'"score"'),
        }
        rounds = [{name: load(*job) for name, job in jobs.items()} for _ in range(ROUNDS)]
    rates = {name: statistics.median(each[name][0] for each in rounds) for name in jobs}
    rows = []
    for name, rate in rates.items():
        cuts = statistics.quantiles((s * 1000 for each in rounds for s in each[name][1]), n=100)
        ratio = f"{rate / rates['rspamd']:.2f}"
        rows.append((name, f"{rate:,.0f}", ratio, f"{cuts[49]:.1f} ms", f"{cuts[98]:.1f} ms"))
    print_table((title, "Messages/s", "Ratio", "Median", "p99"), *rows)


def print_one_message(host: Host, folder: Path) -> None:
    """Time one whole process for each message, in turns."""
    bogofilter = [program("bogofilter"), "-C", "-d", host.home]
    for flag, label in (("-s", Label.SPAM), ("-n", Label.HAM)):
        host.run([*bogofilter, flag, "-B", folder / label])
    commands = ([program("spamc"), "-x", "-U", host.spamd, "-c"], [*bogofilter, "-p", "-e"])
    seconds: tuple[list[float], list[float]] = ([], [])
    for path in random.Random(0).sample(sorted(folder.glob("*am/*")), PROCESSES_TIMED):
        for command, times in zip(commands, seconds, strict=True):
            with path.open("rb") as stdin:
                start = time.perf_counter()
                code = subprocess.call(command, stdin=stdin, stdout=subprocess.DEVNULL)
                times.append(time.perf_counter() - start)
            if code > 1:
                sys.exit(f"{command[0]} exited with {code}")
    own, peers = (statistics.median(times) * 1000 for times in seconds)
    print_table(
        ("One message", "`spamc -c`", "`bogofilter -p -e`", "Ratio"),
        ("Whole process", f"{own:.2f} ms", f"{peers:.2f} ms", f"{own / peers:.2f}"),
    )


def peak_megabytes(pids: Sequence[int]) -> str:
    """Return the most that any of these processes has had resident, shared pages included."""
    return f"{max(map(peak_bytes, pids)) / 1e6:.0f} MB"


def print_users(daemon: Daemon, corpus: Corpus) -> None:
    """Have each user report one new spam, and then scan the corpus for the users in turn."""
    learner, *workers = daemon.children()
    before = peak_megabytes(workers)
    users = [f"User: user{number}" for number in range(USERS)]
    lessons = [
        wire.request("TELL", raw, user, "Message-class: spam", "Set: local")
        for user, raw in zip(users, mails("spam", USERS), strict=True)
    ]
    scans = [wire.request("CHECK", raw, user) for (_, raw), user in zip(corpus, cycle(users))]
    learning, _ = load(daemon.host.spamd, lessons, b"DidSet")
    scanning, _ = load(daemon.host.spamd, scans, b"Spam: ")
    with_users = peak_megabytes(workers)
    _, huge = next(Synthetic(corpus).attachments(HUGE_FILE_BYTES))
    exchange(daemon.host.spamd, wire.request("CHECK", huge))
    print_table(
        ("Measure", "Figure"),
        ("A worker's peak memory", before),
        (f"The same after serving {USERS:,} users' layers", with_users),
        (f"The same after a mail of {len(huge) / 1e6:.0f} MB", peak_megabytes(workers)),
        ("The learner's peak memory", peak_megabytes([learner])),
        ("Lessons/s, each a user's first", f"{learning:,.0f}"),
        ("Messages/s, each for another user", f"{scanning:,.0f}"),
    )


@contextmanager
def serving(taught: Corpus) -> Iterator[tuple[Daemon, Path]]:
    """Start a daemon on a model of this mail, and yield it with its milter's socket."""
    with Host() as host:
        with Filter(host.model) as model:
            model.learn_many((None, Lesson(raw, label)) for label, raw in taught)
        milter = host.root / "milter.sock"
        with Daemon(host, "--milter", f"unix:{milter}") as daemon:
            yield daemon, milter


def measure(folder: Path, recent_folder: Path) -> None:
    """Print the tables of speed and memory."""
    recent = read_corpus(recent_folder)
    copies = list(islice(Synthetic(recent).copies(), PRESENT_DAY_MESSAGES))
    with serving(recent) as (daemon, milter):
        print_rates("Server, on present-day mail", daemon, milter, copies, taught=recent)
    corpus = read_corpus(folder)
    with serving(corpus) as (daemon, milter):
        print_rates("Server, on the corpus", daemon, milter, corpus, taught=corpus)
        print_one_message(daemon.host, folder)
        print_users(daemon, corpus)


def main() -> None:
    """Run the parts asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?", help="needed for the speed alone")
    parser.add_argument("recent", type=Path, nargs="?", help="a corpus of present-day mail, too")
    parser.add_argument("--only", choices=("speed", "overload", "postfix"))
    parser.add_argument("--messages", type=int, default=20_000, help="to send through Postfix")
    options = parser.parse_args()
    if options.only in (None, "speed") and not options.recent:
        parser.error("name both corpora, or choose another part with --only")
    if os.getuid():
        sys.exit("Postfix and a network namespace need root; run this with sudo")
    if len(socket.if_nameindex()) > 1:
        if os.environ.setdefault("FIRST_NAMESPACE", own := os.readlink("/proc/self/ns/net")) != own:
            sys.exit("even a new network namespace has more than loopback; unload tunnel modules")
        os.execvp("unshare", ["unshare", "--net", sys.executable, *sys.argv])
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    if options.only in (None, "speed"):
        measure(options.corpus.absolute(), options.recent)
    if options.only in (None, "overload"):
        overload()
    if options.only in (None, "postfix") and not strain(options.messages):
        sys.exit("mail was lost, repeated, changed or not tagged")


if __name__ == "__main__":
    main()
