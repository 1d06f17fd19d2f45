"""A model holds hashes and not mail, so these values are part of every stored model.

An identity must never change. If a family's hashes must, raise `TOKENIZER_VERSION` as well.
"""

import hashlib
import json
from pathlib import Path

import numpy as np
import pytest

from spamfilter.bayes.copies import sketch
from spamfilter.features.tokenizer import (
    TOKENIZER_VERSION,
    Families,
    hash_texts,
    texts_of,
    tokenize,
)
from spamfilter.mail.identity import identify
from spamfilter.mail.message import parse

VECTORS = json.loads((Path(__file__).with_name("vectors.json")).read_bytes())
each_vector = pytest.mark.parametrize("vector", VECTORS["messages"], ids=lambda v: v["name"])


def raw_of(vector):
    return "".join(vector["lines"]).encode() + vector.get("repeated", "").encode() * 500


def summary(hashes):
    """The count, the first hash and a digest of all, so that a failure shows what kind it is."""
    packed = np.unique(hashes).astype("<u4").tobytes()
    first = f"{hashes[0]:08x}" if len(hashes) else "-"
    return f"{len(packed) // 4} {first} {hashlib.sha256(packed).hexdigest()[:16]}"


def families_of(raw):
    families = hash_texts(texts_of([parse(raw)]))._asdict()
    return {name: summary(values[start:end]) for name, (values, (start, end)) in families.items()}


@each_vector
def test_identity(vector):
    assert identify(raw_of(vector)).hex() == vector["identity"]


@each_vector
def test_each_family(vector):
    assert families_of(raw_of(vector)) == vector["families"]


@each_vector
def test_the_stored_features_and_their_sketch(vector):
    [features] = tokenize([raw_of(vector)])
    assert summary(features) == vector["features"]
    assert summary(np.frombuffer(sketch(features), "<u4")) == vector["sketch"]


def test_the_vectors_cover_every_family_of_this_version():
    assert VECTORS["tokenizer_version"] == TOKENIZER_VERSION
    for name in Families._fields:
        assert any(not each["families"][name].startswith("0 ") for each in VECTORS["messages"])
