"""ImageNet's detection task, which asks less of a prediction for a small object."""

from boxeval.metrics.protocols.base import Protocol
from boxeval.pairing.preparation import without_flags

PROTOCOLS = [
    Protocol(
        "ilsvrc",
        "by_size",
        "all_points",
        pixel_offset=1,
        ties="frame_name",
        preparation=without_flags,
    )
]
