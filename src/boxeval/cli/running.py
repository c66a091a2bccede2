"""Where and how `evaluate` and `map` run: in memory, streamed, or on a Dask cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any

from boxeval.cli.parameters import Option
from boxeval.errors import InputError
from boxeval.formats import Source
from boxeval.formats._io.registry import FORMATS

Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run the shards on this Dask scheduler's workers.")
]

# Below this, reading the boxes whole is quickest and needs about a gigabyte at most.
LARGEST_IN_MEMORY = 1 << 28


def runs_in_memory(sources: tuple[Source, Source], scheduler: str | None) -> bool:
    if not all(FORMATS[source.format].streams for source in sources):
        return scheduler is None
    return scheduler is None and sum(source.size() for source in sources) <= LARGEST_IN_MEMORY


@contextmanager
def executor_at(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install boxeval with its `dask` extra") from None
    try:
        client = Client(scheduler)
    except ValueError as error:
        raise InputError(f"--scheduler: got {scheduler!r}: {error}") from None
    with client:
        yield client.get_executor(pure=False)
