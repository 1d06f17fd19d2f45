"""A progress bar on standard error, which leaves nothing behind."""

import time

from rich.console import Console
from rich.progress import Progress

_REDRAW_SECONDS = 0.1


class Bar:
    """Shows the share of the input that has been read, in bytes or in messages."""

    def __init__(self, activity: str, total: int) -> None:
        # No thread redraws it, as forking workers beside a thread is unsafe.
        self._progress = Progress(
            console=Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task(activity, total=total)
        self._total = total
        self._done = 0
        self._next_redraw = 0.0

    def start(self) -> None:
        """Show the bar."""
        self._progress.start()

    def stop(self) -> None:
        """Remove the bar."""
        self._progress.stop()

    def advance(self, amount: int) -> None:
        """Count this much as read."""
        self._done += amount
        if self._done == self._total:
            self._progress.update(self._task, description="Finishing")
        elif time.monotonic() < self._next_redraw:
            return
        self._progress.update(self._task, completed=self._done, refresh=True)
        self._next_redraw = time.monotonic() + _REDRAW_SECONDS
