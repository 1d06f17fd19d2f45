"""Ask too much of a daemon of our own, and print what it takes and what others still get."""

import os
import re
import socket
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from pathlib import Path

from tables import print_table

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))
from servers.daemon import Daemon, connect, peak_bytes, read_all, spooled_bytes, with_files
from servers.host import Host
from servers.postgres import Postgres
from servers.wire import request
from support import mails

INFLATED_BYTES = 60_000_000
FEW_FILES = 128
AS_SPAM = ("Message-class: spam", "Set: local")
PROPERTIES = (
    "background-clip", "background-color", "background-image", "clip", "clip-path", "color",
    "display", "float", "font-size", "height", "left", "margin-left", "margin-top", "max-height",
    "max-width", "min-height", "opacity", "overflow", "padding", "position", "right", "text-indent",
    "text-shadow", "top", "transform", "visibility", "width",
)  # fmt: skip


@cache
def _compressed() -> bytes:
    return zlib.compress(b"Subject: large\n\n".ljust(INFLATED_BYTES, b"x"), 1)


def large_checks() -> list[bytes]:
    """Make requests that each inflate to INFLATED_BYTES."""
    return [request("CHECK", _compressed(), "Compress: zlib")] * 40


def large_lessons() -> list[bytes]:
    """Make lessons that do the same."""
    return [request("TELL", _compressed(), "Compress: zlib", "User: large", *AS_SPAM)] * 20


def many_lessons() -> list[bytes]:
    """Make a flood of one user's lessons."""
    return [request("TELL", raw, "User: greedy", *AS_SPAM) for raw in mails("spam", 600)]


def style_sheet() -> bytes:
    """Make a mail of 4 MB, whose rules have 40 selectors and 27 properties each."""
    block = ";".join(f"{name}:1px" for name in PROPERTIES)
    rules = (",".join(f".c{n}x{m}" for m in range(40)) + f"{{{block}}}\n" for n in range(5_000))
    return f"Content-Type: text/html\n\n<style>{''.join(rules)}</style><p>Hello\n".encode()


@contextmanager
def pending(host: Host, requests: Iterable[bytes]) -> Iterator[list[socket.socket]]:
    """Send each request on a connection of its own, all at once, and read no reply yet."""

    def send(client: socket.socket, data: bytes) -> None:
        with suppress(OSError):  # it was dropped, which its reply will show
            client.sendall(data)

    requests = list(requests)
    with ExitStack() as stack, ThreadPoolExecutor(40) as pool:
        clients = [stack.enter_context(connect(host.spamd)) for _ in requests]
        list(pool.map(send, clients, requests))
        yield clients


def codes(clients: Iterable[socket.socket]) -> Counter[str]:
    """Count the replies by their status."""
    found: Counter[str] = Counter()
    for client in clients:
        reply = b""
        with suppress(ConnectionError):
            reply = read_all(client)
        found[f"status {int(reply.split()[1])}" if reply else "no reply"] += 1
    return found


def ask_all(host: Host, requests: Iterable[bytes]) -> Counter[str]:
    """Send requests at once, and count the replies."""
    with pending(host, requests) as clients:
        return codes(clients)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count} with {status}" for status, count in sorted(counts.items()))


def _bytes_in_all(pids: list[int]) -> int:
    """Add up memory, with each shared page counted once, and temporary files."""
    texts = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(re.findall(r"\nPss: *(\d+)", t)[0]) * 1024 for t in texts) + spooled_bytes(pids)


def _large(make: Callable[[], list[bytes]], host: Host) -> str:
    with Daemon(host, "--workers", 2) as daemon, ThreadPoolExecutor() as pool:
        daemon.verdict(b"Subject: ready?")
        pids, most = [daemon.process.pid, *daemon.children()], 0
        replies = pool.submit(ask_all, host, make())
        while not replies.done():
            most = max(most, _bytes_in_all(pids))
            time.sleep(0.005)
        worker = max(map(peak_bytes, pids[2:]))
    sizes = f"a worker {worker / 1e6:.0f} MB; all processes and `TMPDIR` {most / 1e6:.0f} MB"
    return f"{_listed(replies.result())}; {sizes}"


def _flood(host: Host) -> str:
    with Daemon(host) as daemon, pending(host, many_lessons()) as clients:
        start = time.perf_counter()
        reply = daemon.ask("TELL", b"Subject: one", "User: modest", *AS_SPAM)
        outcome = "learned" if b"DidSet" in reply else "refused"
        seconds = time.perf_counter() - start
        return f"{_listed(codes(clients))}; the other's {outcome} in {seconds:.2f} s"


def _idle(host: Host) -> str:
    def processor_seconds() -> float:
        fields = Path(f"/proc/{daemon.children()[1]}/stat").read_text().split()
        return sum(map(int, fields[13:15])) / os.sysconf("SC_CLK_TCK")

    with (
        Daemon(host, "--workers", 1, **with_files(FEW_FILES)) as daemon,
        pending(host, [b""] * 160),
    ):
        daemon.verdict(b"Subject: ready?")
        before = processor_seconds()
        time.sleep(5)
        return f"Verdicts go on; the worker uses {(processor_seconds() - before) / 5:.0%} of a core"


def _styles(host: Host) -> str:
    with Daemon(host) as daemon:
        raw, start = style_sheet(), time.perf_counter()
        daemon.verdict(raw)
        return f"A verdict in {time.perf_counter() - start:.2f} s"


def _frozen_database(host: Host) -> str:
    with Postgres() as postgres, Daemon(host, "--model", postgres.new_database()) as daemon:
        daemon.ask("TELL", b"Subject: first", *AS_SPAM)
        with postgres.frozen():
            start = time.perf_counter()
            replies = ask_all(host, [request("TELL", raw, *AS_SPAM) for raw in mails("spam", 5)])
            seconds = time.perf_counter() - start
            daemon.verdict(b"Subject: ready?")
    return f"{_listed(replies)} within {seconds:.0f} s; verdicts go on"


def overload() -> None:
    """Print the table."""
    trials = {
        "40 `CHECK`s at once, each inflating to 60 MB": partial(_large, large_checks),
        "20 such `TELL`s": partial(_large, large_lessons),
        "One user's 600 `TELL`s, then another's": _flood,
        f"160 idle clients, with {FEW_FILES} open files": _idle,
        "A style sheet of 4 MB": _styles,
        "5 `TELL`s with PostgreSQL frozen": _frozen_database,
    }
    rows = []
    for name, trial in trials.items():
        with Host() as host:
            rows.append((name, trial(host)))
    print_table(("Overload", "Outcome"), *rows)
