"""The milter protocol of Postfix and Sendmail, versions 2 to 6: bytes in, events out.

A packet is a 32-bit length, a command byte and a payload. Mail stays bytes throughout.
"""

import struct
from collections import Counter
from collections.abc import Iterator

from spamfilter.bayes.verdict import Result
from spamfilter.server.envelope import Envelope
from spamfilter.server.events import Conversation, Event, ProtocolError, Reply, ScanResult
from spamfilter.server.policy import Policy
from spamfilter.verdict_header import verdict_fields, verdict_lines

MAX_PACKET_BYTES = 2 << 20
"""Twice the largest packet that Sendmail can be built to send."""
OLDEST_VERSION, NEWEST_VERSION = 2, 6

_NUMBER = struct.Struct("!I")
_OPTIONS = struct.Struct("!III")

# Actions that a milter must ask for.
_EDIT_HEADERS = 0x01 | 0x10
_QUARANTINE = 0x20
# Protocol options.
_LEADING_SPACE = 0x100000
_NO_REPLY = {
    b"C": 0x1000,  # connect
    b"H": 0x2000,  # HELO
    b"M": 0,  # sender: Postfix holds back steps without a reply, and a drain must know of this one
    b"R": 0x8000,  # recipient
    b"T": 0x10000,  # DATA
    b"U": 0x20000,  # unknown SMTP command
    b"L": 0x80,  # header field
    b"N": 0x40000,  # end of header
    b"B": 0x80000,  # body chunk
}


def packet(command: bytes, payload: bytes = b"") -> bytes:
    """Frame a command."""
    return _NUMBER.pack(1 + len(payload)) + command + payload


_CONTINUE = packet(b"c")
_DEFER = packet(b"t")
_REJECT = packet(b"y", b"550 5.7.1 Message refused as spam\0")
_HOLD = packet(b"q", b"spamfilter: held as spam\0")


class Milter(Conversation):
    """One connection from a mail server, which may carry many messages."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._ours = {
            name.lower().encode(): name.encode()
            for name in verdict_fields(with_flag=policy.with_flag)
        }
        self._options: int | None = None
        self._next_sender_is_authenticated = False
        self._host_name = b""
        self._start_message()

    def _start_message(self) -> None:
        self._take_message()
        self._has_begun = self._in_body = self._has_results = False
        self._forged: Counter[bytes] = Counter()
        self._envelope = Envelope(self._policy)
        self._queue_id = b""

    @property
    def is_idle(self) -> bool:
        """Whether no message has begun."""
        return not self._has_begun and super().is_idle

    @property
    def may_stay_silent(self) -> bool:
        """Whether the mail server is between packets, where it waits for its own client."""
        return self._options is not None and not self._buffer

    def next_event(self) -> Event | None:
        """Return what to do, or None for more bytes."""
        while len(self._buffer) >= _NUMBER.size:
            [length] = _NUMBER.unpack_from(self._buffer)
            if not 0 < length <= MAX_PACKET_BYTES:
                raise ProtocolError("not a milter packet")
            if len(self._buffer) < (end := _NUMBER.size + length):
                break
            content = bytes(self._buffer[_NUMBER.size : end])
            del self._buffer[:end]
            if event := self._on_packet(content[:1], content[1:]):
                return event
        return Reply(b"", is_last=True) if self._has_ended else None

    def answer(self, scan_result: ScanResult) -> tuple[str, Reply]:
        """Return the action taken on the message, for the log, and the reply to send."""
        result, policy = scan_result.result, self._policy
        if result is None and policy.defer_on_error:
            action, packets = "defer", [_DEFER]
        elif scan_result.lowest_probability > policy.reject_above:
            action, packets = "reject", [_REJECT]
        elif scan_result.lowest_probability > policy.hold_above:
            action, packets = "hold", [*self._edits(result), _HOLD, _CONTINUE]
        else:
            is_spared = result and result.probability > policy.stop_above
            action, packets = "spare" if is_spared else "tag", [*self._edits(result), _CONTINUE]
        self._start_message()
        return action, Reply(b"".join(packets))

    def _on_packet(self, command: bytes, payload: bytes) -> Event | None:
        if command == b"O":
            return self._negotiate(payload)
        if self._options is None:
            raise ProtocolError("a milter command before the negotiation")
        if command in _NO_REPLY:
            self._on_step(command, payload)
            return None if self._options & _NO_REPLY[command] else Reply(_CONTINUE)
        match command:
            case b"D":
                words = payload[1:].split(b"\0")
                macros = dict(zip(words[::2], words[1::2], strict=False))
                self._queue_id = macros.get(b"i") or macros.get(b"{i}") or self._queue_id
                self._host_name = macros.get(b"j") or macros.get(b"{j}") or self._host_name
                if payload.startswith(b"M"):
                    self._next_sender_is_authenticated = bool(macros.get(b"{auth_authen}"))
            case b"E":
                self._on_step(b"B", payload)
                return self._envelope.scan(self._take_as_received(), _text(self._queue_id))
            case b"A" | b"K":
                self._start_message()
            case b"Q":
                return Reply(b"", is_last=True)
            case _:
                raise ProtocolError("an unknown milter command")
        return None

    def _negotiate(self, payload: bytes) -> Reply:
        if len(payload) < _OPTIONS.size:
            raise ProtocolError("a short milter negotiation")
        version, actions, options = _OPTIONS.unpack_from(payload)
        needed = _EDIT_HEADERS | (_QUARANTINE if self._policy.hold_above < 1 else 0)
        if version < OLDEST_VERSION or needed & ~actions:
            raise ProtocolError("the mail server does not let a milter edit headers or hold mail")
        self._options = options & (_LEADING_SPACE | sum(_NO_REPLY.values()))
        agreed = _OPTIONS.pack(min(version, NEWEST_VERSION), needed, self._options)
        return Reply(packet(b"O", agreed))

    def _on_step(self, command: bytes, payload: bytes) -> None:
        match command:
            case b"L":
                name, _, value = payload.removesuffix(b"\0").partition(b"\0")
                if ours := self._ours.get(name.rstrip().lower()):
                    self._forged[ours] += 1
                self._has_results |= name.rstrip().lower() == b"authentication-results"
                # Folded values come with bare LF, though the body has CRLF.
                value = value.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
                self._keep(b"%b:%b%b\r\n" % (name, b"" if self._keeps_space else b" ", value))
            case b"B":
                self._keep(payload if self._in_body else b"\r\n" + payload)
                self._in_body = True
            case b"R":
                self._envelope.add_recipient(_text(payload.partition(b"\0")[0]))
            case b"M":
                queue_id = self._queue_id  # a step's macros come before it
                self._start_message()
                self._queue_id, self._has_begun = queue_id, True
                self._envelope.is_authenticated = self._next_sender_is_authenticated
                self._next_sender_is_authenticated = False

    def _take_as_received(self) -> bytes:
        """Return the message, under a `Received` field if it has `Authentication-Results`.

        The mail server hides its own `Received` field from milters. Without one, results that the
        sender put at the top would pass for the server's.
        """
        raw = self._take_message()
        if self._has_results and self._host_name:
            return b"Received: by %b\r\n%b" % (self._host_name, raw)
        return raw

    def _keep(self, data: bytes) -> None:
        """Append to the message up to the size limit. A longer one is classified by its start."""
        self._message.write(data[: self._policy.max_message_bytes - self._message.tell()])

    @property
    def _keeps_space(self) -> bool:
        return bool((self._options or 0) & _LEADING_SPACE)

    def _edits(self, result: Result | None) -> Iterator[bytes]:
        for name, count in self._forged.items():
            # Highest first, as each deletion renumbers the fields after it.
            for index in range(count, 0, -1):
                yield packet(b"m", b"%b%b\0\0" % (_NUMBER.pack(index), name))
        separator = b"\0 " if self._keeps_space else b"\0"
        for line in reversed(verdict_lines(result, with_flag=self._policy.with_flag)):
            field = line.encode().replace(b": ", separator, 1)
            yield packet(b"i", b"%b%b\0" % (_NUMBER.pack(0), field))


def _text(word: bytes) -> str:
    return word.decode(errors="surrogateescape")
