"""Streams two sources through any metric, shard by shard."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from typing import Any, TypeVar

from boxeval.data.boxes import Boxes
from boxeval.errors import IdTypeError, InputError, Misaligned, Reread, ShardError
from boxeval.formats._io.reading import first_chunk, read_whole
from boxeval.formats._io.source import Source
from boxeval.metrics.base import Metric, R
from boxeval.pairing.join import differing_types
from boxeval.streaming import shards
from boxeval.streaming.regrouping import Batches, OutOfOrderError, in_frame_order
from boxeval.streaming.shards import Shard
from boxeval.streaming.spilling import by_bucket
from boxeval.streaming.state import Snapshot, State
from boxeval.support.progress import Report, progress, report_nothing, share_of

T = TypeVar("T")

# Below this many bytes, one process does not gain by taking sequence files apart.
_LARGE = 1 << 26
# Files are taken together up to this size. A side then mostly fits one chunk, which saves a copy.
_LOCAL_SHARD = 1 << 25
_LARGEST_REREAD = 1 << 28


def stream(metric: Metric[R], sources: Sequence[Source], executor: Executor | None, rows: int) -> R:
    if executor is not None:  # A worker's own working folder may be another.
        sources = [source.absolute() for source in sources]
    while True:
        try:
            with progress(f"Evaluating {sources[1].path}") as report:
                state = State(metric)
                for snapshot in _run_shards(metric, sources, executor, rows, report):
                    state.merge(snapshot)
                return state.result()
        except Reread as error:
            if all(getattr(metric.settings, name) is not None for name in error.settings):
                raise
            metric = metric.applying(error.settings)
            continue
        except Misaligned:
            if sum(source.size() for source in sources) > _LARGEST_REREAD:
                raise
            return metric(*read_whole(sources))  # With every box at hand, it can tell more.
        except IdTypeError as error:
            # In text, a column holds strings if any id is one, which no single chunk can know.
            text_ids = sources[0].text_ids | {error.column}
            is_inferred = any(
                source.metadata().has_inferred_ids(error.column) for source in sources
            )
            if not is_inferred or text_ids == sources[0].text_ids:
                raise
        sources = [source._replace(text_ids=text_ids) for source in sources]


def _run_shards(
    metric: Metric[Any],
    sources: Sequence[Source],
    executor: Executor | None,
    rows: int,
    report: Report,
) -> Iterator[Snapshot]:
    firsts = list(map(first_chunk, sources)) if all(s.format.streams for s in sources) else []
    columns, run = _unit_columns(metric, firsts), partial(run_shard, metric=metric, rows=rows)
    plan: list[Shard] | None = [shards.whole(sources, ())]
    if columns:
        least = _LOCAL_SHARD if executor is None else 0
        plan = shards.by_sequence_files(sources, firsts, columns, least)
    if executor is None:
        if plan is None or sum(source.size() for source in sources) <= _LARGE:
            plan = [shards.whole(sources, columns)]
        return (run(shard, report=share_of(report, k, len(plan))) for k, shard in enumerate(plan))

    def find_spans(parts: list[Source]) -> list[shards.Spans]:
        find = partial(shards.find_spans, columns=columns, rows=rows)
        return list(
            _gather(executor, find, parts, [str(part.file(0)) for part in parts], report_nothing)
        )

    plan = plan or shards.by_frame_ranges(sources, columns, find_spans)
    return _gather(executor, run, plan, [shard.name for shard in plan], report)


def _unit_columns(metric: Metric[Any], firsts: list[Boxes]) -> tuple[str, ...]:
    """The id columns that tell units apart. Empty if that cannot be done chunk by chunk."""
    samples = list(filter(len, firsts))
    if not firsts or any(
        (ids := b._ids("frame")) is None or ids.names or b._metadata.image_labels for b in samples
    ):
        return ()
    wanted = ("sequence", "frame") if metric.batch_unit == "frame" else ("sequence",)
    return tuple(name for name in wanted if all(name in boxes._columns for boxes in samples))


def run_shard(
    shard: Shard, *, metric: Metric[Any], rows: int, report: Report = report_nothing
) -> Snapshot:
    def add_up(regroup: Callable[..., Batches]) -> Snapshot:
        state = State(metric)
        with closing(shard.chunks(0, rows)) as a, closing(shard.chunks(1, rows, report)) as p:
            for batch in regroup(a, p, rows, shard.columns):
                # Frame 7 and frame "7" can be joined in memory, but here they may never meet.
                for column in shard.columns if all(map(len, batch)) else ():
                    ours, theirs = (side._ids(column) for side in batch)
                    if ours and theirs and ours.is_text != theirs.is_text:
                        raise differing_types(column, ours, theirs)
                state.add(*batch)
                del batch
        return state.snapshot()

    if not shard.columns:
        state = State(metric)
        state.add(*read_whole([*shard.parts[0], *shard.parts[1]]))
        return state.snapshot()
    try:
        return add_up(in_frame_order)
    except OutOfOrderError:
        pass  # Leaving the handler first frees the batches so far.
    return add_up(by_bucket)


def _gather(
    executor: Executor,
    work: Callable[[T], R],
    jobs: Sequence[T],
    names: Sequence[str],
    report: Report,
) -> Iterator[R]:
    """The results in order. The first failure, or Ctrl-C, cancels what has not started."""
    from concurrent.futures import as_completed

    numbers = {}
    try:
        for number, job in enumerate(jobs):
            numbers[executor.submit(work, job)] = number
        finished: dict[int, R] = {}
        given = 0
        for future in as_completed(numbers):
            number = numbers.pop(future)
            location = f"shard {number + 1} of {len(jobs)} ({names[number]})"
            try:
                finished[number] = future.result()
            except Reread:
                raise
            except IdTypeError as error:
                raise IdTypeError(error.column, f"{location}: {error}") from error
            except InputError as error:
                raise InputError(f"{location}: {error}") from error
            except Exception as error:
                raise ShardError(f"{location} failed: {error!r}") from error
            report(1 - len(numbers) / len(jobs))
            while given in finished:
                yield finished.pop(given)
                given += 1
    finally:
        for future in numbers:
            future.cancel()
