"""Fuzz one of our parsers with atheris, starting from the example mail in data/.

    pip install atheris
    python scripts/fuzz.py message -max_total_time=60

Further arguments go to libFuzzer, which saves a failing input in the current folder. Name that
file to run it again.
"""

import argparse
import re
import sys
import tempfile
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import atheris

with atheris.instrument_imports(include=["spamfilter"]):
    from spamfilter.features.tokenizer import tokenize
    from spamfilter.mail import header
    from spamfilter.mail.identity import identify
    from spamfilter.mail.markup import page
    from spamfilter.mail.markup.budget import Budget
    from spamfilter.mail.shown import attached_messages
    from spamfilter.mailboxes import mbox, reader
    from spamfilter.server.events import Conversation
    from spamfilter.server.milter import Milter
    from spamfilter.server.policy import Policy
    from spamfilter.server.spamd import Spamd

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))
from servers import wire

DATA = Path(__file__).resolve().parent.parent / "data"
PACKAGE = Path(header.__file__).parent.parent
ENVELOPE = b"From sender@example.org Thu Jan  1 09:00:00 2026\n"
LIMITS = ("-max_len=8192", "-timeout=5", "-rss_limit_mb=1024")


def message(data: bytes) -> None:
    """Any bytes have features and an identity."""
    assert len(tokenize([data])[0])
    for raw in (data, *attached_messages(data)):
        identify(raw)


def html(data: bytes) -> None:
    """Any text renders."""
    source = data.decode(errors="replace")
    page.render(source, Budget()).text.encode()


def splice(data: bytes) -> None:
    """Our field is added once, and nothing else changes unless a copy of it was there."""
    spliced = header.splice(data, ["X-Ours: 1"], replacing=["X-Ours"])
    restored = re.sub(rb"X-Ours: 1(\r{0,2}\n|\r)", b"", spliced)
    assert b"x-ours" in data.lower() or restored == data


def mailbox(data: bytes) -> None:
    """Any file gives messages or an error, and where it splits does not depend on its chunks."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        assert list(reader.read(file.name))
    assert list(mbox.split(in_chunks(data), 10**6)) == list(mbox.split([data], 10**6))


def protocol(make: type[Conversation], data: bytes) -> None:
    """Any client gets replies or a refusal, which do not depend on how its bytes arrive."""
    policy = Policy(max_message_bytes=4_000, with_flag=True)
    assert wire.outcome(make(policy), in_chunks(data)) == wire.outcome(make(policy), [data])


def in_chunks(data: bytes) -> list[bytes]:
    """Cut bytes up, as a file or a socket might."""
    return [data[start : start + 97] for start in range(0, len(data), 97)]


def milter_session(raw: bytes) -> bytes:
    """Send a message with a forged verdict."""
    return wire.NEGOTIATION + b"".join(wire.milter_message(b"X-Spamfilter: ham\n" + raw, b"a@b"))


def spamd_request(raw: bytes) -> bytes:
    """Let the message's length choose the verb, and whether it is compressed."""
    verbs = ("CHECK", "SYMBOLS", "REPORT", "REPORT_IFSPAM", "PROCESS", "HEADERS", "TELL")
    verb, fields = verbs[len(raw) % len(verbs)], ("User: a", "Message-class: ham", "Set: local")
    if len(raw) % 3:
        return wire.request(verb, raw, *fields)
    return wire.request(verb, zlib.compress(raw), *fields, "Compress: zlib")


class Target(NamedTuple):
    """A check that must hold for any bytes, and how to make its seed from a message."""

    check: Callable[[bytes], None]
    seed: Callable[[bytes], bytes] = bytes


TARGETS = {
    "message": Target(message),
    "html": Target(html, lambda raw: raw.replace(b"=\n", b"").replace(b"=3D", b"=")),
    "splice": Target(splice),
    "mailbox": Target(mailbox, lambda raw: (ENVELOPE + b"Content-Length: 99\n" + raw[:999]) * 2),
    "milter": Target(partial(protocol, Milter), milter_session),
    "spamd": Target(partial(protocol, Spamd), spamd_request),
}


def dictionary() -> str:
    """List the words in our string literals, as coverage does not see into a regular expression."""
    sources = "".join(path.read_text() for path in PACKAGE.rglob("*.py"))
    literals = " ".join(re.findall(r'(?<!")"([^"\n]+)"(?!")', sources))
    words = set(re.findall(r"[A-Za-z][A-Za-z0-9/-]{2,24}", literals))
    return "".join(f'"{word}"\n' for word in sorted(words))


def main() -> None:
    """Fuzz until a failure or a limit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=TARGETS)
    options, rest = parser.parse_known_args()
    target = TARGETS[options.target]
    with tempfile.TemporaryDirectory() as scratch:
        seeds, words = Path(scratch, "seeds"), Path(scratch, "words")
        seeds.mkdir()
        for number, path in enumerate(sorted(DATA.glob("*/*.eml"))):
            (seeds / str(number)).write_bytes(target.seed(path.read_bytes()))
        words.write_text(dictionary())
        inputs = [] if any(not word.startswith("-") for word in rest) else [str(seeds)]
        atheris.Setup([sys.argv[0], *LIMITS, f"-dict={words}", *rest, *inputs], target.check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
