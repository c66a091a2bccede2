"""Which frame's output a live system shows at each frame."""

from __future__ import annotations

from itertools import pairwise


def shown_in_sequence(latencies: list[float], fps: float, workers: int) -> list[int | None]:
    """Each worker that is free takes the newest frame, or if that is taken, the next to come."""
    # For each worker: when it is free, the newest frame by then, and whether that has just come.
    free_at: list[tuple[float, float, bool]] = []
    outputs, taken = [], -1
    while True:
        now, newest, is_on_frame = (taken + 1) / fps, taken + 1.0, True
        if workers and len(free_at) == workers:
            free_at.remove(soonest := min(free_at))
            now, newest, is_on_frame = soonest if soonest[1] > taken else (now, newest, True)
        if not newest < len(latencies):
            break
        frames = latencies[taken := int(newest)] * fps
        if is_on_frame and abs(frames - round(frames, 0)) <= 1e-6:
            free_at.append(((taken + round(frames, 0)) / fps, taken + round(frames, 0), True))
        else:
            free_at.append((now + latencies[taken], (now + latencies[taken]) * fps // 1, False))
        outputs.append((free_at[-1][0], taken))
    waiting, latest, shown = sorted(outputs, reverse=True), None, []
    for frame in range(len(latencies)):
        while waiting and waiting[-1][0] <= frame / fps:
            latest = waiting.pop()[1]
        shown.append(latest)
    return shown


def shown_frames(
    starts: list[int], latencies: list[float], rates: list[float], workers: int
) -> list[int]:
    """For sequences one after another. -1 means that nothing is shown yet."""
    shown = []
    for (first, end), fps in zip(pairwise(starts), rates, strict=True):
        own = shown_in_sequence(latencies[first:end], fps, workers)
        shown += [-1 if k is None else first + k for k in own]
    return shown
