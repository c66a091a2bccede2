"""The protocols that have a name. Each module here lists its own in `PROTOCOLS`."""

from boxeval.metrics.protocols import coco, lvis, plain, voc

PROTOCOLS = {each.name: each for module in (coco, lvis, voc, plain) for each in module.PROTOCOLS}
