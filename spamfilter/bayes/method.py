"""The choice between the default model and the textbook ones."""

from dataclasses import dataclass

from spamfilter.errors import SettingsError

WEIGHTED, MULTINOMIAL, BERNOULLI = METHODS = ("weighted", "multinomial", "bernoulli")
MIN_SMOOTHING, MAX_SMOOTHING = 1e-6, 1e6


@dataclass(frozen=True, slots=True)
class Method:
    """How the learned messages are counted and scored. It changes nothing that is stored."""

    name: str = WEIGHTED
    smoothing: float = 1.0
    """A textbook model adds this to each count."""
    prior: float | None = None
    """A textbook model's probability of spam. None is spam's share of the learned messages."""

    def __post_init__(self) -> None:
        if self.name not in METHODS:
            raise SettingsError(f"{self.name!r} is not a method; use {' or '.join(METHODS)}")
        if not MIN_SMOOTHING <= self.smoothing <= MAX_SMOOTHING:
            raise SettingsError(
                f"the smoothing is {self.smoothing}; "
                f"choose one from {MIN_SMOOTHING:g} to {MAX_SMOOTHING:g}"
            )
        if self.prior is not None and not 0 < self.prior < 1:
            raise SettingsError(f"the prior is {self.prior}; set it above 0 and below 1")
        if self.name == WEIGHTED and (self.smoothing != 1 or self.prior is not None):
            raise SettingsError(
                "the weighted method takes no smoothing or prior; "
                f"leave them unset, or set the method to {MULTINOMIAL} or {BERNOULLI}"
            )
