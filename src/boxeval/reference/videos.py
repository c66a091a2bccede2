"""Runs the reference's tracking metrics on a pairing, and gives the tables that the core gives."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np

from boxeval.data.arrays import Floats, Integers
from boxeval.pairing.pairs import BySide, Pairing
from boxeval.reference.backends import Backend
from boxeval.reference.datasets import group_boxes
from boxeval.reference.geometry import Box
from boxeval.reference.tracking import Frame, clear, hota, identity


def frames_by_video(
    pairing: Pairing, ids: BySide[Integers], backend: Backend
) -> dict[tuple[int, int], list[Frame]]:
    """A video is one sequence and class, and goes by their codes."""
    videos, (a_ids, p_ids) = defaultdict(list), (each.tolist() for each in ids)
    for (sequence, number, label), (a, p) in group_boxes(pairing).items():
        annotations = dict(sorted((a_ids[box.row], _with_area_of_corners(box)) for box in a))
        predictions = dict(sorted((p_ids[box.row], _with_area_of_corners(box)) for box in p))
        matrix = backend.iou_matrix([*annotations.values()], [*predictions.values()])
        iou = {
            (ours, theirs): value
            for ours, row in zip(annotations, matrix, strict=True)
            for theirs, value in zip(predictions, row, strict=True)
        }
        videos[sequence, label].append(Frame(number, [*annotations], [*predictions], iou))
    return dict(sorted(videos.items()))


def _with_area_of_corners(box: Box) -> Box:
    return box._replace(area=(box.x_max - box.x_min) * (box.y_max - box.y_min))


def score_videos(
    videos: list[list[Frame]], min_iou: float, alphas: Floats, backend: Backend
) -> list[Any]:
    """Returns rows of videos, tracks and runs, as cpp/tracking/tracking.hpp describes them."""
    totals, tracks, runs = [], list[list[int]](), []
    for video, frames in enumerate(videos):
        numbers = defaultdict(list)
        for frame in frames:
            for a in frame.annotations:
                numbers[a].append(frame.number)
        row_of = {a: len(tracks) + index for index, a in enumerate(numbers)}
        paired = {a: [p, tp] for (a, p), tp in identity(frames, min_iou, backend.assign).items()}
        for a, own in numbers.items():
            tracks.append([video, a, own[0], own[-1], len(own), *paired.get(a, [0, 0])])

        found = clear(frames, min_iou, backend.assign)
        for run in found:
            (a, p), start = run.pair, run.is_switch + 2 * run.is_fragment + 4 * run.is_transfer
            runs.append([row_of[a], p, run.first_frame, run.last_frame, run.matches, start])

        predicted = [p for frame in frames for p in frame.predictions]
        by_alpha = np.transpose(hota(frames, alphas.tolist(), backend.assign)).ravel()
        totals.append(
            [len(predicted), len(set(predicted)), sum(r.iou_sum for r in found), *by_alpha]
        )
    return [
        np.array(totals, np.float64).reshape(-1, 3 + 5 * len(alphas)),
        np.array(tracks, np.int64).reshape(-1, 7),
        np.array(runs, np.int64).reshape(-1, 6),
    ]
