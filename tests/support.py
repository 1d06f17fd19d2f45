"""Generated mail, and ways to drive the product."""

import json
import random
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import accumulate
from pathlib import Path

import numpy as np
from hypothesis import strategies as st

from spamfilter import Filter, Lesson
from spamfilter.bayes.counts import COLUMN, SLOTS
from spamfilter.features.hashing import HASH_BITS

PROJECT = Path(__file__).resolve().parent.parent
DATA = PROJECT / "data"
COMMAND = [sys.executable, "-m", "spamfilter"]
BASE64 = b"Content-Transfer-Encoding: base64\n\n"
ENVELOPE = b"From sender@example.org Thu Jan  1 09:00:00 2026\n"
FRAGMENTS = st.sampled_from(
    [
        *(b"\n", b"\r\n", b"\n\n", b" ", b"\0", b"\xff", b"\xe4\xb8\xad", b"Subject:", b"From "),
        *(b"Content-Type: text/html\n", b"Content-Type: multipart/mixed; boundary=b\n", b"--b\n"),
        *(b"Content-Type: message/rfc822\n", b"Content-Type: text/plain; charset=utf-16\n"),
        *(b"Content-Transfer-Encoding: base64\n", b"=?utf-8?q?=0A=00?=", b"<a href>", b"QQ=="),
    ]
)


def _vocabulary(name, size):
    chance = random.Random(name)
    words = [
        "".join(chance.choices("aeioubdfgklmnprst", k=chance.randint(3, 8))) for _ in range(size)
    ]
    return words, list(accumulate(1 / rank for rank in range(1, size + 1)))


_WORDS = {name: _vocabulary(name, 1500) for name in ("common", "ham", "spam")}


def mails(label, count, first=0):
    """Distinct messages that share most of their words with the other class, as real ones do."""
    return [_mail(label, number) for number in range(first, first + count)]


def _mail(label, number):
    chance = random.Random(f"{label}{number}")
    other = "ham" if label == "spam" else "spam"
    sources = chance.choices(["common", label, other], [70, 26, 4], k=chance.randint(40, 120))
    words = [chance.choices(_WORDS[s][0], cum_weights=_WORDS[s][1])[0] for s in sources]
    return (
        f"From: sender{chance.randrange(50)}@example.org\nTo: reader@example.org\n"
        f"Subject: {' '.join(words[:4])}\nMessage-ID: <{chance.getrandbits(64):x}@example.org>\n"
        f"\n{' '.join(words[4:])}\n"
    ).encode()


def sent_by(author, raw=b"Subject: hello\n\nAre you free on Monday?\n"):
    """The message with another From field."""
    return b"From: %b\n%b" % (author.encode(), re.sub(rb"(?m)^From:.*\n", b"", raw, count=1))


def written(kind, count):
    """The first English messages of a folder of data/."""
    return [path.read_bytes() for path in sorted((DATA / kind).glob("en-*"))[:count]]


def multipart(kind, *parts, boundary=b"b"):
    head = b'Content-Type: multipart/%b; boundary="%b"\n\n' % (kind, boundary)
    return (
        head + b"".join(b"--%b\n%b\n" % (boundary, part) for part in parts) + b"--%b--\n" % boundary
    )


def as_mbox(raws):
    return b"".join(ENVELOPE + raw.replace(b"\nFrom ", b"\n>From ") + b"\n" for raw in raws)


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def folder(path, raws, suffix=".eml"):
    for number, raw in enumerate(raws):
        write(Path(path, f"{number:04}{suffix}"), raw)
    return Path(path)


def maildir(path, raws, flags="S"):
    for name in ("new", "tmp"):
        Path(path, name).mkdir(parents=True, exist_ok=True)
    folder(Path(path, "cur"), raws, suffix=f".host:2,{flags}")
    return Path(path)


def teach(model, **raws_by_label):
    model.learn_many(
        (None, Lesson(raw, label)) for label, raws in raws_by_label.items() for raw in raws
    )


def results(model, raws):
    return [result for _, result in model.classify_many(enumerate(raws))]


def called_spam(model, raws):
    return sum(result.verdict == "spam" for result in results(model, raws))


def spamfilter(*arguments, stdin=b"", **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        timeout=120,
        check=False,
        **options,
    )


def report(*arguments, stdin=b""):
    done = spamfilter(*arguments, "--json", stdin=stdin)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_one_line_error(done, code, cause):
    [line] = done.stderr.decode().splitlines()
    assert done.returncode == code
    assert cause in line
    assert "; " in line, "a remedy follows the cause"


def sql(location, statement):
    with closing(sqlite3.connect(location / "ledger.sqlite3")) as ledger, ledger:
        return ledger.execute(statement).fetchall()


def assert_counts_equal_ledger(location):
    """Add the rows up without the product's code, and have the product check itself too."""
    with Filter(location) as model:
        model.sync()
        model.verify()
        counts, folder = model._site.classifier().counts, model.status().location
    table = np.zeros((SLOTS, 2), np.int32)
    query = (
        "SELECT label, header_weight, content_weight, hashes FROM messages JOIN features USING (id)"
    )
    for label, header, content, stored in sql(folder, query):
        hashes = np.frombuffer(stored, "<u4")
        weights = np.where(hashes < 2 << HASH_BITS, header, content).astype(np.int32)
        np.add.at(table[:, COLUMN[label]], hashes % SLOTS, weights)
    assert np.array_equal(counts.table, table)


def in_spamassassins_report(raw):
    """Wrap a message as SpamAssassin's `report_safe` does."""
    return (
        b"Received: from localhost by mx.example.org\n\twith SpamAssassin (version 4.0.1);\n"
        b"\tThu, 01 Jan 2026 09:00:00 +0000\nSubject: a report\nX-Spam-Flag: YES\n"
        b"X-Spam-Status: Yes, score=9.0 required=5.0 tests=A\nMIME-Version: 1.0\n"
        b'Content-Type: multipart/mixed; boundary="--=_1.A"\n\n'
        b"----=_1.A\nContent-Type: text/plain\n\nThis is probably spam.\n\n"
        b"----=_1.A\nContent-Type: message/rfc822; x-spam-type=original\n"
        b"Content-Disposition: inline\n\n%b\n----=_1.A--\n\n" % raw
    )
