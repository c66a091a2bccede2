"""The area under each class's exact curve, under any matching rule."""

from boxeval.metrics.protocols.base import Protocol
from boxeval.metrics.protocols.coco import defined_stats

PROTOCOLS = [Protocol("plain", "exact", "all_points", rule="hungarian", summary=defined_stats)]
