"""Decompress an SVG or HTML file that is stored with gzip, as `.svgz` is."""

import zlib
from collections.abc import Iterator

from spamfilter.mail.documents.formats import File, embedded

MAX_BYTES = 1_000_000
"""The rest is not decompressed."""


def unpack(content: bytes, _charset: str) -> Iterator[File]:
    """Yield the start of the file."""
    decompressor = zlib.decompressobj(wbits=zlib.MAX_WBITS + 16)  # 16 asks for gzip's header
    yield from embedded(decompressor.decompress(content, MAX_BYTES), "image/svg+xml")
