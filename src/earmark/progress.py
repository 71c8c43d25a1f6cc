"""Progress on long steps. Log lines read as well in a file or beside other jobs; a bar does not."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

log = logging.getLogger("earmark")

_LINE_EVERY = 15.0  # seconds, where a bar cannot be drawn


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


class Bar:
    """A bar on a terminal, and log lines elsewhere. Forked workers advance it, and its maker draws.

    It shows nothing for work that takes under a second.
    """

    def __init__(self, what: str, total: int) -> None:
        from multiprocessing import get_context

        self._what, self._total, self._maker = what, max(total, 1), os.getpid()
        self._done = get_context("fork").Value("q", 0)
        self._abandoned = get_context("fork").RawValue("b", False)
        self._terminal, self._started, self._shown = sys.stderr.isatty(), time.monotonic(), False
        self._due = 1.0 if self._terminal else _LINE_EVERY

    @contextmanager
    def part(self, size: int) -> Iterator[Callable[[float], None]]:
        """Work that counts for `size` when it ends. Until then, report the share that is done."""
        counted = 0

        def reached(share: float) -> None:
            nonlocal counted
            if self._abandoned.value:
                raise InterruptedError
            step = int(size * min(share, 1)) - counted
            counted += step
            with self._done.get_lock():
                self._done.value += step
            if os.getpid() == self._maker:
                self.draw()

        yield reached
        reached(1)

    def draw(self) -> None:
        """Show how far all workers have come, unless that was just shown."""
        done, elapsed = self._done.value, time.monotonic() - self._started
        if elapsed >= self._due and not self._terminal:
            log.info(f"{self._what} {done / self._total:.0%}")
            self._due = elapsed + _LINE_EVERY
        elif elapsed >= self._due:
            from tqdm import tqdm

            form = "{desc} {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
            width = min(os.get_terminal_size(sys.stderr.fileno()).columns or 80, 100) - 1
            text = tqdm.format_meter(done, self._total, elapsed, width, self._what, bar_format=form)
            self._due, self._shown = elapsed + 0.2, True  # first, as Ctrl-C may come in between
            print(f"\r{text}", end="", file=sys.stderr, flush=True)

    def clear(self) -> None:
        """Make way for other text. The next `draw` brings the bar back."""
        if self._shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._shown = False

    close = clear

    def abandon(self) -> None:
        """Make each worker raise at its next report."""
        self._abandoned.value = True
