"""Progress on long steps, as log lines: they read as well in a file or beside other jobs."""

import logging
import time

log = logging.getLogger("earmark")


class Progress:
    """Call it with the number of things just done. It speaks every few seconds at most."""

    def __init__(self, what: str, total: int, every: float = 5.0) -> None:
        self._what, self._total, self._every = what, total, every
        self._done, self._spoke = 0, time.monotonic()

    def __call__(self, count: int = 1) -> None:
        self.reach(self._done + count)

    def reach(self, done: int, detail: str = "") -> None:
        """Note that this many are done in all."""
        self._done = done
        if time.monotonic() - self._spoke >= self._every:
            self._spoke = time.monotonic()
            log.info(f"{self._what} {self._done:,} of {self._total:,}{detail}")
