"""`map` over several cores, with results in order."""

import os
import signal
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import Any, Protocol, TypeVar

T = TypeVar("T")
R = TypeVar("R")
_AHEAD = 64  # items for each worker process, so that one slow item holds up no other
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


def streamed(work: Callable[[T], R], items: Iterable[T], workers: int) -> Iterator[R]:
    """For work that releases the GIL, on items so large that only a few may be held at once."""
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


class Watcher(Protocol):
    """What shows the progress of long work, and can tell the workers to give it up."""

    def draw(self) -> None: ...

    def abandon(self) -> None: ...


def in_processes(
    work: Callable[[T], R], items: Sequence[T], workers: int, watcher: Watcher | None = None
) -> Iterator[R]:
    """For work that holds the GIL. Workers are forked, so `work` may be a closure."""
    if min(workers, len(items)) <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(min(workers, len(items)), get_context("fork"), _adopt, (work,))
    waiting, pending = iter(items), deque[Future[R]]()
    try:
        # Few results wait for a slow reader, so memory does not grow with the number of items.
        while True:
            room = _AHEAD * workers - len(pending)
            pending.extend(pool.submit(_call, item) for item in islice(waiting, room))
            if not pending:
                return
            while watcher and not wait([pending[0]], timeout=0.1).done:
                watcher.draw()
            yield pending.popleft().result()
    except BaseException:
        if watcher:
            watcher.abandon()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _adopt(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent answers Ctrl-C for all.
    _inherited.append(work)


def _call(item: Any) -> Any:
    return _inherited[-1](item)
