"""Turns a batch of tensors into arrays, and reads it as torchmetrics does."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import accumulate, pairwise
from typing import Any, TypeAlias

import numpy as np
import torch

from boxeval.data import arrays, detr
from boxeval.data.arrays import Array
from boxeval.errors import InputError, warn

Entries: TypeAlias = list[dict[str, Any]]

_KEYS = {
    "target": ("boxes", "labels", "iscrowd", "area"),
    "preds": ("boxes", "labels", "scores"),
}
_OPTIONAL = ("iscrowd", "area")


def read_batch(target: list[Any], preds: list[Any], box_format: str) -> list[Entries]:
    """Other keys are dropped, so an `image_id` need not be unique."""
    if len(preds) != len(target):
        raise InputError(f"preds: got {len(preds)} images, but target has {len(target)}")
    if detr.are_targets(target, box_format):
        target = [
            {"labels": each.get("class_labels"), **detr.in_pixels(each, box_format)}
            for each in target
        ]
    return [_read("target", target, box_format), _read("preds", preds, box_format)]


def _read(side: str, entries: list[Any], box_format: str) -> Entries:
    found: Entries = [{} for _ in entries]
    for key in _KEYS[side]:
        given = {}
        for index, entry in enumerate(entries):
            is_dict = type(entry) is dict or isinstance(entry, Mapping)
            if is_dict and (value := entry.get(key)) is not None:
                given[index] = value if type(value) is torch.Tensor else torch.as_tensor(value)
            elif key not in _OPTIONAL:
                raise InputError(f"{side}[{index}]: has no {key!r}")
        whole, sizes = _joined(side, key, list(given.values()))
        if (side, key) == ("preds", "boxes"):
            _flatten_inverted(whole := arrays.box_array(side, whole, box_format), box_format)
        for index, (first, end) in zip(given, pairwise(accumulate(sizes, initial=0)), strict=True):
            found[index][key] = whole[first:end]
        if key == "area" and (whole <= 0).any():
            for index in given:
                _fill_areas(found[index], box_format)
    return found


def _joined(side: str, key: str, tensors: list[torch.Tensor]) -> tuple[Array, list[int]]:
    """A copy, made with one transfer from the device. An empty tensor may have any type."""
    try:
        sizes = [each.shape[0] if each.numel() else 0 for each in tensors]
        if filled := [each for each, size in zip(tensors, sizes, strict=True) if size]:
            whole = arrays.to_numpy(key, torch.cat(filled))
            return whole if key in ("labels", "iscrowd") else arrays.real_array(key, whole), sizes
    except (IndexError, RuntimeError) as error:
        raise InputError(f"{side}: got {key} that are not one row per box: {error}") from None
    return np.empty((0, 4)) if key == "boxes" else np.empty(0, np.int64), sizes


def _sizes(boxes: Array, box_format: str) -> Array:
    return boxes[:, 2:] - boxes[:, :2] if box_format == "xyxy" else boxes[:, 2:]


def _flatten_inverted(boxes: Array, box_format: str) -> None:
    """A model in training may predict a box inside out, which must not end the run."""
    lowest = boxes[:, :2] if box_format == "xyxy" else 0
    if (boxes[:, 2:] < lowest).any():
        warn(f"preds: a box has a negative width or height as {box_format}; it overlaps nothing")
        np.maximum(boxes[:, 2:], lowest, out=boxes[:, 2:])


def _fill_areas(entry: dict[str, Any], box_format: str) -> None:
    """An area of 0 stands for that of the box."""
    boxes, area = arrays.box_array("target", entry["boxes"], box_format), entry["area"]
    if area.shape == (len(boxes),):
        entry["area"] = np.where(area > 0, area, _sizes(boxes, box_format).prod(axis=1))
