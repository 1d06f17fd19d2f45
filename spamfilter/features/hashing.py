"""Hash the tokens of many texts at once, with no Python loop over tokens.

Related families share their NumPy calls, which are most of a small batch's cost. A text's hashes
never depend on the other texts of its batch, or on the machine. Stored models depend on
every constant here.
"""

import zlib
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Wide = NDArray[np.uint64]
Offsets = NDArray[np.intp]

HASH_BITS = 29

_SPACE, _NEWLINE = b" \n"
FIRST_LEAD_BYTE = 0xC2  # of a multi-byte UTF-8 character
_PADDING = b" " * 8  # lets an eight-byte window start at any byte of the text
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
_NO_HASHES = np.empty(0, np.uint32)
# Arrays, as NumPy converts a scalar anew in each call.
_HALF, _SURPLUS_BITS = np.array(32, np.uint64), np.array(64 - HASH_BITS, np.uint64)
_HASH_MASK = np.array((1 << HASH_BITS) - 1, np.uint32)
# Odd and otherwise arbitrary: the fractional digits of the square roots of 2, 3 and 5.
_ODD_A = np.array(0x6A09E667F3BCC909, np.uint64)
_ODD_B = np.array(0xBB67AE8584CAA73B, np.uint64)
_ODD_C = np.array(0x3C6EF372FE94F82B, np.uint64)


class Hashed(NamedTuple):
    """Text `i` owns `values[bounds[i]:bounds[i + 1]]`."""

    values: NDArray[np.uint32]
    bounds: list[int]


class LineFamily(NamedTuple):
    """How to hash a kind of text that is made of labelled lines."""

    salts: Wide
    """Two numbers in a column: the salt of single tokens, and the salt of pairs."""
    marks: tuple[int, ...]
    """The top bits that the hashes of a text's first line get, then its second, and so on."""


class GramFamily(NamedTuple):
    """How to hash a kind of text by groups of bytes."""

    salt: int
    mark: int = 0
    """The top bits that each hash gets."""


class _Buffer:
    """Texts laid end to end, each after a newline."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.data = b"\n".join((b"", *texts, _PADDING))
        self.octets = np.frombuffer(self.data, np.uint8)
        self.offsets = list(accumulate([len(text) + 1 for text in texts], initial=1))

    def windows(self, size: int) -> NDArray[Any]:
        """Return, for each offset, the `size` bytes from there as one little-endian integer."""
        return np.ndarray(len(self.data) - size + 1, f"<u{size}", self.data, strides=(1,))


def _mix(values: Wide) -> Wide:
    """Scramble the bits of each value in place, and return the array."""
    values *= _ODD_A
    values ^= values >> _HALF
    return values


def _narrow(values: Wide) -> NDArray[np.uint32]:
    """Reduce each value to `HASH_BITS`, overwriting the input. The top bits are left for a mark."""
    values *= _ODD_B
    values >>= _SURPLUS_BITS
    return values.astype(np.uint32)


def _hash_spans(windows: Wide, starts: Offsets, ends: Offsets) -> Wide:
    """Hash the length and the first, middle and last eight bytes: exact up to 24 bytes."""
    lengths = ends - starts
    hashes = windows[starts]
    hashes &= _LOW_BYTES.take(lengths, mode="clip")
    _mix(hashes)
    [long] = (lengths > 8).nonzero()
    first, last = starts[long], ends[long] - 8
    rest = _mix(windows[(first + last) >> 1]) * _ODD_C + windows[last]
    hashes[long] += _mix(_mix(rest) + lengths[long].view(np.uint64))
    return hashes


def tokens_and_pairs(batches: Sequence[tuple[LineFamily, Sequence[bytes]]]) -> list[Hashed]:
    """For each batch, hash each space-separated token, and each with the one before it.

    Every line must start with a token. That one is the line's label and salts the others, so that
    a word in the subject differs from the same word in the body.
    """
    buffer = _Buffer([*chain.from_iterable(texts for _, texts in batches)])
    inside = buffer.octets > _SPACE
    [edges] = (inside[1:] != inside[:-1]).nonzero()
    starts, ends = np.add(edges.reshape(-1, 2).T, 1, order="C")
    hashes = _hash_spans(buffer.windows(8), starts, ends)
    [labels] = (buffer.octets[edges[::2]] == _NEWLINE).nonzero()
    label_hashes = hashes[labels]

    both = np.empty((2, len(hashes)), np.uint64)
    both[0] = hashes
    pairs = both[1]
    np.multiply(hashes[:-1], _ODD_C, out=pairs[1:])
    pairs += hashes
    pairs[labels] = label_hashes  # no pair spans two lines

    line_salts = _narrow(label_hashes)
    first_tokens = starts.searchsorted(buffer.offsets)
    bounds, first_lines = first_tokens.tolist(), labels.searchsorted(first_tokens).tolist()
    marks, spans, start = [0] * len(labels), [], 0
    for family, texts in batches:
        end = start + len(texts)
        both[:, bounds[start] : bounds[end]] += family.salts
        for line in first_lines[start:end]:
            marks[line : line + len(family.marks)] = family.marks
        spans.append(bounds[start : end + 1])
        start = end
    line_salts |= np.array(marks, np.uint32)
    values = _narrow(both)
    values ^= line_salts.repeat(np.concatenate((labels[1:], first_tokens[-1:])) - labels)
    singles, doubles = values
    return [Hashed(row, span) for span in spans for row in (singles, doubles)]


def four_grams(batches: Sequence[tuple[GramFamily, Sequence[bytes]]]) -> list[Hashed]:
    """Hash the four bytes from each position. No text may be shorter than two bytes."""
    buffer = _Buffer([*chain.from_iterable(texts for _, texts in batches)])
    grams, offsets = buffer.windows(4).astype(np.uint64), buffer.offsets
    # The last three of each text would reach into the next.
    grams[[end - back for end in offsets[1:] for back in (1, 2, 3)]] = 0
    _mix(grams)
    spans, start = [], 0
    for family, texts in batches:
        spans.append(span := offsets[start : start + len(texts) + 1])
        grams[span[0] : span[-1]] += family.salt
        start += len(texts)
    values = _narrow(grams)
    for (family, _), span in zip(batches, spans, strict=True):
        if family.mark:
            values[span[0] : span[-1]] |= family.mark
    return [Hashed(values, span) for span in spans]


def script_grams(family: GramFamily, texts: Sequence[bytes]) -> Hashed:
    """Hash the six bytes from each non-ASCII character: two Chinese or Thai, three Cyrillic."""
    if all(map(bytes.isascii, texts)):
        return Hashed(_NO_HASHES, [0] * (len(texts) + 1))
    buffer = _Buffer([text + b"    " for text in texts])  # so that none reaches into the next text
    [starts] = (buffer.octets >= FIRST_LEAD_BYTE).nonzero()
    values = _narrow(_mix(buffer.windows(8)[starts] & _LOW_BYTES[6]) + family.salt)
    values |= family.mark
    return Hashed(values, starts.searchsorted(buffer.offsets).tolist())


def names(mark: int, shared: int, lists: Sequence[Sequence[str]]) -> Hashed:
    """Hash each name whole. A list with any names starts with the numbers below `shared`."""
    values: list[int] = []
    bounds = [0]
    for listed in lists:
        if listed:
            values += range(shared)
            values += map(zlib.crc32, map(str.encode, listed))
        bounds.append(len(values))
    return Hashed(np.array(values, np.uint32) & _HASH_MASK | np.uint32(mark), bounds)
