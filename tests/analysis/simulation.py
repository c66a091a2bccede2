"""How often the 95% intervals cover the truth on footage whose errors come in runs.

python tests/analysis/simulation.py [TRIALS]    prints the table for every scenario
"""

import sys
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

import boxeval

PLAYERS, DECOYS = 4, 3
FIGURES = ("precision", "recall", "f1", "ap")


class Scenario(NamedTuple):
    sequences: int
    frames: int
    memory: float  # Frames over which the correlation falls to 1/e.
    scene_share: float = 0.0  # The share of the variance that lies between sequences.
    classes: int = 1
    unit: str = "auto"


SCENARIOS = {
    "1 sequence of 3,000 frames": Scenario(1, 3000, 25),
    "1 sequence, long memory": Scenario(1, 3000, 100),
    "3 sequences of 1,000": Scenario(3, 1000, 25),
    "10 sequences that differ": Scenario(10, 200, 25, 0.3),
    "40 sequences that differ, 2 classes": Scenario(40, 100, 25, 0.3, 2),
    "200 independent images": Scenario(1, 200, 0),
    "3,000 independent images, 2 classes": Scenario(1, 3000, 0, 0, 2),
    "control: video resampled by single frames": Scenario(1, 3000, 25, unit="frame"),
}


def visibility(scenario, rng):
    """Sequences × frames × objects, standard normal at every point."""
    noise = rng.normal(size=(scenario.sequences, scenario.frames, PLAYERS + DECOYS))
    kept = np.exp(-1 / scenario.memory) if scenario.memory else 0.0
    noise[:, 1:] *= np.sqrt(1 - kept**2)
    scene = rng.normal(size=(scenario.sequences, 1, 1))
    drift = lfilter([1], [1, -kept], noise, axis=1)
    return np.sqrt(1 - scenario.scene_share) * drift + np.sqrt(scenario.scene_share) * scene


def film(scenario, rng):
    """The results of two detectors, the second a little better, which share most of their luck."""
    first = visibility(scenario, rng)
    second = 0.9 * first + np.sqrt(1 - 0.9**2) * visibility(scenario, rng)
    sequence, frame, slot = np.indices(first.shape).reshape(3, -1)
    corners = slot[:, None] * 20.0 + [0, 0, 10, 10]
    is_player = slot < PLAYERS

    def boxes(rows, **columns):
        if scenario.sequences > 1:
            columns["sequence"] = sequence[rows]
        label = slot[rows] % scenario.classes
        return boxeval.Boxes(corners[rows], frame=frame[rows], label=label, **columns)

    results = []
    for seen, skill in ((first, 1.1), (second, 1.3)):
        score = np.where(is_player, skill + seen.ravel(), -0.7 - seen.ravel())
        results.append(boxeval.evaluate(boxes(is_player), boxes(score > 0, score=score[score > 0])))
    return results


def truth(classes):
    """The figures on so many independent frames that their own error is negligible."""
    results = film(Scenario(1, 200_000, 0, classes=classes), np.random.default_rng(12345))
    first, second = (boxeval.intervals(result, resamples=100)._figures() for result in results)
    values = {name: first[name].estimate for name in FIGURES}
    return values | {f"{name} gain": second[name].estimate - values[name] for name in FIGURES}


def coverage(scenario, trials, true_values):
    covered = Counter()
    for trial in range(trials):
        first, second = film(scenario, np.random.default_rng(trial))
        options = {"unit": scenario.unit, "seed": trial}
        gains = boxeval.paired_difference(first, second, **options)._figures()
        found = boxeval.intervals(first, **options)._figures()
        for name, interval in (found | {f"{k} gain": v for k, v in gains.items()}).items():
            covered[name] += interval.low <= true_values[name] <= interval.high
    return {name: covered[name] / trials for name in true_values}


if __name__ == "__main__":
    truths = {classes: truth(classes) for classes in (1, 2)}
    print(f"| Footage | {' | '.join(truths[1])} |\n|{'---|' * 9}")
    for title, scenario in SCENARIOS.items():
        shares = coverage(scenario, int([*sys.argv, 1000][1]), truths[scenario.classes])
        print(
            f"| {title} | {' | '.join(f'{share:.1%}' for share in shares.values())} |", flush=True
        )
