"""`lvis_style`: an image is scored only on the categories that it was checked for."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from boxeval import _core
from boxeval.coco.matching import Matching
from boxeval.coco.selection import Chosen
from boxeval.coco.tables import Record, ids_of
from boxeval.data.arrays import Integers
from boxeval.data.ids import Ids, Vocabulary


def federated(matching: Matching, images: dict[Any, Record]) -> Matching:
    """Drops the predictions of unchecked categories, and excuses those of incomplete ones."""
    table, image, label, met = matching.predictions
    image_of, category_of = (Vocabulary.of(ids.tolist()) for ids in matching.grid[:2])

    def keys(image: Ids, category: Ids) -> Integers:
        return (image_of.encode(image).astype(np.int64) << 32) + category_of.encode(category)

    def listed(key: str) -> Integers:
        cells = [(image, k) for image in image_of for k in images.get(image, {}).get(key, ())]
        return keys(*(ids_of(key, [cell[axis] for cell in cells]) for axis in (0, 1)))

    predicted = keys(*table[:2])
    checked = np.r_[keys(*matching.annotations.table[:2]), listed("neg_category_ids")]
    rows = np.flatnonzero(_core.positions(predicted, checked, 0) >= 0)
    is_unsure = _core.positions(predicted, listed("not_exhaustive_category_ids"), 0) >= 0
    # A prediction that is left over does not count if its area is outside the range.
    table = table._replace(area=np.where(is_unsure, -np.inf, table.areas())).take(rows)
    return replace(matching, predictions=Chosen(table, image[rows], label[rows], met))
