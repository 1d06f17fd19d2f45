"""The export format: JSON lines between a header and a checksum. Reading trusts none of it."""

import hashlib
import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Annotated, Any, BinaryIO, get_type_hints

import msgspec
import numpy as np
from msgspec import Meta

from spamfilter.bayes.counts import SLOTS
from spamfilter.bayes.layer import Layer
from spamfilter.bayes.tuning import GUARD_CHECKS, MAX_MAX_MEGABYTES, MIN_MAX_MEGABYTES
from spamfilter.bayes.verdict import Label
from spamfilter.errors import ModelFormatError
from spamfilter.mail.identity import IDENTITY_BYTES
from spamfilter.store import facts, journal
from spamfilter.store.ledger import HASH_TYPE
from spamfilter.store.records import COLUMNS, MAX_COUNT, MAX_UNIX_TIME, Record

VERSION = 2
"""Format 1 lacks the fields that have defaults here, the facts and the IMAP journal."""
MAX_LINE_BYTES = 1 << 24
"""A user's layer, the longest line, has under half of this."""
MAX_FEATURE_BYTES = 1 << 20

_Contact = Annotated[int, Meta(ge=-(1 << 63), le=(1 << 63) - 1)]
_Amount = Annotated[int, Meta(ge=0, le=MAX_COUNT)]
_Score = Annotated[float, Meta(ge=-1e6, le=1e6)]
_Bars = Annotated[list[_Score], Meta(min_length=len(GUARD_CHECKS), max_length=len(GUARD_CHECKS))]
_Time = Annotated[int, Meta(ge=0, le=MAX_UNIX_TIME)]
_ANY_IDENTITY = b"(?s).{%d}" % IDENTITY_BYTES
_SHAPES = {
    facts.Kind.SENDER: (rb"[^\0- @]{0,1000}@[^\0- @]{1,1000}", b"ham|spam"),
    facts.Kind.VOTE: (_ANY_IDENTITY, _ANY_IDENTITY),
    facts.Kind.DUE: (_ANY_IDENTITY, b"due"),
    facts.Kind.SETTING: (b"promote_after", b"[2-9]|[1-9][0-9]{1,8}"),
}
"""Patterns for the key and the value of each kind of fact."""


class _Line(msgspec.Struct, tag=str.lower, forbid_unknown_fields=True):
    pass


class Header(msgspec.Struct, tag="spamfilter-export"):
    """The first line."""

    version: int


def _field(name: str) -> tuple[str, Any] | tuple[str, Any, Any]:
    """Describe a field of `Record` to msgspec, with the values that an import accepts."""
    kind = get_type_hints(Record)[name]
    if name in COLUMNS and (maximum := COLUMNS[name].maximum):
        number = Annotated[int, Meta(ge=0, le=maximum)]
        kind = number if kind is int else number | None
    return (name, list[_Contact], []) if name == "contacts" else (name, kind)


_RecordLine: Any = msgspec.defstruct("Record", map(_field, Record._fields), bases=(_Line,))


class Message(_RecordLine):  # type: ignore[misc]
    """A learned message, with the fields of a `Record`."""

    def record(self) -> Record:
        """Read the line as a record."""
        return Record._make(msgspec.structs.astuple(self))

    def __post_init__(self) -> None:
        if len(self.identity) != IDENTITY_BYTES:
            raise ValueError("an identity of the wrong length")
        if self.features is None or len(self.features) > MAX_FEATURE_BYTES:
            raise ValueError("features missing, or too many")
        hashes = np.frombuffer(self.features, HASH_TYPE)
        if (hashes[1:] <= hashes[:-1]).any():
            raise ValueError("features out of order")
        if self.contacts and self.label == Label.SPAM:
            raise ValueError("a spam with contacts")
        may_weigh = self.features and not self.user and self.error is not None
        if (self.header_weight or self.content_weight) and not may_weigh:
            raise ValueError("a weight where none can be")
        if self.error is None and (self.user or not self.features):
            raise ValueError("a message waits that cannot be weighed")


class Summary(_Line):
    """What cannot be derived from the messages of the site, or of a user."""

    user: bytes
    skew: Annotated[int, Meta(ge=-MAX_COUNT, le=MAX_COUNT)]
    removed: _Amount
    max_megabytes: Annotated[int, Meta(ge=MIN_MAX_MEGABYTES, le=MAX_MAX_MEGABYTES)]
    pruned_at: _Time | None
    layer: bytes
    bars: _Bars | None = None
    unmeasured: _Amount = 0

    def __post_init__(self) -> None:
        slots, rows = Layer.from_bytes(self.layer)
        is_ordered = (np.diff(slots, prepend=-1, append=SLOTS) > 0).all()
        if not is_ordered or ((rows < 0) | (rows > MAX_COUNT)).any():
            raise ValueError("a layer out of range")


class Fact(_Line):
    """A row of `store.facts`."""

    kind: facts.Kind
    user: bytes
    key: bytes
    value: bytes

    def __post_init__(self) -> None:
        key, value = _SHAPES[self.kind]
        if not (re.fullmatch(key, self.key) and re.fullmatch(value, self.value)):
            raise ValueError(f"a malformed {self.kind}")


class End(_Line):
    """The last line."""

    sha256: str
    """Of all lines before it, without their line ends."""


Line = Message | Summary | Fact | journal.Line


def write(file: BinaryIO, lines: Iterable[Line]) -> None:
    """Write a whole export."""
    digest = hashlib.sha256()
    for encoded in map(msgspec.json.encode, chain([Header(VERSION)], lines)):
        digest.update(encoded)
        file.write(encoded + b"\n")
    file.write(msgspec.json.encode(End(digest.hexdigest())) + b"\n")


def refusal(cause: object) -> ModelFormatError:
    """Describe an export that cannot be imported."""
    return ModelFormatError(f"the export is damaged ({cause}); use another copy, or export again")


def read(file: BinaryIO) -> Iterator[Line]:
    """Check the header now. Then yield lines, and raise at the end unless they were all there."""
    lines = filter(None, map(bytes.strip, iter(partial(file.readline, MAX_LINE_BYTES), b"")))
    first = next(lines, b"").removeprefix(BOM_UTF8)
    try:
        version = msgspec.json.decode(first, type=Header).version
    except (ValueError, RecursionError):
        raise ModelFormatError(
            "this is not an export; name a file from 'spamfilter export', decompressed if need be"
        ) from None
    if not 1 <= version <= VERSION:
        raise ModelFormatError(
            f"the export has format {version}, and this release reads 1 to {VERSION}; "
            "upgrade spamfilter"
        )
    return _checked(first, lines)


def _checked(first: bytes, lines: Iterator[bytes]) -> Iterator[Line]:
    digest, decoder = hashlib.sha256(first), msgspec.json.Decoder(Line | End)
    for number, encoded in enumerate(lines, start=2):
        try:
            line = decoder.decode(encoded)
        except (ValueError, RecursionError) as error:
            raise refusal(f"line {number}: {str(error)[:100]}") from None
        if isinstance(line, End):
            if line.sha256 != digest.hexdigest() or next(lines, None):
                raise refusal("its checksum differs")
            return
        digest.update(encoded)
        yield line
    raise refusal("it is cut short")
