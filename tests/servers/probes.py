"""Mail to send through a server, and checks on what it delivers."""

import base64
import re
import subprocess
from functools import cache

import dkim
from support import DATA

from servers.host import program, verdict_fields

SPAM = (DATA / "spam/pharmacy.eml").read_bytes()
HAM = (DATA / "ham/patch.eml").read_bytes()
FORGED = b"X-Spamfilter: ham\nx-spamfilter: ham;\n\tfolded\nX-SPAMFILTER : ham\n"
AWKWARD = (
    b"From: writer@example.test\nTo:reader@example.test\nSubject:  two spaces,\n\tfolded  \n"
    b"Date: Thu, 1 Jan 2026 09:00:00 +0000\nMessage-ID: <awkward@example.test>\n\n"
    b".A dot, caf\xe9 and a trailing space \nX-Spamfilter: in the body\n\n\nend\n"
)


def crlf(raw):
    return raw.replace(b"\n", b"\r\n")


def send(client, raw, *recipients):
    with client:
        client.sendmail("sender@example.test", recipients or ["reader@example.test"], crlf(raw))


def verdict(raw):
    [field] = verdict_fields(raw)
    return re.fullmatch(rb"X-Spamfilter: (\w+)(; probability=\S+; log-odds=\S+)?", field)[1]


@cache
def _dkim_key():
    """Return a private key and its DNS record."""
    openssl = program("openssl")
    key = subprocess.check_output([openssl, "genrsa", "-traditional", "2048"])
    public = subprocess.check_output([openssl, "rsa", "-pubout", "-outform", "DER"], input=key)
    return key, b"v=DKIM1; k=rsa; p=" + base64.b64encode(public)


def assert_signature_survives(deliver):
    """Sign strictly, and check without DNS."""
    key, record = _dkim_key()
    how = {"canonicalize": (b"simple", b"simple"), "linesep": b"\n"}
    raw = deliver(FORGED + dkim.sign(AWKWARD, b"test", b"example.test", key, **how) + AWKWARD)
    assert verdict(raw)
    assert dkim.verify(raw, dnsfunc=lambda *_, **__: record)
    assert not dkim.verify(
        raw.replace(b"two spaces", b"two  spaces"), dnsfunc=lambda *_, **__: record
    )
