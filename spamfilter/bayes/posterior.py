"""Conjugate updates, for credible intervals and for comparing two settings."""

import math
from typing import NamedTuple

from scipy import special

CREDIBLE_TAILS = (0.025, 0.975)
"""The ends of a 95% interval."""


class Beta(NamedTuple):
    """A belief about a rate. The default is uniform."""

    alpha: float = 1.0
    beta: float = 1.0

    def updated(self, successes: float, trials: float) -> "Beta":
        """Return the posterior after binomial observations."""
        return Beta(self.alpha + successes, self.beta + trials - successes)

    @property
    def mean(self) -> float:
        """The expected rate."""
        return self.alpha / (self.alpha + self.beta)

    @property
    def mode(self) -> float:
        """The likeliest rate, where both parameters are above 1."""
        return (self.alpha - 1) / (self.alpha + self.beta - 2)

    def below(self, rate: float) -> float:
        """Return the probability that the true rate is lower."""
        return float(special.betainc(self.alpha, self.beta, rate))

    def interval(self) -> tuple[float, float]:
        """Return the 95% credible interval."""
        low, high = special.betaincinv(self.alpha, self.beta, CREDIBLE_TAILS)
        return float(low), float(high)


class Normal(NamedTuple):
    """A belief about a mean."""

    mean: float
    variance: float

    def updated(self, count: int, mean: float, variance: float) -> "Normal":
        """Return the posterior after `count` values of this mean and of this known variance."""
        gain = count * self.variance / (count * self.variance + variance)
        return Normal(self.mean + gain * (mean - self.mean), gain * variance / count)

    def interval(self) -> tuple[float, float]:
        """Return the 95% credible interval."""
        low, high = self.mean + math.sqrt(self.variance) * special.ndtri(CREDIBLE_TAILS)
        return float(low), float(high)
