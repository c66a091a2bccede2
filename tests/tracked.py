"""Seeded videos in which a tracker makes every kind of mistake."""

import numpy as np
import pandas as pd

from boxeval import Boxes

BOX = ["left", "top", "width", "height"]


def video(seed, *, on_grid=False, frames=25, objects=6):
    """Two tables. On a grid, many IoUs are exactly on a threshold, and many matchings are tied."""
    rng, a, p = np.random.default_rng(seed), [], []
    place, size = rng.uniform(0, 120, (objects, 2)), rng.uniform(20, 60, (objects, 2))
    ids = rng.permutation(objects) + 1
    for frame in range(1, frames + 1):
        place += rng.normal(0, 4, (objects, 2))
        if rng.random() < 0.15:
            pair = rng.choice(objects, 2)
            ids[pair] = ids[pair[::-1]]
        if rng.random() < 0.15:
            ids[rng.integers(objects)] = ids.max() + 1
        is_annotated, is_predicted = rng.random(2) > 0.1
        for k, box in enumerate(np.hstack([place, size])):
            if is_annotated and rng.random() < 0.9:
                a.append([frame, k + 1, *box])
            if is_predicted and rng.random() < 0.85:
                p.append([frame, ids[k], *(box + rng.normal(0, 3.5, 4))])
            if is_predicted and rng.random() < 0.15:
                p.append([frame, 1000 + k, *(box + rng.normal(0, 4, 4))])
    tables = [pd.DataFrame(rows, columns=["frame", "track", *BOX]) for rows in (a, p)]
    for table in tables if on_grid else ():
        table[BOX] = (table[BOX] / 20).round().clip(lower=1) * 20
    return tables[0], tables[1].assign(score=rng.random(len(p)).round(2))


def videos(seed, sequences=3, classes=2, **options):
    found = [
        [side.assign(sequence=f"clip{k}", label=c) for side in video([seed, k, c], **options)]
        for k in range(sequences)
        for c in range(classes)
    ]
    return [pd.concat(sides, ignore_index=True) for sides in zip(*found, strict=True)]


def as_boxes(tables):
    return [Boxes.from_table(table) for table in tables]
