"""The evaluators: any metric, batch by batch."""

from __future__ import annotations

import threading
import weakref
from typing import Any, Generic, Self

from boxeval.errors import InputError
from boxeval.metrics.base import Metric, R
from boxeval.metrics.corloc import CorLoc, CorrectLocalization
from boxeval.metrics.detection import Counts, Evaluation
from boxeval.metrics.mean_ap import MeanAp, MeanAveragePrecision
from boxeval.metrics.miss_rate import MissesByFppi, MissRate
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.tracking.metric import Tracks
from boxeval.metrics.tracking.result import Tracking
from boxeval.pairing.inputs import Batch, BoxesLike, IdLists, as_boxes, fit_a_batch
from boxeval.streaming.holding import Holding
from boxeval.streaming.state import Snapshot, State
from boxeval.support.platform import around_fork

# Lists wait until they hold this many boxes and frames, which spreads the fixed cost of a call.
_WAITING_SIZE = 1 << 17
_NO_IDS = None, None

_alive: weakref.WeakSet[BaseEvaluator[Any]] = weakref.WeakSet()
_held_for_fork: list[threading.RLock] = []
_alive_lock = threading.RLock()


class BaseEvaluator(Generic[R]):
    """Feeds batches to any metric. It pickles, and is safe to use from several threads."""

    def __init__(self, metric: Metric[R]) -> None:
        if metric.settings.latency is not None:
            raise InputError(
                "latency: needs whole sequences, which a batch may not be; give `update` what "
                "`delay` returns for each sequence"
            )
        self._metric = metric
        self._lock = threading.RLock()
        self.reset()
        with _alive_lock:
            _alive.add(self)

    def update(self, annotations: BoxesLike, predictions: BoxesLike) -> None:
        """Adds whole frames. If this raises, nothing was added.

        Args:
            annotations, predictions: `Boxes`, or lists as `Boxes.from_frames` takes them. A frame
                whose id has come before counts once, and must have the same boxes.

        Example:
            >>> Evaluator().update([{"boxes": [[0, 0, 9, 9]], "image_id": 7}], [{"boxes": []}])
        """
        with self._lock:
            if not fit_a_batch(annotations, predictions):
                boxes = as_boxes(annotations, predictions, self._metric.lists)
                self._flush()
                self._state.add(*boxes)
                return
            batch = self._batch
            a_ids, p_ids = batch.add(annotations, predictions)
            try:
                # Whatever could fail is evaluated now, so that the batch at fault gets the error.
                is_due = batch.is_untried or batch.size >= _WAITING_SIZE
                if is_due or (a_ids != _NO_IDS and self._needs_a_look(a_ids, p_ids)):
                    self._flush()
            except BaseException:
                if batch:
                    batch.undo()
                raise

    def merge(self, other: Self) -> Self:
        """Adds the frames of another evaluator. If this raises, nothing was added.

        Args:
            other: An evaluator with the same settings. It is not changed. A few of its frames may
                be here already with other predictions, as a sampler's padding is. Then the first
                is kept.

        Returns:
            This evaluator.

        Example:
            >>> first, second = Evaluator(), Evaluator()
            >>> second.update([[[0, 0, 9, 9]]], [[[0, 0, 9, 9]]])
            >>> first.merge(second).compute().tp
            1
        """
        if type(other) is not type(self):
            raise InputError(f"merge: got {type(other).__name__}, expected {type(self).__name__}")
        if other._metric != self._metric:
            raise InputError(f"merge: the settings differ: {self!r} and {other!r}")
        theirs = other.__getstate__()[1]
        with self._lock:
            self._flush()
            self._state.merge(theirs, tolerant=True)
        return self

    def compute(self) -> R:
        """Scores all frames so far. Updates may go on afterwards.

        Returns:
            What the one-shot call gives on the same frames.

        Example:
            >>> Evaluator().compute().tp
            0
        """
        with self._lock:
            self._flush()
            return self._state.result()

    def reset(self) -> None:
        """Forgets every frame, as before a new epoch.

        Example:
            >>> evaluator = Evaluator()
            >>> evaluator.update([[[0, 0, 9, 9]]], [[]])
            >>> evaluator.reset()
            >>> evaluator.compute().fn
            0
        """
        by_frame = self._metric if self._metric.unit == "frame" else Holding(self._metric)
        with self._lock:
            self._state = State(by_frame, may_repeat=True)
            self._batch = Batch(self._metric.lists)
            self._waiting: set[Any] = set()

    def _needs_a_look(self, a_ids: IdLists, p_ids: IdLists) -> bool:
        """Whether a frame may be repeated, or a sequence is new."""
        waiting, new = self._waiting, []
        for frames, sequences in (a_ids,) if a_ids == p_ids else (a_ids, p_ids):
            if self._state.seen.may_know(frames or [], sequences):
                return True
            if frames:
                keys = set(frames if sequences is None else zip(sequences, frames, strict=True))
                if len(keys) < len(frames) or not keys.isdisjoint(waiting):
                    return True
                new.append(keys)
        waiting.update(*new)
        return False

    def _flush(self) -> None:
        if self._batch:
            self._state.add(*self._batch.to_boxes(), lists_own_frames=True)
            self._batch.clear()
            self._waiting.clear()

    def __getstate__(self) -> tuple[Metric[R], Snapshot]:
        with self._lock:
            self._flush()
            return self._metric, self._state.snapshot()

    def __setstate__(self, state: tuple[Metric[R], Snapshot]) -> None:
        BaseEvaluator.__init__(self, state[0])
        self._state.merge(state[1])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._metric})"


class Evaluator(BaseEvaluator[Evaluation]):
    """`evaluate`, batch by batch. It keeps counts, not boxes.

    Args:
        **settings: The keywords of `evaluate`, and `names`: the classes' names, as a list, a dict
            by id or a file. `keep_per_frame` and `keep_matches` keep what those tables need;
            without them the tables are None.

    Example:
        >>> evaluator = Evaluator(min_iou=0.75)
        >>> evaluator.update([{"boxes": [[0, 0, 9, 9]]}], [{"boxes": [[0, 0, 9, 8]]}])
        >>> evaluator.compute().tp
        1
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(Counts(**settings))


class MapEvaluator(BaseEvaluator[MeanAveragePrecision]):
    """`mean_average_precision`, batch by batch. It keeps a few bytes per box.

    Args:
        protocol: As for `mean_average_precision`.
        **settings: The other keywords of `mean_average_precision`, and `names` as for `Evaluator`.

    Example:
        >>> evaluator = MapEvaluator("voc12")
        >>> evaluator.update([[[0, 0, 9, 9]]], [{"boxes": [[0, 0, 9, 8]], "scores": [0.9]}])
        >>> evaluator.compute().map
        1.0
    """

    def __init__(self, protocol: str | Protocol = "coco", **settings: Any) -> None:
        super().__init__(MeanAp(protocol or "coco", **settings))


class TrackEvaluator(BaseEvaluator[Tracking]):
    """`evaluate_tracks`, frame by frame. It keeps the boxes, since HOTA needs whole sequences.

    Args:
        **settings: The keywords of `evaluate_tracks`, and `names` as for `Evaluator`.

    Example:
        >>> evaluator = TrackEvaluator()
        >>> for track in (7, 7, 8):
        ...     box = {"boxes": [[0, 0, 9, 9]]}
        ...     evaluator.update([box | {"track": [1]}], [box | {"track": [track]}])
        >>> evaluator.compute().summary["IDSW"]
        1
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(Tracks(**settings))


class CorLocEvaluator(BaseEvaluator[CorLoc]):
    """`corloc`, batch by batch.

    Args:
        **settings: The keywords of `corloc`, and `names` as for `Evaluator`.

    Example:
        >>> evaluator = CorLocEvaluator()
        >>> evaluator.update([[[0, 0, 9, 9]]], [{"boxes": [[0, 0, 9, 8]], "scores": [0.9]}])
        >>> evaluator.compute().corloc
        1.0
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(CorrectLocalization(**settings))


class MissRateEvaluator(BaseEvaluator[MissRate]):
    """`miss_rate`, batch by batch.

    Args:
        **settings: The keywords of `miss_rate`, and `names` as for `Evaluator`.

    Example:
        >>> evaluator = MissRateEvaluator()
        >>> evaluator.update([[[0, 0, 9, 9]]], [{"boxes": [[0, 0, 9, 8]], "scores": [0.9]}])
        >>> evaluator.compute().log_average
        0.0
    """

    def __init__(self, **settings: Any) -> None:
        super().__init__(MissesByFppi(**settings))


def _hold_all() -> None:
    """A child must not inherit an evaluator that another thread has locked and half updated."""
    _alive_lock.acquire()
    _held_for_fork[:] = [_alive_lock, *(evaluator._lock for evaluator in _alive)]
    for lock in _held_for_fork[1:]:
        lock.acquire()


def _release_all() -> None:
    for lock in _held_for_fork[::-1]:
        lock.release()


around_fork(_hold_all, _release_all)
