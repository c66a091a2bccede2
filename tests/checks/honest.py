"""Seeded detectors whose output lines up with the annotations, however poor it is.

python tests/checks/honest.py 100000    counts how many of that many are refused
"""

import sys
from collections import Counter

import numpy as np

from boxeval import Boxes, InputError, evaluate

KINDS = (
    "noisy",
    "untrained",
    "always a little to one side",
    "each object off in its own way",
    "drifting",
    "one class for everything",
    "random classes",
    "the next class round the circle",
    "frozen boxes",
    "starts late and lingers",
)


def tracks(rng, frames, objects):
    """Frames × objects × 4 corners: still, slow or fast, in straight lines or wandering."""
    speed = rng.choice([0, 0.05, 0.3, 1, 3, 10])
    velocity = rng.normal(0, speed, (1, objects if rng.random() < 0.7 else 1, 2))
    wander = rng.normal(0, rng.choice([0, 0, speed / 4]), (frames, objects, 2)).cumsum(axis=0)
    corner = rng.uniform(0, 900, (objects, 2)) + (velocity + wander).cumsum(axis=0)
    if rng.random() < 0.2:  # Images, which have nothing to do with each other.
        corner = rng.uniform(0, 900, corner.shape)
    boxes = np.concatenate([corner, corner + rng.uniform(25, 160, (objects, 2))], axis=2)
    return boxes.round() if rng.random() < 0.5 else boxes


def case(seed):
    """Returns the kind of detector, and both sides as keywords for `Boxes`."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    frames, objects = rng.choice([1, 2, 3, 5, 10, 30, 100, 250]), rng.choice([1, 2, 3, 6, 15])
    classes, error = rng.choice([1, 2, 3, 20]), rng.choice([0.5, 2, 6, 20])
    true, shape = tracks(rng, frames, objects), (frames, objects)
    label = np.broadcast_to(rng.choice(classes, objects, p=rng.dirichlet(np.ones(classes))), shape)
    found, predicted = true + rng.normal(0, error / rng.choice([1, 10]), true.shape), label

    if kind == "untrained":
        found, predicted = tracks(rng, frames, objects), rng.integers(classes, size=shape)
    elif kind == "always a little to one side":
        found += np.tile(rng.normal(0, error, 2), 2)
    elif kind == "each object off in its own way":
        found += np.tile(rng.normal(0, error, (objects, 2)), 2)
    elif kind == "drifting":
        found += rng.normal(0, error / 8, true.shape).cumsum(axis=0)
    elif kind == "one class for everything":
        predicted = np.full(shape, rng.integers(classes))
    elif kind == "random classes":
        predicted = rng.choice(classes, shape, p=rng.dirichlet(np.ones(classes)))
    elif kind == "the next class round the circle":
        predicted = np.where(rng.random(shape) < 0.6, (label + 1) % classes, label)
    elif kind == "frozen boxes":
        found = np.broadcast_to(found[rng.integers(frames)], found.shape)
    found = np.concatenate([found[..., :2], np.maximum(found[..., :2] + 1, found[..., 2:])], axis=2)

    frame = np.broadcast_to(np.arange(frames)[:, None] + rng.integers(2), shape)
    is_there = rng.random(shape) < rng.choice([0.3, 0.9, 1, 1])
    is_found = rng.random(shape) < rng.choice([0.1, 0.5, 0.9, 1])
    if kind == "starts late and lingers":
        born, gone = np.sort(rng.integers(frames + 1, size=(2, objects)), axis=0)
        is_there = (frame >= born) & (frame < gone)
        is_found = (frame >= born + rng.integers(3)) & (frame < gone + rng.integers(3))
    a = {"boxes": true[is_there], "frame": frame[is_there], "label": label[is_there]}
    p = {"boxes": found[is_found], "frame": frame[is_found], "label": predicted[is_found]}
    return kind, a, p | {"score": rng.random(is_found.sum())}


def refusal(seed):
    """The error, if the fit or the coverage gets this detector refused."""
    _, a, p = case(seed)
    try:
        evaluate(Boxes(**a), Boxes(**p))
    except InputError as error:
        # Plain columns list nothing, so sides without one frame or label in common stay an error.
        return None if "in common" in str(error) else str(error)
    return None


if __name__ == "__main__":
    refused = {seed: error for seed in range(int(sys.argv[1])) if (error := refusal(seed))}
    print(len(refused), Counter((case(seed)[0], error[:30]) for seed, error in refused.items()))
    print(*list(refused)[:40])
