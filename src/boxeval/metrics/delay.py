"""`delay`: the boxes that a live system would be showing at each frame."""

from __future__ import annotations

from typing import Any

from boxeval.data.boxes import Boxes
from boxeval.data.offsets import with_offsets
from boxeval.errors import Misaligned, require_known
from boxeval.metrics.base import OPTIONS, Metric
from boxeval.metrics.latency import Latency, delayed_rows
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.support.threads import limited


def delay(
    predictions: BoxesLike,
    *,
    like: BoxesLike,
    latency: Latency,
    fps: float | None = None,
    workers: int | None = 1,
    **settings: Any,
) -> Boxes:
    """Gives each frame the latest output that a live detector would have finished by then.

    Any metric then scores accuracy and speed together (Li, Wang and Ramanan, "Towards Streaming
    Perception"). A free worker takes the newest frame that is not taken, or waits for the next.

    Args:
        predictions: The detector's output on every frame, as for `evaluate`.
        like: The annotations, which say what frames there are.
        latency: The seconds that a frame takes: one number, one for each frame, or a dict that
            gives either for each sequence.
        fps: Frames per second. The default is the rate that the annotations state.
        workers: How many frames can be worked on at once. None is any number.
        **settings: `frame_offset`, `check`, `threads`, `backend`, `box_format` and
            `drop_invalid`, as for `evaluate`.

    Returns:
        The predictions, each in every frame in which it is shown.

    Example:
        >>> boxes = Boxes([[0, 0, 9, 9]] * 6, frame=range(6), track=range(6))
        >>> shown = delay(boxes, like=boxes, latency=0.15, fps=10)
        >>> shown.frame.tolist(), shown.track.tolist()
        ([2, 3, 4, 5], [0, 1, 1, 3])
    """
    require_known(settings, {"frame_offset", "backend", *OPTIONS})
    metric: Metric[Boxes] = Metric(class_agnostic=True, benchmark="none", **settings)
    with limited(metric.threads):
        annotations, given = as_boxes(like, predictions, metric.lists)
        pairing, statistics = metric.examine(annotations, given)
        # A shift can no longer be seen afterwards. Every other check is left to the metric.
        for problem in metric.find_problems(statistics if metric.check else statistics.unchecked()):
            if isinstance(problem, Misaligned):
                raise problem
        keys = {name: pairing.predictions._ids(name) for name in ("sequence", "frame")}
        joined = with_offsets(given, metric.settings.frame_offset, None)._with(**keys)
        return delayed_rows(pairing, joined, latency, fps, workers, metric.settings.backend)
