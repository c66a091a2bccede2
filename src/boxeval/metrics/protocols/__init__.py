"""The protocols that have a name. Each module here lists its own in `PROTOCOLS`."""

from boxeval.metrics.protocols import coco, ilsvrc, lvis, openimages, plain, ultralytics, voc

_MODULES = coco, lvis, voc, ultralytics, openimages, ilsvrc, plain
PROTOCOLS = {each.name: each for module in _MODULES for each in module.PROTOCOLS}
