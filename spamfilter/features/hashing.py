"""Hash the tokens of many texts at once, with no Python loop over tokens.

A text's hashes never depend on the other texts of its batch, or on the machine. Stored models
depend on every constant here.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Wide = NDArray[np.uint64]
Offsets = NDArray[np.intp]

HASH_BITS = 29

_SPACE, _NEWLINE = b" \n"
FIRST_LEAD_BYTE = 0xC2  # of a multi-byte UTF-8 character
_PADDING = b" " * 8  # lets an eight-byte window start at any byte of the text
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_HALF, _SURPLUS_BITS = np.uint64(32), np.uint64(64 - HASH_BITS)
# Odd and otherwise arbitrary: the fractional digits of the square roots of 2, 3 and 5.
_ODD_A = np.uint64(0x6A09E667F3BCC909)
_ODD_B = np.uint64(0xBB67AE8584CAA73B)
_ODD_C = np.uint64(0x3C6EF372FE94F82B)


class Hashed(NamedTuple):
    """Text `i` owns `values[bounds[i]:bounds[i + 1]]`."""

    values: NDArray[np.uint32]
    bounds: list[int]

    def marked(self, top_bits: np.uint32) -> "Hashed":
        """Set the bits above `HASH_BITS`."""
        return Hashed(self.values | top_bits, self.bounds)


class _Buffer:
    """Texts laid end to end, each after a newline."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        data = b"\n".join((b"", *texts, _PADDING))
        self.octets = np.frombuffer(data, np.uint8)
        self.windows: Wide = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
        self.offsets = list(accumulate((len(text) + 1 for text in texts), initial=1))


def _mix(values: Wide) -> Wide:
    values = values * _ODD_A
    values ^= values >> _HALF
    return values


def _narrow(values: Wide, salt: int) -> NDArray[np.uint32]:
    """Keep `HASH_BITS`, leaving the top bits to the caller."""
    values = values + np.uint64(salt)
    values *= _ODD_B
    values >>= _SURPLUS_BITS
    return values.astype(np.uint32)


def _hash_spans(windows: Wide, starts: Offsets, ends: Offsets) -> Wide:
    """Hash the length and the first, middle and last eight bytes: exact up to 24 bytes."""
    lengths = ends - starts
    hashes = _mix(windows[starts] & _LOW_BYTES.take(lengths, mode="clip"))
    [long] = (lengths > 8).nonzero()
    first, last = starts[long], ends[long] - 8
    rest = _mix(windows[(first + last) >> 1]) * _ODD_C + windows[last]
    hashes[long] += _mix(_mix(rest) + lengths[long].astype(np.uint64))
    return hashes


def tokens_and_pairs(
    texts: Sequence[bytes], token_salt: int, pair_salt: int, line_marks: Sequence[np.uint32]
) -> tuple[Hashed, Hashed]:
    """Hash each space-separated token, and each with the one before it.

    Every line must start with a token. That one is the line's label and salts the others, so that
    a word in the subject differs from the same word in the body. The hashes of each text's
    first lines get `line_marks` as their top bits.
    """
    buffer = _Buffer(texts)
    inside = buffer.octets > _SPACE
    edges = (inside[1:] != inside[:-1]).nonzero()[0] + 1
    starts, ends = edges[0::2], edges[1::2]
    hashes = _hash_spans(buffer.windows, starts, ends)
    bounds = starts.searchsorted(buffer.offsets)

    [labels] = (buffer.octets[starts - 1] == _NEWLINE).nonzero()
    line_salts = _narrow(hashes[labels], 0)
    first_lines = labels.searchsorted(bounds[:-1])
    for line, mark in enumerate(line_marks):
        line_salts[first_lines + line] |= mark
    salts = line_salts.repeat(np.concatenate((labels[1:], [len(starts)])) - labels)

    pairs = hashes.copy()
    pairs[1:] += hashes[:-1] * _ODD_C
    pairs[labels] = hashes[labels]  # no pair spans two lines
    return (
        Hashed(_narrow(hashes, token_salt) ^ salts, bounds.tolist()),
        Hashed(_narrow(pairs, pair_salt) ^ salts, bounds.tolist()),
    )


def four_grams(texts: Sequence[bytes], salt: int) -> Hashed:
    """Hash the four bytes from each position. No text may be shorter than two bytes."""
    buffer = _Buffer(texts)
    grams = buffer.windows & _LOW_BYTES[4]
    # The last three of each text would reach into the next.
    grams[[end - back for end in buffer.offsets[1:] for back in (1, 2, 3)]] = 0
    return Hashed(_narrow(_mix(grams), salt), buffer.offsets)


def script_grams(texts: Sequence[bytes], salt: int) -> Hashed:
    """Hash the six bytes from each non-ASCII character: two Chinese or Thai, three Cyrillic."""
    buffer = _Buffer([text + b"    " for text in texts])  # so that none reaches into the next text
    [starts] = (buffer.octets >= FIRST_LEAD_BYTE).nonzero()
    values = _narrow(_mix(buffer.windows[starts] & _LOW_BYTES[6]), salt)
    return Hashed(values, starts.searchsorted(buffer.offsets).tolist())
