"""pycocotools' `COCO`, `COCOeval` and `Params` for boxes, on boxeval's engine."""

from boxeval.coco.api import COCO
from boxeval.coco.evaluator import COCOeval
from boxeval.coco.installation import install, uninstall
from boxeval.coco.params import Params

__all__ = ["COCO", "COCOeval", "Params", "install", "uninstall"]
