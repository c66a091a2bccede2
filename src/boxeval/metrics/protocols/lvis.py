"""LVIS: an image is scored only on the classes that it was checked for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.data.arrays import Integers
from boxeval.data.boxes import Boxes
from boxeval.errors import InputError
from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.protocols.coco import COCO, list_stats
from boxeval.metrics.summary import Stat
from boxeval.pairing.pairs import Pairing


def apply_image_labels(pairing: Pairing) -> Pairing:
    annotations, image_labels = pairing.annotations, pairing.annotations._metadata.image_labels
    if image_labels is None:
        raise InputError(
            f"{annotations._describe('annotations')}: the lvis protocol needs an LVIS file, with "
            "neg_category_ids and not_exhaustive_category_ids for its images, and its own labels"
        )
    frames, labels = annotations._columns["frame"], annotations._ids("label")

    def keys_of(boxes: Boxes) -> Any:
        frame = frames.listing_index(boxes._columns["frame"].codes).astype(np.int64)
        label = 0 if labels is None else labels.listing_index(boxes._columns["label"].codes)
        return (frame << 32) + label

    def listed(name: str) -> Integers:
        pairs = image_labels[name][: 0 if labels is None else None]
        return (pairs[:, 0] << 32) + pairs[:, 1]

    # The lvis package loads no box without area, and has no crowds.
    if not (has_area := annotations._sizes() > 0).all():
        pairing = pairing.subset(has_area)
    annotated, predicted = pairing.each(keys_of)
    checked = _core.positions(predicted, np.r_[annotated, listed("negative")], pairing.threads) >= 0
    unsure = _core.positions(predicted, listed("not_exhaustive"), pairing.threads) >= 0
    filtered = ~(checked & (pairing.predictions._sizes() > 0))
    return pairing.with_columns({"crowd": None}, {"filtered": filtered, "ignore": unsure})


def lvis_stats(protocol: Protocol) -> list[Stat]:
    """It adds the AP of rare, common and frequent classes."""
    return list_stats(protocol, protocol._caps, protocol._caps, groups="rcf")


PROTOCOLS = [
    replace(
        COCO,
        name="lvis",
        max_predictions=(300,),
        cap_per="frame",
        preparation=apply_image_labels,
        summary=lvis_stats,
    )
]
