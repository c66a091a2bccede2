"""`evaluate_files`: inputs of any size, here or on an executor's workers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from boxeval import formats
from boxeval.data.boxes import Boxes
from boxeval.errors import IdTypeError, InputError, ShardError, require_count
from boxeval.formats import ReadOptions, Source
from boxeval.formats._io.options import Location
from boxeval.formats._io.registry import FORMATS
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.matches import find_matches
from boxeval.metrics.mean_ap import MeanAveragePrecision, mean_ap_of
from boxeval.metrics.protocols.base import Protocol
from boxeval.pairing.join import differing_types
from boxeval.pairing.pairs import has_inferred_ids
from boxeval.streaming import shards
from boxeval.streaming.regrouping import Batches, OutOfOrderError, in_frame_order
from boxeval.streaming.shards import Shard
from boxeval.streaming.spilling import by_bucket
from boxeval.streaming.state import Keeping, State
from boxeval.support.progress import Report, progress, report_nothing

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
R = TypeVar("R")

CHUNK_ROWS = 1 << 19
_RESULT_ONLY = Keeping(may_repeat=False)


@overload
def evaluate_files(
    annotation_path: Location, prediction_path: Location, *, protocol: None = None, **settings: Any
) -> Evaluation: ...
@overload
def evaluate_files(
    annotation_path: Location,
    prediction_path: Location,
    *,
    protocol: str | Protocol,
    **settings: Any,
) -> MeanAveragePrecision: ...
def evaluate_files(
    annotation_path: Location,
    prediction_path: Location,
    *,
    executor: Executor | None = None,
    protocol: str | Protocol | None = None,
    keep_per_frame: bool = False,
    keep_matches: bool = False,
    chunk_rows: int = CHUNK_ROWS,
    annotation_options: ReadOptions | None = None,
    prediction_options: ReadOptions | None = None,
    **settings: Any,
) -> Evaluation | MeanAveragePrecision:
    """`evaluate`, or with a protocol `mean_average_precision`, without holding the boxes.

    MOT text, CSV, JSON Lines and Parquet are read `chunk_rows` at a time. Rows that are not in
    frame order are regrouped through a temporary file.

    Args:
        executor: Runs the shards. Its workers must see the files under the same paths.
        keep_per_frame, keep_matches: Keeps those tables. The latter reads the inputs whole.
        annotation_options, prediction_options: How to read each side, where they differ.
        **settings: The keywords of the function in question, and those of `read`.
    """
    reading = {
        each.name: settings.pop(each.name) for each in fields(ReadOptions) if each.name in settings
    }
    settings["threads"] = reading.get("threads")
    task = Task.of(protocol, settings)
    options = annotation_options or ReadOptions(), prediction_options or ReadOptions()
    sources = formats.locate_pair(annotation_path, prediction_path, *options, **reading)
    keeping = Keeping(keep_per_frame, keep_matches, may_repeat=False)
    result: Evaluation | MeanAveragePrecision = evaluate_sources(
        sources, task, executor, keeping, require_count("chunk_rows", chunk_rows)
    )
    return result


def evaluate_sources(
    sources: tuple[Source, Source],
    task: Task,
    executor: Executor | None,
    keeping: Keeping = _RESULT_ONLY,
    rows: int = CHUNK_ROWS,
) -> Any:
    """An `Evaluation` or a `MeanAveragePrecision`, as the task says."""
    if executor is not None and not hasattr(executor, "submit"):
        raise InputError(f"executor: got {executor!r}, expected a concurrent.futures.Executor")
    while True:
        try:
            return _evaluate(sources, task, executor, keeping, rows)
        except IdTypeError as error:
            # In text a column holds strings if any id is one, which no single chunk can know.
            text_ids = sources[0].text_ids | {error.column}
            inferred = any(has_inferred_ids(source.format, error.column) for source in sources)
            if not inferred or text_ids == sources[0].text_ids:
                raise
        sources = replace(sources[0], text_ids=text_ids), replace(sources[1], text_ids=text_ids)


def _evaluate(
    sources: tuple[Source, Source],
    task: Task,
    executor: Executor | None,
    keeping: Keeping,
    rows: int,
) -> Any:
    with progress(f"Evaluating {sources[1].path}") as report:
        by_sequence = None if keeping.matches else _streams_by_sequence(sources, task)
        if executor is not None:  # A worker's own working folder may be another.
            sources = sources[0].absolute(), sources[1].absolute()
        if by_sequence is None:
            whole = partial(_in_memory, task=task, keeping=keeping)
            if executor is None or keeping.matches:
                return whole(sources)
            (result,) = _gather(
                executor, whole, [sources], [shards.whole(sources, False).name], report
            )
            return result

        run = partial(run_shard, task=task, keeping=keeping, rows=rows)
        plan = shards.by_sequence_files(sources)
        if executor is None:
            plan = plan if plan and _is_large(sources) else [shards.whole(sources, by_sequence)]
            tallies: Iterator[State] = (
                run(shard, report=partial(_report_part, report, number, len(plan)))
                for number, shard in enumerate(plan)
            )
        else:
            survey = partial(_survey, executor, by_sequence, rows)
            plan = plan or shards.by_frame_ranges(sources, by_sequence, survey)
            tallies = _gather(executor, run, plan, [shard.name for shard in plan], report)
        total = next(tallies)
        for tally in tallies:
            total.merge(tally)
        return total.result()


def _survey(
    executor: Executor, by_sequence: bool, rows: int, parts: list[Source]
) -> list[shards.Spans]:
    find = partial(shards.find_spans, by_sequence=by_sequence, rows=rows)
    names = [str(part.paths()[0]) for part in parts]
    return list(_gather(executor, find, parts, names, report_nothing))


def run_shard(
    shard: Shard, *, task: Task, keeping: Keeping, rows: int, report: Report = report_nothing
) -> State:
    def add_up(regroup: Callable[..., Batches]) -> State:
        tally = State(task, keeping)
        with (
            closing(shard.chunks(0, rows)) as truths,
            closing(shard.chunks(1, rows, report)) as guesses,
        ):
            for batch in regroup(truths, guesses, rows):
                _require_same_id_types(*batch)
                tally.add(*batch)
                del batch
        return tally

    try:
        return add_up(in_frame_order)
    except OutOfOrderError:
        pass  # Leaves the handler first, so that the void batches are freed.
    return add_up(partial(by_bucket, by_sequence=shard.by_sequence))


def _require_same_id_types(annotations: Boxes, predictions: Boxes) -> None:
    """Frame 7 and frame "7" can be joined in memory, but here they may be in different batches."""
    for what in ("sequence", "frame") if len(annotations) and len(predictions) else ():
        a, p = (getattr(side, f"{what}_ids") for side in (annotations, predictions))
        if a and p and (a.texts is None) != (p.texts is None):
            raise differing_types(what, a, p)


def _report_part(report: Report, done: int, parts: int, share: float) -> None:
    report((done + share) / parts)


def _is_large(sources: Sequence[Source]) -> bool:
    return sum(source.size() for source in sources) > 1 << 26


def _streams_by_sequence(sources: Sequence[Source], task: Task) -> bool | None:
    """Whether both sides have sequences; None if frames cannot be told apart chunk by chunk."""
    if not all(FORMATS[source.format].streams for source in sources) or (
        task.protocol and task.protocol.federated
    ):
        return None
    samples = [
        boxes for source in sources if len(boxes := next(formats.read_chunks(source, rows=1)))
    ]
    frames = [boxes.frame_ids for boxes in samples]
    if any(ids is None or ids.names is not None for ids in frames):
        return None
    return all(boxes.sequence_ids is not None for boxes in samples)


def _in_memory(
    sources: tuple[Source, Source], task: Task, keeping: Keeping
) -> Evaluation | MeanAveragePrecision:
    annotations, predictions = formats.read_sources(sources)
    if task.protocol is not None:
        return mean_ap_of(
            task.checked_pairing(annotations, predictions), task.protocol, task.settings
        )
    if keeping.matches:
        return Evaluation.of(
            find_matches(task.checked_pairing(annotations, predictions), task.settings),
            task.settings,
        )
    tally = State(task, keeping)
    tally.add(annotations, predictions)
    return tally.result()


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
            place = f"shard {number + 1} of {len(jobs)} ({names[number]})"
            try:
                finished[number] = future.result()
            except IdTypeError as error:
                raise IdTypeError(error.column, f"{place}: {error}") from error
            except InputError as error:
                raise InputError(f"{place}: {error}") from error
            except Exception as error:
                raise ShardError(f"{place} failed: {error!r}") from error
            report(1 - len(numbers) / len(jobs))
            while given in finished:
                yield finished.pop(given)
                given += 1
    finally:
        for future in numbers:
            future.cancel()
