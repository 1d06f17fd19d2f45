"""A progress bar on standard error, which leaves nothing behind."""

import time

from rich.console import Console
from rich.progress import Progress

_REDRAW_SECONDS = 0.1


class Bar:
    """Shows the share of the input's bytes that has been read."""

    def __init__(self, activity: str, total_bytes: int) -> None:
        # No thread redraws it, as forking workers beside a thread is unsafe.
        self._progress = Progress(
            console=Console(stderr=True, soft_wrap=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._progress.add_task(activity, total=total_bytes)
        self._total_bytes = total_bytes
        self._done_bytes = 0
        self._next_redraw = 0.0

    def start(self) -> None:
        """Show the bar."""
        self._progress.start()

    def stop(self) -> None:
        """Remove the bar."""
        self._progress.stop()

    def advance(self, size: int) -> None:
        """Count bytes as read."""
        self._done_bytes += size
        if self._done_bytes == self._total_bytes:
            self._progress.update(self._task, description="Finishing")
        elif time.monotonic() < self._next_redraw:
            return
        self._progress.update(self._task, completed=self._done_bytes, refresh=True)
        self._next_redraw = time.monotonic() + _REDRAW_SECONDS
