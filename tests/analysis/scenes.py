"""Small inputs for the analyses."""

import numpy as np

from boxeval import Boxes, evaluate


def jumble(seed, frames=40, crowding=8, classes=3, flags=True):
    """Overlapping boxes in no order, on which every cause of error occurs."""
    rng = np.random.default_rng(seed)

    def side(count, **columns):
        corner = rng.uniform(0, 4 * crowding**0.5, (count, 2))
        boxes = np.c_[corner, corner + rng.uniform(6, 12, (count, 2))]
        frame, label = rng.integers(0, frames, count), rng.integers(0, classes, count)
        return Boxes(boxes, frame=frame, label=label, **columns)

    count = frames * crowding
    flagged = {name: rng.random(count) < 0.05 for name in ("ignore", "crowd") if flags}
    return side(count, **flagged), side(count, score=rng.random(count).round(2))


def scripted(first_frame=1, step=1, **sequences):
    """Each sequence is a text with a line a track and a character a frame.

    "o" is found, "x" is missed, "!" is a false positive and "." is nothing.
    """
    cells = [
        (name, first_frame + step * frame, track, mark)
        for name, text in sequences.items()
        for track, line in enumerate(text.split(), 1)
        for frame, mark in enumerate(line)
    ]

    def side(marks):
        name, frame, track, _ = zip(*(cell for cell in cells if cell[3] in marks), strict=True)
        boxes = [[20 * place, 0, 20 * place + 10, 10] for place in track]
        return Boxes(boxes, sequence=name, frame=frame, track=track)

    return evaluate(side("ox"), side("o!"), check=False)


def column(found, name):
    return found.table[name].to_pylist()
