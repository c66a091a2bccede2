"""`Evaluator` and `MapEvaluator`: evaluation batch by batch."""

from __future__ import annotations

import copy
import os
import threading
import weakref
from typing import Any, Generic, Self, TypeVar, cast

from boxeval.data.arrays import BoxFormat
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.base import Task
from boxeval.metrics.detection import Evaluation
from boxeval.metrics.mean_ap import MeanAveragePrecision
from boxeval.metrics.protocols.base import Protocol
from boxeval.pairing.batches import Batch, IdLists
from boxeval.pairing.inputs import BoxesLike, as_boxes
from boxeval.streaming.state import Keeping, State

Result = TypeVar("Result", Evaluation, MeanAveragePrecision)

# Lists wait until they hold this many boxes and frames, which spreads the fixed cost of a call.
_WAITING_SIZE = 1 << 17
_NO_IDS = None, None

_alive: weakref.WeakSet[Accumulator[Any]] = weakref.WeakSet()
_held_for_fork: list[threading.RLock] = []
_alive_lock = threading.RLock()


class Accumulator(Generic[Result]):
    """Safe to use from several threads; it pickles, and holds outcomes rather than boxes."""

    def __init__(self, task: Task, keeping: Keeping, box_format: BoxFormat) -> None:
        self.__setstate__((State(task, keeping), box_format))

    def update(self, annotations: BoxesLike, predictions: BoxesLike) -> None:
        """Adds whole frames: `Boxes`, or lists as `Boxes.from_frames` takes them.

        A frame whose id has come before is passed over. If this raises, nothing was added.
        """
        with self._lock:
            if isinstance(annotations, Boxes) or isinstance(predictions, Boxes):
                boxes = as_boxes(annotations, predictions, self._box_format)
                self._flush()
                self._tally.add(*boxes)
                return
            batch = self._batch
            a_ids, p_ids = batch.add(annotations, predictions)
            try:
                # Whatever could fail is evaluated now, so that the error meets the batch at fault.
                if (
                    batch.is_untried
                    or batch.size >= _WAITING_SIZE
                    or (a_ids != _NO_IDS and self._needs_a_look(a_ids, p_ids))
                ):
                    self._flush()
            except BaseException:
                if batch:
                    batch.undo()
                raise

    def merge(self, other: Self) -> Self:
        """Adds the frames of another accumulator with the same settings, and returns this one."""
        if type(other) is not type(self):
            raise InputError(f"merge: got {type(other).__name__}, expected {type(self).__name__}")
        theirs = other.__getstate__()[0]
        with self._lock:
            ours = self._tally
            if (theirs.task, theirs.keeping) != (ours.task, ours.keeping):
                raise InputError(f"merge: the settings differ: {self!r} and {other!r}")
            self._flush()
            ours.merge(theirs)
        return self

    def compute(self) -> Result:
        """What the one-shot call gives on all frames so far. Updates may go on afterwards."""
        with self._lock:
            self._flush()
            return cast(Result, self._tally.result())

    def reset(self) -> None:
        """Forgets every frame, as before a new epoch."""
        with self._lock:
            self._start(State(self._tally.task, self._tally.keeping))

    def _needs_a_look(self, a_ids: IdLists, p_ids: IdLists) -> bool:
        """Whether a frame may be repeated, or a sequence is new."""
        waiting, new = self._waiting, []
        for frames, sequences in (a_ids,) if a_ids == p_ids else (a_ids, p_ids):
            if self._tally.ledger.may_know(frames or [], sequences):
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
            self._tally.add(*self._batch.to_boxes(), lists_own_frames=True)
            self._batch.clear()
            self._waiting.clear()

    def _start(self, tally: State) -> None:
        self._tally: State = tally
        self._batch = Batch(self._box_format)
        self._waiting: set[Any] = set()

    def __getstate__(self) -> tuple[State, BoxFormat]:
        with self._lock:
            self._flush()
            snapshot = copy.copy(self._tally)
            snapshot.ledger, snapshot.records = copy.copy(snapshot.ledger), list(snapshot.records)
            return snapshot, self._box_format

    def __setstate__(self, state: tuple[State, BoxFormat]) -> None:
        self._box_format = state[1]
        self._start(state[0])
        self._lock = threading.RLock()
        with _alive_lock:
            _alive.add(self)

    def __repr__(self) -> str:
        task, keeping = self._tally.task, self._tally.keeping
        extras = [
            f"keep_{name}=True" for name in ("per_frame", "matches") if getattr(keeping, name)
        ]
        described = [part.describe() for part in (task.protocol, task.settings) if part is not None]
        return f"{type(self).__name__}({', '.join(described + extras)})"


class Evaluator(Accumulator[Evaluation]):
    """`evaluate`, batch by batch.

    Args:
        keep_per_frame, keep_matches: Keeps what those tables need; otherwise they are None.
        box_format: The layout of boxes that come in lists.
        **settings: The keywords of `evaluate`.

    Example:
        >>> evaluator = Evaluator(min_iou=0.75)
        >>> evaluator.update([{"boxes": [[0, 0, 9, 9]]}], [{"boxes": [[0, 0, 9, 8]]}])
        >>> evaluator.compute().tp
        1
    """

    def __init__(
        self,
        *,
        keep_per_frame: bool = False,
        keep_matches: bool = False,
        box_format: BoxFormat = "xyxy",
        **settings: Any,
    ) -> None:
        super().__init__(Task.of(None, settings), Keeping(keep_per_frame, keep_matches), box_format)


class MapEvaluator(Accumulator[MeanAveragePrecision]):
    """`mean_average_precision`, batch by batch. It takes that function's keywords."""

    def __init__(
        self, protocol: str | Protocol = "coco", *, box_format: BoxFormat = "xyxy", **settings: Any
    ) -> None:
        super().__init__(Task.of(protocol or "coco", settings), Keeping(), box_format)


def _hold_all() -> None:
    """A child must not inherit an accumulator that another thread has locked and half updated."""
    _alive_lock.acquire()
    _held_for_fork[:] = [_alive_lock, *(accumulator._lock for accumulator in _alive)]
    for lock in _held_for_fork[1:]:
        lock.acquire()


def _release_all() -> None:
    for lock in _held_for_fork[::-1]:
        lock.release()


os.register_at_fork(before=_hold_all, after_in_parent=_release_all, after_in_child=_release_all)
