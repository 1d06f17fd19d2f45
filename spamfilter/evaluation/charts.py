"""Draw the report's charts. No text from mail reaches them."""

from collections.abc import Callable, Iterator
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn.metrics import roc_curve

from spamfilter.evaluation.findings import Findings, Performance
from spamfilter.evaluation.metrics import calibration_bins

# From Okabe and Ito's palette, which colour-blind readers can tell apart.
_BLUE, _RED, _GREEN, _GREY = "#0072b2", "#d55e00", "#009e73", "#7a828c"
_STYLE = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 10.5,
    "grid.color": "#e6e9ed",
    "legend.fontsize": 9.5,
    "legend.frameon": False,
    "svg.hashsalt": "spamfilter",
}
_HISTOGRAM_BINS = 48


class Chart(NamedTuple):
    """A picture, and how to read it."""

    title: str
    caption: str
    svg: bytes


def draw(findings: Findings) -> list[Chart]:
    """Draw all charts."""
    learning = (
        "(1-ROCA)% when each fold learns only part of the other mail."
        if findings.corpus.folds
        else "(1-ROCA)% over all messages so far, starting from an empty model."
    )
    charts: list[tuple[str, Callable[[Axes, Findings], None], str]] = [
        (
            "ROC curve",
            _roc,
            "The errors at every spam cutoff; the dot is yours. Lower left is better.",
        ),
        ("Score histogram", _histogram, "Mail in the shaded band is unsure."),
        (
            "Calibration",
            _calibration,
            "On the diagonal, a probability means what it says. Bars are 95% credible intervals.",
        ),
        ("Learning curve", _learning, f"{learning} Lower is better."),
    ]
    return [Chart(title, caption, _svg(plot, findings)) for title, plot, caption in charts]


def _svg(plot: Callable[[Axes, Findings], None], findings: Findings) -> bytes:
    with style.context(["default", _STYLE]):
        figure, svg = Figure((4.8, 3.7), layout="constrained"), BytesIO()
        plot(figure.add_subplot(), findings)
        figure.legend(loc="outside upper center", ncols=3, columnspacing=1.2, handlelength=1.5)
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Type")))
    return svg.getvalue()


def _series(findings: Findings) -> Iterator[tuple[str, str, Performance]]:
    colours = (*(_BLUE, _GREEN)[: len(findings.outcomes)], _GREY)
    for (name, outcome), colour in zip(findings.named.items(), colours, strict=True):
        yield name, colour, outcome


def _roc(axes: Axes, findings: Findings) -> None:
    for name, colour, outcome in _series(findings):
        lost, caught, _ = roc_curve(findings.is_spam, outcome.log_odds)
        axes.plot(100 * lost, 100 * (1 - caught), color=colour, label=name, clip_on=False)
        metrics = outcome.metrics
        at_cutoff = (100 * metrics.ham_called_spam.rate, 100 * metrics.spam_not_called_spam.rate)
        axes.plot(*at_cutoff, "o", color=colour, clip_on=False)
    # All that matters happens close to zero.
    linear = 10 ** np.floor(np.log10(200 / len(findings.is_spam)) + 0.5)
    axes.set_xscale("symlog", linthresh=linear, linscale=0.5)
    axes.set_yscale("symlog", linthresh=linear, linscale=0.5)
    axes.set(xlabel="Ham called spam", ylabel="Spam not called spam", xlim=(0, 100), ylim=(0, 100))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:g}%")


def _histogram(axes: Axes, findings: Findings) -> None:
    scores, cutoffs = findings.outcomes[0].log_odds, findings.candidates[0].cutoffs
    edges = np.histogram_bin_edges(np.append(scores, (-5, 5)), _HISTOGRAM_BINS).tolist()
    for name, colour, held in (("Ham", _BLUE, ~findings.is_spam), ("Spam", _RED, findings.is_spam)):
        axes.hist(scores[held], edges, color=colour, alpha=0.65, label=name, log=True)
    low, high = np.clip(logit([cutoffs.ham, cutoffs.spam]), edges[0], edges[-1])
    axes.axvspan(low, high, color=_GREY, alpha=0.2, linewidth=0, label="Unsure", zorder=0)
    axes.set(xlabel="Log-odds of spam", ylabel="Messages", ylim=(0.7, max(axes.get_ylim()[1], 11)))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.tick_params(which="minor", labelleft=False)


def _calibration(axes: Axes, findings: Findings) -> None:
    axes.plot((0, 1), (0, 1), ":", color=_GREY)
    for name, colour, outcome in list(_series(findings))[:-1]:
        bins = calibration_bins(findings.is_spam, outcome.log_odds)
        stated = [probability for probability, _ in bins]
        lows, highs = zip(*(spam.interval for _, spam in bins), strict=True)
        axes.vlines(stated, lows, highs, color=colour, alpha=0.4, linewidth=2)
        axes.plot(stated, [spam.rate for _, spam in bins], "o", color=colour, label=name)
    axes.set(xlabel="Stated probability of spam", ylabel="Share that was spam")


def _learning(axes: Axes, findings: Findings) -> None:
    for name, colour, outcome in _series(findings):
        learned, losses = zip(*outcome.curve, strict=True)
        marker = "o" if findings.corpus.folds else ""
        axes.plot(learned, losses, color=colour, label=name, marker=marker, clip_on=False)
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.5)
    axes.set(xlabel="Messages learned", ylabel="(1-ROCA)%", xlim=(0, None), ylim=(0, 100))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:g}")
