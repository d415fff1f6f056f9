"""A progress bar with the time remaining. In a log file there is no bar, so lines carry the time instead."""

import datetime
import time
from typing import Self

import rich.progress

from vdb_tf.cli.console import out


class Bar:
    def __init__(self) -> None:
        columns = rich.progress.BarColumn(), rich.progress.TaskProgressColumn(), "{task.description}"
        self._bar = rich.progress.Progress(
            *columns, console=out, transient=True, refresh_per_second=2, disable=not out.is_terminal
        )
        self._task = self._bar.add_task("", total=None)
        self._first: tuple[float, int] | None = None
        self.remaining = ""

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *exception: object) -> None:
        if out.is_terminal:
            self._bar.stop()

    def update(self, done: int, total: int) -> None:
        """The clock starts at the first update, which leaves out start-up and any work done before a resume."""
        started, done_then = self._first = self._first or (time.monotonic(), done)
        if done > done_then:
            seconds = (time.monotonic() - started) * (total - done) / (done - done_then)
            self.remaining = f"{datetime.timedelta(seconds=round(seconds))} left"
        self._bar.update(self._task, completed=done, total=total, description=self.remaining)
