"""pycocotools' `COCO`, `COCOeval` and `Params` for boxes, on boxeval's engine."""

from boxeval.coco.coco import COCO
from boxeval.coco.cocoeval import COCOeval
from boxeval.coco.installation import install, uninstall
from boxeval.coco.params import Params

__all__ = ["COCO", "COCOeval", "Params", "install", "uninstall"]
