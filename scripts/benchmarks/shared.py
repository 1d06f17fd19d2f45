"""Run three daemons on one PostgreSQL, restart it under load, and print a Markdown table.

python scripts/benchmarks/shared.py CORPORA/spamassassin
"""

import argparse
import random
import statistics
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle, islice
from pathlib import Path
from threading import Event

from corpus import read_corpus
from tables import print_table
from trials import Messages

from spamfilter import Filter, Label, Lesson
from spamfilter.parallel import available_cores

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers.daemon import Daemon
from servers.host import Host, wait_for
from servers.postgres import Postgres
from support import mails

HOSTS = 3
LOAD_SECONDS, DOWN_SECONDS = 15, 3
CORRECTIONS = 30

Rows = Iterator[tuple[str, str]]


def distinct(corpus: Messages, seed: int) -> Iterator[tuple[Label, bytes]]:
    """Repeat a corpus for ever, each message with a last line of its own."""
    chance = random.Random(seed)
    for label, raw in cycle(chance.sample(corpus, len(corpus))):
        yield label, b"%b\n%x\n" % (raw, chance.getrandbits(64))


def tell(daemon: Daemon, label: Label, raw: bytes) -> bool:
    """Teach the site's model, and tell whether that was acknowledged."""
    return b"DidSet" in daemon.ask("TELL", raw, f"Message-class: {label}", "Set: local")


def bulk(url: str, corpus: Messages, messages: int, folder: Path) -> Rows:
    """Train on one host, and then start another."""
    start = time.perf_counter()
    with Filter(url, copies=folder / "first") as model:
        lessons = ((None, Lesson(raw, label)) for label, raw in distinct(corpus, 0))
        model.learn_many(islice(lessons, messages), jobs=available_cores())
    rate = messages / (time.perf_counter() - start)
    yield f"Learning {messages:,} messages in one run", f"{rate:,.0f}/s"
    start = time.perf_counter()
    with Filter(url, copies=folder / "new") as model:
        size = f"{model.status().size_bytes / 1e6:.0f} MB"
        yield f"A new host's first fetch of them ({size})", f"{time.perf_counter() - start:.1f} s"


def lag(daemons: list[Daemon]) -> Rows:
    """Correct a verdict on one host, and time its arrival on the others."""
    seconds = []
    for raw, teacher in zip(mails("ham", CORRECTIONS), cycle(daemons)):
        label = Label.HAM if teacher.verdict(raw) == "spam" else Label.SPAM
        if not tell(teacher, label, raw):
            sys.exit(teacher.log())
        start = time.perf_counter()
        wait_for(lambda r=raw, wanted=label: all(d.verdict(r) == wanted for d in daemons))
        seconds.append(time.perf_counter() - start)
    figures = f"{statistics.median(seconds):.2f} s, {max(seconds):.2f} s"
    yield "Until a correction shows on all hosts: median, worst", figures


def strain(daemons: list[Daemon], database: Postgres, corpus: Messages, site: Filter) -> Rows:
    """Have each daemon learn and classify in turns, while the database crashes and returns."""
    done, seeds = Event(), count(1)

    def work(daemon: Daemon) -> Counter[str]:
        tally: Counter[str] = Counter()
        for label, raw in distinct(corpus, next(seeds)):
            if done.is_set():
                break
            tally["learned" if tell(daemon, label, raw) else "refused"] += 1
            tally["unscored"] += b"\r\nSpam: " not in daemon.ask("CHECK", raw)
        return tally

    def held() -> int:
        site.sync()
        return sum(site.status().messages.values())

    before = held()
    with ThreadPoolExecutor(HOSTS) as pool:
        tallies = pool.map(work, daemons)
        time.sleep(LOAD_SECONDS)
        rate = (held() - before) / LOAD_SECONDS
        database.stop()
        time.sleep(DOWN_SECONDS)
        database.start()
        time.sleep(LOAD_SECONDS)
        done.set()
        total = sum(tallies, Counter())
    yield "Single lessons, over all hosts", f"{rate:,.0f}/s"
    yield "Lessons acknowledged, across a crash of the database", f"{total['learned']:,}"
    yield "Messages added to the model", f"{held() - before:,}"
    yield "Lessons refused while it was down", f"{total['refused']:,}"
    yield "Messages left without a verdict", f"{total['unscored']:,}"
    time.sleep(2)
    differing = sum(len({d.ask("REPORT", raw) for d in daemons}) > 1 for _, raw in corpus[::10])
    yield f"Of {len(corpus[::10]):,} messages, scored differently between hosts", str(differing)


def main() -> None:
    """Measure with a durable database on loopback."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--messages", type=int, default=100_000)
    options = parser.parse_args()
    corpus = read_corpus(options.corpus)
    with Postgres(durable=True) as database, ExitStack() as stack:
        url, hosts = database.new_database(), [stack.enter_context(Host()) for _ in range(HOSTS)]
        rows = list(bulk(url, corpus, options.messages, hosts[0].root))
        for host in hosts:
            host.model = url
        daemons = [stack.enter_context(Daemon(host, "--workers", 1)) for host in hosts]
        site = stack.enter_context(Filter(url, copies=hosts[0].root / "new"))
        rows += [*lag(daemons), *strain(daemons, database, corpus, site)]
    print_table(("Measure", "Figure"), *rows)


if __name__ == "__main__":
    main()
