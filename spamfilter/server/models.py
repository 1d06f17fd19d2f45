"""One process's hold on the site's model. A broken model fails its messages, not the process."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spamfilter.api import Filter
from spamfilter.errors import ModelError


class Models:
    """Opens the model at its first use, which is after the fork, and again after it has failed."""

    def __init__(self, open_filter: Callable[[], Filter]) -> None:
        self._open_filter = open_filter
        self._site: Filter | None = None

    @contextmanager
    def use(self, layer: str | None) -> Iterator[Filter]:
        """Lend the filter of a user's layer, or the site's."""
        site = self._site = self._site or self._open_filter()
        try:
            yield site.for_user(layer or "")
        except ModelError:
            self.close()  # so that a mended model is picked up
            raise

    def close(self) -> None:
        """Release the model's files."""
        site, self._site = self._site, None
        if site:
            site.close()
