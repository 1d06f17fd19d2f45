"""The message that docs/model.md scores by hand gets that very score from the product."""

import math
import re
from collections import Counter

import pytest
from support import PROJECT, teach

from spamfilter import Filter
from spamfilter.bayes.counts import UNIT
from spamfilter.features.tokenizer import tokenize

SECTION = (
    (PROJECT / "docs/model.md").read_text().split("### One message, by hand")[1].split("##")[0]
)


def test_the_counts_and_every_step_are_true(location):
    ham, spam, message = (text.encode() for text in re.findall("`([a-z ]+)`", SECTION)[:3])
    with Filter(location, starter=False) as model:
        teach(model, ham=[ham], spam=[spam])
        rows = model._site.classifier().counts.rows(*tokenize([message])) / UNIT
        result = model.classify(message)

    table = re.findall(r"\| (\d+) \| ([\d.]+) \| ([\d.]+) \| ([\d.+-]+) \|", SECTION)
    groups = Counter(map(tuple, rows.tolist()))
    sums = {(h, s): n * math.log((s + 0.4) / (h + 0.4)) for (h, s), n in groups.items()}
    assert set(table) == {
        (str(n), f"{h:.2f}", f"{s:.2f}", f"{sums[h, s]:+.2f}") for (h, s), n in groups.items()
    }

    evidence = sum(sums.values())
    score = 0.022 * evidence * ((len(rows) + 20) / 1000) ** -0.6
    assert result.log_odds == pytest.approx(2.9 * score)
    steps = re.findall(r"= (-?[\d.]+)$", SECTION, re.MULTILINE)
    expected = [evidence, score, 0, result.log_odds, result.probability]
    assert list(map(float, steps)) == pytest.approx(expected, abs=0.005)
    assert f"the verdict is `{result.verdict}`" in SECTION
