"""What the daemon's clients send, and a way to run its protocols without sockets."""

import re
import struct

from spamfilter import Cutoffs
from spamfilter.server.events import ProtocolError, Reply, Scan, ScanResult
from spamfilter.server.milter import packet

NEGOTIATION = packet(b"O", struct.pack("!III", 6, 0x1FF, 0x1FFFFF))
SPAM = Cutoffs().decide(6.0)


def request(verb, raw, *fields, version="1.5"):
    lines = [f"{verb} SPAMC/{version}", *fields, f"Content-length: {len(raw)}", "", ""]
    return "\r\n".join(lines).encode() + raw


def milter_message(raw, *recipients):
    """The packets of one message, as Postfix sends them when it may keep leading space."""
    head, _, body = raw.partition(b"\n\n")
    fields = [field.replace(b":", b"\0", 1) + b"\0" for field in re.split(rb"\n(?![ \t])", head)]
    body = body.replace(b"\n", b"\r\n")
    return [
        packet(b"M", b"<sender@example.org>\0"),
        *(packet(b"R", b"<%b>\0" % address) for address in recipients),
        packet(b"D", b"Ti\0QUEUE1\0"),
        packet(b"T"),
        *(packet(b"L", field) for field in fields),
        packet(b"N"),
        *(packet(b"B", body[start : start + 65535]) for start in range(0, len(body), 65535)),
        packet(b"E"),
    ]


def packets(data):
    """Split a milter's replies."""
    found = []
    while data:
        end = 4 + int.from_bytes(data[:4])
        found.append(data[4:end])
        data = data[end:]
    return found


def converse(conversation, chunks, result=SPAM):
    """Return all that is sent, and what was asked of the model."""
    sent, asked = b"", []
    for chunk in (*filter(None, chunks), b""):
        conversation.receive(chunk)
        while (event := conversation.next_event()) is not None:
            if not isinstance(event, Reply):
                asked.append(event)
                event = _reply_to(event, conversation, result)
            sent += event.data
            if event.is_last:
                return sent, asked
    raise AssertionError("the conversation outlived its client")


def _reply_to(event, conversation, result):
    """Answer as a model would in which all layers agree."""
    if not isinstance(event, Scan):
        return Reply(b"", is_last=True)
    agreed = result.probability if result and result.probability > event.stop_above else 0
    return conversation.answer(ScanResult(result, event.layer, agreed))[1]


def outcome(conversation, chunks):
    """Do the same, but return None if the protocol refuses the client."""
    try:
        return converse(conversation, chunks)
    except ProtocolError:
        return None
