"""How often the 95% intervals of mAP, of tracks and of the gaps between slices cover the truth.

python tests/analysis/scene_coverage.py [TRIALS]    prints the table for every scene

The truth is the figure on so much footage of the same kind that its own error is small.
"""

import sys
from collections import Counter
from functools import partial

import numpy as np

import boxeval


def photos(images, rng, *, classes):
    """Images that differ in difficulty, with a long tail of classes. The second half is darker."""
    frame = np.repeat(np.arange(images), rng.poisson(rng.gamma(2, 3, images)))
    shares = 1 / np.arange(1, classes + 1)
    label = rng.choice(classes, len(frame), p=shares / shares.sum())
    corner, size = rng.random((len(frame), 2)) * 2000, rng.lognormal(4, 0.5, (len(frame), 2))
    boxes = np.c_[corner, corner + size]
    hardness = (rng.normal(size=images) + 0.5 * (np.arange(images) >= images // 2))[frame]
    luck, results = rng.normal(size=(len(frame), 5)), []
    for noise in (0.08, 0.07):
        own = 0.8 * luck + 0.6 * rng.normal(size=luck.shape)
        moved = boxes + (
            own[:, :4].clip(-2.5, 2.5)
            * np.tile(size, 2)
            * noise
            * np.exp(0.3 * hardness.clip(-2, 2))[:, None]
        )
        score = np.r_[1.5 - 0.7 * hardness + own[:, 4], rng.normal(-0.5, 1, len(frame))]
        columns = {"frame": np.tile(frame, 2), "label": np.tile(label, 2), "score": score}
        predictions = boxeval.Boxes(np.r_[moved, boxes + 5000], **columns)[score > -0.5]
        annotations = boxeval.Boxes(boxes, frame=frame, label=label)
        results.append(boxeval.mean_average_precision(annotations, predictions, check=False))
    return results, {"by_frame": lambda frame: frame >= images // 2}


def shelves(images, rng):
    """Rows of goods, with a few of 30 kinds in each image. Similar kinds are confused."""
    frame = np.repeat(np.arange(images), rng.integers(1, 25, images))
    place = np.arange(len(frame)) - np.searchsorted(frame, frame)
    label = rng.integers(30, size=(images, 3))[frame, place // 8]
    boxes, blur = place[:, None] * [44, 0, 44, 0] + [0, 0, 40, 90], rng.beta(2, 5, images)
    blur = (blur * (1 + 0.3 * (np.arange(images) >= images // 2)))[frame]
    annotations, results = boxeval.Boxes(boxes, frame=frame, label=label), []
    for skill in (1, 0.9):
        is_wrong = rng.random(len(frame)) < 0.5 * skill * blur
        moved = boxes + rng.uniform(-1, 1, boxes.shape) * (14 * skill * blur[:, None])
        score = rng.beta(4 - 2 * is_wrong, 1 + 3 * blur).round(2)
        predictions = boxeval.Boxes(moved, frame=frame, label=(label + is_wrong) % 30, score=score)
        results.append(
            boxeval.mean_average_precision(annotations, predictions, protocol="voc12", check=False)
        )
    return results, {"by_frame": lambda frame: frame >= images // 2}


def clips(count, rng):
    """Clips that differ in length and in how often five objects are lost. Half are harder."""
    sequence = np.repeat(np.arange(count), 5 * rng.integers(20, 80, count))
    frame, track = np.divmod(np.arange(len(sequence)) - np.searchsorted(sequence, sequence), 5)
    boxes, keys = track[:, None] * 30.0 + [0, 0, 20, 20], {"sequence": sequence, "frame": frame}
    rate = (rng.lognormal(-2.5, 0.6, count) * (1 + (np.arange(count) >= count // 2)))[sequence]
    annotations, results = boxeval.Boxes(boxes, track=track, **keys), []
    for skill in (1, 0.8):
        is_lost = rng.random(len(frame)) < skill * rate
        switches = (is_lost & (rng.random(len(frame)) < 0.2)).reshape(-1, 5).cumsum(axis=0).ravel()
        moved = boxes + rng.normal(0, 1.5, boxes.shape)
        predictions = boxeval.Boxes(moved, track=switches * 5 + track, **keys)[~is_lost]
        results.append(boxeval.evaluate_tracks(annotations, predictions, check=False))
    return results, {"by_sequence": lambda sequence: sequence >= count // 2}


# The scene, its size, the size for its truth, and the figures.
SCENES = {
    "100 images, 5 classes": (partial(photos, classes=5), 100, 400_000, ["map"]),
    "1,000 images, 5 classes": (partial(photos, classes=5), 1000, 400_000, ["map"]),
    "200 images, 80 classes": (partial(photos, classes=80), 200, 400_000, ["map"]),
    "2,000 images, 80 classes": (partial(photos, classes=80), 2000, 400_000, ["map"]),
    "300 shelves, 30 classes": (shelves, 300, 200_000, ["map"]),
    "6 clips": (clips, 6, 20_000, ["hota", "mota", "idf1"]),
    "30 clips": (clips, 30, 20_000, ["hota", "mota", "idf1"]),
}


def estimates(scene, size, figures, seed, resamples=1000):
    """For each figure: alone, its gain, and its gap between the halves."""
    (first, second), halves = scene(size, np.random.default_rng(seed))
    options = {"seed": seed, "resamples": resamples}
    alone, gain = (
        boxeval.intervals(first, **options),
        boxeval.paired_difference(first, second, **options),
    )
    found = {}
    for name in figures:
        row = boxeval.slices(first, **halves, baseline=False, figure=name, **options).rows[1]
        gap = row["gap"], row["low"], row["high"]
        found |= {name: alone.figures[name], f"{name} gain": gain.figures[name], f"{name} gap": gap}
    return found


def coverage(scene, size, large, figures, trials, first_seed=2001, resamples=1000):
    truth, covered = estimates(scene, large, figures, 0, 100), Counter()
    for seed in range(first_seed, first_seed + trials):
        for name, (_, low, high) in estimates(scene, size, figures, seed, resamples).items():
            covered[name] += low <= truth[name][0] <= high
    return {name: count / trials for name, count in covered.items()}


if __name__ == "__main__":
    for title, entry in SCENES.items():
        shares = coverage(*entry, int([*sys.argv, 400][1]))
        print(
            title, *(f"{name} {share:.1%}" for name, share in shares.items()), sep=" | ", flush=True
        )
