"""Measure what long allow and block lists cost, in processor time, and print a Markdown table.

python scripts/benchmarks/lists.py CORPORA/spamassassin
"""

import argparse
import shutil
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from resource import RUSAGE_CHILDREN, getrusage

from corpus import read_corpus
from peers import compile_package, run
from tables import print_table

from spamfilter import Filter, Lesson
from spamfilter.mail.author import believed_address

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers.daemon import Daemon, exchange
from servers.host import Host
from servers.wire import NEGOTIATION, milter_message
from support import COMMAND, folder

ENTRIES, USERS = 100_000, 1_000
"""Half of the entries are the site's."""
MESSAGES, ROUNDS, HOOKS = 1_000, 5, 4


def fill(site: Filter, raws: list[bytes]) -> None:
    """List made-up senders, and those of a tenth of the messages."""
    real = filter(None, map(believed_address, raws[::10]))
    site.allow(each.decode() for each in real if each.isascii())
    site.block(f"@bulk{number}.example" for number in range(ENTRIES // 2))
    for user in range(USERS):
        own = (f"friend{number}@home{user}.example" for number in range(ENTRIES // 2 // USERS))
        site.for_user(f"user{user}@example.org").allow(own)


def command_seconds(*words: str | Path, stdin: bytes = b"") -> float:
    """Return the processor time of a command."""
    before = getrusage(RUSAGE_CHILDREN)
    run([*COMMAND, *words], stdin)
    return sum(getrusage(RUSAGE_CHILDREN)[:2]) - sum(before[:2])


def worker_seconds(daemon: Daemon, raws: list[bytes], ask: Callable[[bytes, str], object]) -> float:
    """Return the worker's processor time for a message, with the users taking turns."""
    clock = Path(f"/proc/{daemon.children()[-1]}/schedstat")
    before = int(clock.read_text().split()[0])
    for number, raw in enumerate(raws):
        ask(raw, f"user{number % USERS}@example.org")
    return (int(clock.read_text().split()[0]) - before) / 1e9 / len(raws)


def measure(daemon: Daemon, raws: list[bytes], mail: Path) -> Iterator[tuple[str, float]]:
    """Yield the seconds for one message, by each way in."""
    host = daemon.host
    model = ("--model", host.model, "--user", "user1@example.org")

    def by_milter(raw: bytes, user: str) -> None:
        exchange(host.root / "milter", NEGOTIATION + b"".join(milter_message(raw, user.encode())))

    def by_spamd(raw: bytes, user: str) -> None:
        daemon.ask("CHECK", raw, f"User: {user}")

    for raw in raws[1:2] * HOOKS:
        yield "`filter`", command_seconds("filter", *model, stdin=raw)
    seconds = command_seconds("classify", "--jobs", "2", *model, mail, mail, mail)
    yield "`classify --jobs 2`", seconds / (3 * len(raws))
    yield "spamd", worker_seconds(daemon, raws, by_spamd)
    yield "Milter", worker_seconds(daemon, raws, by_milter)


def main() -> None:
    """Train a model, copy it, give the copy its lists, and measure the two in turns."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus = read_corpus(parser.parse_args().corpus)
    raws = [raw for _, raw in corpus[1::6][:MESSAGES]]
    compile_package()
    with Host() as plain, Host() as listed, ExitStack() as stack:
        with Filter(plain.model) as site:
            site.learn_many((None, Lesson(raw, label)) for label, raw in corpus[::2])
        shutil.copytree(plain.model, listed.model, dirs_exist_ok=True)
        with Filter(listed.model) as site:
            fill(site, raws)
        mail = folder(plain.root / "mail", raws)
        daemons = [
            stack.enter_context(
                Daemon(host, "--workers", 1, "--milter", f"unix:{host.root}/milter")
            )
            for host in (plain, listed)
        ]
        times: dict[str, tuple[list[float], ...]] = defaultdict(lambda: ([], []))
        for column in (0, 1) * ROUNDS:
            for name, seconds in measure(daemons[column], raws, mail):
                times[name][column].append(seconds)
    print_table(
        ("Processor time for a message", "No entries", f"{ENTRIES:,} entries"),
        *((name, *(f"{min(each) * 1000:.3g} ms" for each in both)) for name, both in times.items()),
    )


if __name__ == "__main__":
    main()
