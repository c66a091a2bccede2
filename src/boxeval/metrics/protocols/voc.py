"""Pascal VOC, as its devkit scored it in 2007 and from 2010 on."""

from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.protocols.coco import defined_stats

PROTOCOLS = [
    Protocol(name, "best_only", method, pixel_offset=1, ties="frame_name", summary=defined_stats)
    for name, method in (("voc07", "11_point"), ("voc12", "all_points"))
]
