"""`evaluate_files`: inputs of any size, here or on an executor's workers."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from boxeval.errors import require, require_count
from boxeval.formats._io.options import Location, take_reading
from boxeval.formats._io.pairs import locate_pair
from boxeval.formats._io.reading import read_whole
from boxeval.metrics.choice import metric_for

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from boxeval.metrics.detection import Evaluation
    from boxeval.metrics.mean_ap import MeanAveragePrecision
    from boxeval.metrics.protocols.base import Protocol
    from boxeval.metrics.tracking.result import Tracking


@overload
def evaluate_files(
    annotation_path: Location, prediction_path: Location, *, tracks: Literal[True], **settings: Any
) -> Tracking: ...
@overload
def evaluate_files(
    annotation_path: Location, prediction_path: Location, *, metric: str, **settings: Any
) -> Any: ...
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
    protocol: str | Protocol | None = None,
    tracks: bool = False,
    metric: str | None = None,
    executor: Executor | None = None,
    chunk_rows: int = 1 << 19,
    stream_above: int = 0,
    **settings: Any,
) -> Any:
    """Scores files of any size without holding all their boxes.

    MOT text, CSV, JSON Lines and Parquet are streamed, and other formats are read whole. Rows
    that are not in frame order are regrouped through a temporary file.

    Args:
        annotation_path, prediction_path: A file or folder each.
        protocol: None counts as `evaluate` does. Otherwise it is as for `mean_average_precision`.
        tracks: Scores as `evaluate_tracks` does, holding whole sequences at a time.
        metric: "corloc", "miss_rate" or "calibration" scores as that function does.
        executor: Runs the shards: a `concurrent.futures.Executor` or a Dask client. Its workers
            must see the files under the same paths.
        chunk_rows: About how many rows to read at a time.
        stream_above: Without an executor, inputs of up to this many bytes are read whole.
        **settings: The keywords of `read_pair`, and those of the function that it scores as.
            Of `Evaluator`'s, `keep_matches` reads the inputs whole.

    Returns:
        What that function returns for the same boxes.

    Example:
        >>> evaluate_files("examples/clip/gt", "examples/clip/pred", rule="gated").streamed
        True
    """
    reading = take_reading(settings)
    chosen = metric_for(protocol, tracks=tracks, metric=metric, **settings)
    if hasattr(executor, "get_executor"):  # A Dask client, whose own futures are of another kind.
        executor = executor.get_executor(pure=False)  # type: ignore[union-attr]
    is_executor = executor is None or hasattr(executor, "submit")
    require(is_executor, "executor", executor, "a concurrent.futures.Executor")
    rows = require_count("chunk_rows", chunk_rows)
    limit = require_count("stream_above", stream_above, 0)
    sources = locate_pair((annotation_path, prediction_path), **reading)
    streams = all(source.format.streams for source in sources)
    is_small = not streams or (limit and sum(source.size() for source in sources) <= limit)
    if settings.get("keep_matches") or (executor is None and is_small):
        return chosen(*read_whole(sources))

    from boxeval.streaming.running import stream

    return stream(chosen, sources, executor, rows)
