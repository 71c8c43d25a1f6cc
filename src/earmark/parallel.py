"""`map` over several cores, with results in order."""

import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_inherited: list[Callable[[Any], Any]] = []  # in a worker process, its one function


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(work: Callable[[T], R], items: Sequence[T], workers: int) -> list[R]:
    """For work that releases the GIL, in batches large enough to hide the pool's cost."""
    size = max(1, len(items) // (workers * 16))
    batches = [items[start : start + size] for start in range(0, len(items), size)]
    with ThreadPoolExecutor(workers) as pool:
        done = pool.map(lambda batch: [work(item) for item in batch], batches)
        return [result for batch in done for result in batch]


def in_processes(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[R]:
    """For work that holds the GIL. Workers are forked, so `work` may be a closure."""
    if min(workers, len(items)) <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(
        min(workers, len(items)), get_context("fork"), _adopt, (work,)
    ) as pool:
        yield from pool.map(_call, items)


def _adopt(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    _inherited.append(work)


def _call(item: Any) -> Any:
    return _inherited[-1](item)
