"""The classes of pycocotools and faster-coco-eval for boxes, on boxeval's engine."""

from boxeval.coco.coco import COCO
from boxeval.coco.cocoeval import COCOeval
from boxeval.coco.faster import COCOeval_faster
from boxeval.coco.installation import install, uninstall
from boxeval.coco.params import Params

__all__ = ["COCO", "COCOeval", "COCOeval_faster", "Params", "install", "uninstall"]
