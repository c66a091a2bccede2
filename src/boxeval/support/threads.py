"""How many threads to use, and work that runs on them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

from boxeval import _core
from boxeval.errors import require_count

Task = TypeVar("Task")
Result = TypeVar("Result")


def thread_count(threads: int | None) -> int:
    """The number as the core takes it: 0 means every CPU that the process may use."""
    return 0 if threads is None else min(require_count("threads", threads), 4096)


# A class is quicker to enter than a generator, which matters for small inputs.
class limited:
    """Holds every call that this thread makes into the core to that many threads."""

    def __init__(self, threads: int | None) -> None:
        self._threads = threads

    def __enter__(self) -> None:
        self._before = _core.limit_threads(self._threads or _core.available_threads())

    def __exit__(self, *error: object) -> None:
        _core.limit_threads(self._before)


def in_order(
    work: Callable[[Task], Result], tasks: Iterable[Task], threads: int | None
) -> Iterator[Result]:
    """Like `map`, on threads. It runs only a few tasks ahead, so it holds little memory."""
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = threads or _core.available_threads()
    tasks = iter(tasks)
    first = list(islice(tasks, 2))
    if workers == 1 or len(first) < 2:
        yield from map(work, chain(first, tasks))
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(workers, initializer=_core.limit_threads, initargs=(workers,))
    try:
        for task in chain(first, tasks):
            pending.append(pool.submit(work, task))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
