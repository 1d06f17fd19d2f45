"""SpamAssassin's spamd protocol, as spamc and Exim speak it: bytes in, events out.

A connection carries one request: `VERB SPAMC/1.5`, header lines, an empty line and the message.
"""

import math
import os
import re
import zlib
from typing import NamedTuple

from spamfilter.bayes.verdict import Label, Result, Verdict
from spamfilter.mail import header
from spamfilter.server.events import (
    Conversation,
    Event,
    ProtocolError,
    Reply,
    Scan,
    ScanResult,
    Teach,
)
from spamfilter.server.policy import Policy
from spamfilter.verdict_header import ERROR, verdict_fields, verdict_lines, verdict_text

THRESHOLD = 5.0
"""The points from which mail is spam: SpamAssassin's default, which rules written for it assume."""
MAX_POINTS = 99.9
MAX_STARS = 50
MAX_HEAD_BYTES = 8_192
"""The limit on a request's own lines, which come before the message."""

_REQUEST_LINE = re.compile(
    rb"(CHECK|SYMBOLS|REPORT|REPORT_IFSPAM|PROCESS|HEADERS|TELL|PING|SKIP) SPAMC/(1\.\d)\r?\n"
)
_AT_ONCE = {b"PING": b"SPAMD/1.5 0 PONG\r\n", b"SKIP": b""}
_EXIMS_VERSION = b"1.2"
_RSPAMDS_USER = "root"
_INFLATED_AT_ONCE = 4_096
"""The compressed bytes to inflate between checks of the size. They can grow a thousandfold."""
_RETURN_MAIL = (b"PROCESS", b"HEADERS")
_BEFORE_SPAMCS_BODY = re.compile(rb"\r\n\r\n|\n\n")
"""Where spamc takes the header to end. After a HEADERS reply it appends the rest itself."""
_OK = b"SPAMD/1.1 0 EX_OK\r\n"
_STATUS_FIELD, _LEVEL_FIELD = "X-Spam-Status", "X-Spam-Level"
_OURS = (*verdict_fields(with_flag=True), _STATUS_FIELD, _LEVEL_FIELD)


def refusal(code: int, cause: str) -> bytes:
    """Write the reply that fails a request, with a code from sysexits.h."""
    return f"SPAMD/1.0 {code} {cause}\r\n".encode()


def taught(label: Label | None, *, has_changed: bool) -> bytes:
    """Write the reply to TELL."""
    done = b"DidSet: local\r\n" if label else b"DidRemove: local\r\n"
    return _OK + (done if has_changed else b"") + b"\r\n"


def points(result: Result | None, spam_cutoff: float) -> float:
    """Convert log-odds to SpamAssassin's points. Only a spam verdict reaches `THRESHOLD`."""
    if result is None:
        return 0.0
    cutoff = min(max(spam_cutoff, 1e-15), 1 - 1e-15)
    shifted = THRESHOLD + result.log_odds - math.log(cutoff / (1 - cutoff))
    is_spam = result.verdict is Verdict.SPAM
    lowest, highest = (THRESHOLD, MAX_POINTS) if is_spam else (-MAX_POINTS, THRESHOLD - 0.1)
    return min(max(round(shifted, 1), lowest), highest) + 0.0  # never -0.0


class _Request(NamedTuple):
    verb: bytes
    version: bytes
    fields: dict[str, str]
    length: int | None


class Spamd(Conversation):
    """One spamd connection, which carries a single request."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._request: _Request | None = None
        self._raw = b""

    @property
    def is_idle(self) -> bool:
        """Whether no byte of the request has arrived."""
        return not self._request and super().is_idle

    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes."""
        if self._has_ended and self.is_idle:
            return Reply(b"", is_last=True)  # a monitor's check that the port is open
        if (request := self._request or self._read_head()) is None:
            return None
        self._request = request
        if request.verb in _AT_ONCE:
            return Reply(_AT_ONCE[request.verb], is_last=True)
        if (raw := self._read_message(request)) is None:
            return None
        layer = self._policy.layer(request.fields.get("user", ""))
        if request.verb == b"TELL":
            return _lesson(raw, layer, request.fields)
        self._raw = raw
        # Exim makes a header of the report, which must then be one line.
        has_long_report = request.verb.startswith(b"REPORT") and request.version > _EXIMS_VERSION
        return Scan(raw, layer, asks_if_trained=has_long_report)

    def answer(self, scan_result: ScanResult) -> tuple[str, Reply]:
        """Return the action taken, for the log, and the reply that the request's verb asks for."""
        assert self._request
        verb, version, fields, _ = self._request
        raw, self._raw, result = self._raw, b"", scan_result.result
        if result is None and self._policy.defer_on_error:
            return "defer", Reply(refusal(os.EX_TEMPFAIL, "cannot classify now"), is_last=True)
        score = points(result, self._policy.spam_cutoff)
        parts = [_OK, f"Spam: {score >= THRESHOLD} ; {score:.1f} / {THRESHOLD}\r\n".encode()]
        if verb == b"HEADERS" and fields.get("user") == _RSPAMDS_USER:
            # rspamd believes the last line with these words, even if it is the sender's Subject.
            raw = raw.replace(b"X-Spam-Status:", b"X-Spam-status:")
        body = _body(verb, raw, result, score)
        if scan_result.is_untrained:
            body.append(b"untrained\n")
        # spamc insists on this line, spelt just so. Exim cannot bear it on a report.
        if verb in _RETURN_MAIL or (verb != b"CHECK" and version > _EXIMS_VERSION):
            parts.append(b"Content-length: %d\r\n" % sum(map(len, body)))
        return verb.decode().lower(), Reply(b"".join((*parts, b"\r\n", *body)), is_last=True)

    def _read_head(self) -> _Request | None:
        line = _REQUEST_LINE.match(self._buffer)
        if line and line[1] in _AT_ONCE:
            return _Request(line[1], line[2], {}, 0)
        if not line and b"\n" in self._buffer:
            raise _error("not a spamd request")
        end = header.BLANK_LINE.search(self._buffer, 0, MAX_HEAD_BYTES)
        if not (line and end):
            if self._has_ended or len(self._buffer) >= MAX_HEAD_BYTES:
                raise _error("the request's head has no end")
            return None
        fields = {}
        for field in self._buffer[: end.start()].decode(errors="surrogateescape").split("\n")[1:]:
            name, colon, value = field.partition(":")
            if not colon:
                raise _error("a line of the request's head has no colon")
            fields[name.lower()] = value.strip(" \t\r")
        request = _Request(line[1], line[2], fields, self._length(fields.get("content-length")))
        del self._buffer[: end.end()]
        return request

    def _length(self, declared: str | None) -> int | None:
        if declared is None:
            return None
        if not re.fullmatch("[0-9]{1,30}", declared):
            raise _error("Content-length is not a number")
        self._check_size(int(declared))
        return int(declared)

    def _read_message(self, request: _Request) -> bytes | None:
        self._message.write(self._buffer)
        self._buffer.clear()
        if request.length is None:
            self._check_size(self._message.tell())
            if not self._has_ended:
                return None
        elif self._message.tell() < request.length:
            if self._has_ended:
                raise _error("the message is shorter than its Content-length")
            return None
        self._message.truncate(request.length)
        raw = self._take_message()
        return self._inflate(raw) if "compress" in request.fields else raw

    def _inflate(self, compressed: bytes) -> bytes:
        stream = zlib.decompressobj()
        for start in range(0, len(compressed), _INFLATED_AT_ONCE):
            try:
                piece = stream.decompress(compressed[start : start + _INFLATED_AT_ONCE])
            except zlib.error:
                raise _error("the message is not zlib data") from None
            self._check_size(self._message.tell() + len(piece))
            self._message.write(piece)
            if stream.eof:
                return self._take_message()
        raise _error("the compressed message is cut short")

    def _check_size(self, size: int) -> None:
        if size > (limit := self._policy.max_message_bytes):
            raise _error(f"the message is above max_message_bytes ({limit})", os.EX_DATAERR)


def _error(cause: str, code: int = os.EX_PROTOCOL) -> ProtocolError:
    return ProtocolError(cause, refusal(code, cause))


def _lesson(raw: bytes, layer: str | None, fields: dict[str, str]) -> Teach | Reply:
    learns, forgets = ("local" in fields.get(name, "").lower() for name in ("set", "remove"))
    if learns and forgets:
        raise _error("TELL cannot both set and remove")
    if not (learns or forgets):
        return Reply(_OK + b"\r\n", is_last=True)  # there is no remote database to tell
    try:
        return Teach(raw, layer, Label(fields.get("message-class", "").lower()) if learns else None)
    except ValueError:
        raise _error("Message-class is neither ham nor spam") from None


def _body(verb: bytes, raw: bytes, result: Result | None, score: float) -> list[bytes | memoryview]:
    is_spam = score >= THRESHOLD
    if verb == b"CHECK" or (verb == b"REPORT_IFSPAM" and not is_spam):
        return []
    if verb.startswith(b"REPORT"):
        # Just the field's value, so that Exim's ACL can write the header from it.
        return [f"{verdict_text(result)}\n".encode()]
    symbol = f"SPAMFILTER_{result.verdict if result else ERROR}".upper()
    if verb == b"SYMBOLS":
        return [symbol.encode()]
    lines = [
        *verdict_lines(result, with_flag=True),
        f"{_LEVEL_FIELD}: {'*' * min(int(score), MAX_STARS)}",
        # rspamd cannot parse this field unless ` autolearn` follows the tests.
        f"{_STATUS_FIELD}: {'Yes' if is_spam else 'No'}, "
        f"score={score:.1f} required={THRESHOLD} tests={symbol} autolearn=disabled",
    ]
    if verb == b"HEADERS" and (end := _BEFORE_SPAMCS_BODY.search(raw)):
        raw = raw[: end.end()]
    return header.spliced_pieces(raw, lines, replacing=_OURS)
