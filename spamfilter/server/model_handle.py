"""Open the site's model for one process. A broken model fails requests, but not the process."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from mmap import mmap

from spamfilter.api import Filter
from spamfilter.errors import ModelError


class SharedFlag:
    """A boolean in shared memory, which a process and all its forks can see and set."""

    def __init__(self) -> None:
        self._byte = mmap(-1, 1)

    def __bool__(self) -> bool:
        return bool(self._byte[0])

    def set(self) -> None:
        """Set the flag. It is never cleared."""
        self._byte[0] = 1


class ModelHandle:
    """Opens the model at its first use, which is after the fork, and again after it has failed."""

    def __init__(self, open_filter: Callable[[], Filter], has_existed: SharedFlag) -> None:
        self._open_filter = open_filter
        self.has_existed = has_existed
        """Whether any process has seen the model on disk since the daemon started."""
        self._site: Filter | None = None

    @contextmanager
    def use(self, layer: str | None, lists_of: Sequence[str] = ()) -> Iterator[Filter]:
        """Lend the filter of a user's layer, or the site's."""
        site = self._site = self._site or self._open_filter()
        try:
            yield site.for_user(layer or "", lists_of=lists_of)
        except ModelError:
            self.close()  # so that a mended model is picked up
            raise

    def is_missing(self) -> bool:
        """Tell whether the model has been deleted, so that only the starter classifies."""
        with self.use(None) as site:
            return bool(self.has_existed) and not site.status().size_bytes

    def has_layer(self, layer: str) -> bool:
        """Tell whether this user has taught anything."""
        with self.use(layer) as model:
            return any(model.status().messages.values())

    def has_layer_or_list(self, name: str) -> bool:
        """Tell whether this user's verdicts can differ from the site's."""
        with self.use(None) as site:
            return site.has_user(name)

    def close(self) -> None:
        """Release the model's files."""
        site, self._site = self._site, None
        if site:
            site.close()
