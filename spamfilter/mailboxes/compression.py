"""Read a file in chunks, through its compression if its first bytes show one."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from spamfilter.errors import NotMailError

CHUNK_BYTES = 1 << 16
MAX_EXPANSION = 100
"""Far above what mail reaches, and below what even quick gzip makes of one repeated byte."""
MAX_UNCHECKED_BYTES = 64_000_000
"""Up to this size, a file may expand by any factor."""

_COMPRESSED = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")  # gzip, bzip2, xz, zstd


class _Counted(io.RawIOBase):
    """Gives chunks to a decompressor, and counts their bytes, which a pipe cannot tell."""

    def __init__(self, first: bytes, rest: Iterator[bytes]) -> None:
        self.size = len(first)
        self._chunk, self._rest = io.BytesIO(first), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not (count := self._chunk.readinto(buffer)):
            chunk = next(self._rest, b"")
            self.size += len(chunk)
            self._chunk = io.BytesIO(chunk)
            count = self._chunk.readinto(buffer)
        return count


def read_chunks(
    read: Callable[[int], bytes], path: str, on_progress: Callable[[int], object]
) -> Iterator[bytes]:
    """Yield a file's plain bytes, and tell `on_progress` of the stored ones."""
    stored = _reported(read, on_progress)
    first = next(stored, b"")
    if first.startswith(_COMPRESSED):
        yield from _decompressed(_Counted(first, stored), path)
    else:
        yield first
        yield from stored


def _reported(read: Callable[[int], bytes], report: Callable[[int], object]) -> Iterator[bytes]:
    while chunk := read(CHUNK_BYTES):
        report(len(chunk))
        yield chunk
        if len(chunk) < CHUNK_BYTES:
            return  # a buffered read is short only at the end


def _decompressed(stored: _Counted, path: str) -> Iterator[bytes]:
    # Imported here, as it takes as long as classifying a hundred messages.
    from xopen import xopen  # noqa: PLC0415

    size = 0
    try:
        with xopen(io.BufferedReader(stored), "rb", threads=0) as plain:
            for chunk in iter(partial(plain.read, CHUNK_BYTES), b""):
                size += len(chunk)
                if size > max(MAX_UNCHECKED_BYTES, MAX_EXPANSION * stored.size):
                    break
                yield chunk
            else:
                return
    # Each format's library has errors of its own, with no common base.
    except Exception as error:
        raise NotMailError(
            f"cannot decompress {path} ({error}); restore the file or leave it out"
        ) from error
    raise NotMailError(
        f"{path} looks like a decompression bomb (it expands more than {MAX_EXPANSION} times); "
        "leave it out, or decompress it yourself"
    )
