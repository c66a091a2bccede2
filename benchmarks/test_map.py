"""From COCO files to the 12 stats, in fresh processes."""

import subprocess
import sys

import peers
import pytest


@pytest.mark.parametrize("name", ["coco", "large", "court", "crowd"])
def test_files_to_stats(race_process, coco_files, name):
    paths = "A, P = {!r}, {!r}\n".format(*coco_files(name))
    stats = {
        entrant: race_process(
            f"Files to 12 stats, `{name}`",
            entrant,
            paths + setup,
            script,
            rounds=5 if name == "coco" or entrant == "boxeval" else 1,
        )
        for entrant, (setup, script) in peers.FILES_TO_STATS.items()
    }
    assert stats["boxeval"] == stats["ultrafast-pycocotools"]


def test_whole_process(stopwatch, coco_files):
    paths = coco_files("coco")
    for entrant, (setup, script) in peers.FILES_TO_STATS.items():
        command = ["-c", "A, P = {!r}, {!r}\n".format(*paths) + f"{setup}\n{script}"]
        command = [
            sys.executable,
            *(["-m", "boxeval", "map", *paths] if entrant == "boxeval" else command),
        ]
        stopwatch(
            "`boxeval map`, `coco`, whole process",
            entrant,
            lambda command=command: subprocess.run(command, check=True, capture_output=True),
            rounds=7,
        )


def test_import(note, script):
    def milliseconds(statement):
        return 1e3 * min(script("import numpy", statement)[0] for _ in range(7))

    bare, loaded = map(milliseconds, ("import boxeval", "from boxeval import Boxes, evaluate"))
    note(f"After NumPy, `import boxeval`: {bare:.1f} ms; with `evaluate` loaded: {loaded:.1f} ms")
