"""`COCOeval`: pycocotools' three steps and the attributes between them."""

from __future__ import annotations

import copy
from collections import defaultdict
from datetime import datetime
from typing import Any

import numpy as np

from boxeval.coco import cells
from boxeval.coco.accumulation import Accumulation, summary_line
from boxeval.coco.answers import UNKNOWN, Answers
from boxeval.coco.checks import find_problems
from boxeval.coco.eval_imgs import EvalImgsStore
from boxeval.coco.lazy import BuiltOnTouch, forget, supply
from boxeval.coco.matching import Matching, fits_engine
from boxeval.coco.original import is_stock, real
from boxeval.coco.packing import Scope, pack
from boxeval.coco.params import IOU_TYPES, Grid, Params, in_order, numbers, unique_ids
from boxeval.coco.selection import choose
from boxeval.coco.tables import Record
from boxeval.data.schema import ROLES
from boxeval.errors import InputError, require_choice, warn
from boxeval.metrics.protocols.coco import COCO, twelve_stats
from boxeval.metrics.summary import PrecisionRecallTable, Stat


class COCOeval:
    """Replaces `pycocotools.cocoeval.COCOeval`.

    `evaluate` matches all images in one call. If `_prepare`, `computeIoU` or `evaluateImg` is
    overridden, it calls these methods instead. `evalImgs`, `ious` and `eval` are built on first
    use, and from then on the later steps read them.

    Args:
        cocoGt: The annotations, as a `COCO`.
        cocoDt: The predictions, as `loadRes` returns them.
        iouType: "bbox", "segm" or "keypoints". The last two need pycocotools.

    Attributes:
        params: The `Params` to evaluate with.
        check_units: Whether to check for normalised boxes on one side and pixels on the other.

    Example:
        >>> from boxeval.coco import COCO
        >>> COCOeval(COCO("examples/coco/annotations.json"), iouType="bbox").params.catIds
        [1, 2, 3]
    """

    evalImgs: BuiltOnTouch[Any] = BuiltOnTouch("_build_entries")
    ious: BuiltOnTouch[dict[tuple[Any, Any], Any]] = BuiltOnTouch("_build_ious")
    eval: BuiltOnTouch[dict[str, Any]] = BuiltOnTouch("_build_eval")
    _gts: BuiltOnTouch[cells.Cells] = BuiltOnTouch("_build_cells")
    _dts: BuiltOnTouch[cells.Cells] = BuiltOnTouch("_build_cells")

    check_units = True

    _matching: Matching | None = None
    _answers: Answers | None = None
    _matched: tuple[Any, Any] = (None, None)
    _accumulated: tuple[Accumulation, Any] | None = None
    _warned: frozenset[str] = frozenset()

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params: Any = Params(iouType)
        self._paramsEval: Any = {}
        self.stats: Any = []
        self._start_over(None)
        if cocoGt is not None:
            self.params.imgIds = in_order("images", cocoGt.getImgIds())
            self.params.catIds = in_order("categories", cocoGt.getCatIds())

    def evaluate(self) -> None:
        """Matches predictions to annotations in each image and category of `params`.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> evaluator = COCOeval(coco, coco.loadRes("examples/coco/predictions.json"), "bbox")
            >>> evaluator.evaluate()
            >>> len(evaluator.evalImgs)  # 3 categories × 4 area ranges × 40 images
            480
        """
        p = self.params
        if p.useSegm is not None:
            p.iouType = "segm" if p.useSegm == 1 else "bbox"
        p.imgIds = unique_ids("params.imgIds", p.imgIds)
        if p.useCats:
            p.catIds = unique_ids("params.catIds", p.catIds)
        p.maxDets = sorted(p.maxDets)

        grid = Grid.of(p)
        is_plain = p.iouType == "bbox" and is_stock(self, "_prepare", "computeIoU", "evaluateImg")
        if is_plain and fits_engine(grid):
            self._start_over(self._select(grid))
        else:
            self._prepare()
            classes = p.catIds if p.useCats else [-1]
            overlaps = self.computeOks if p.iouType == "keypoints" else self.computeIoU
            self.ious = {(image, k): overlaps(image, k) for image in p.imgIds for k in classes}
            self.evalImgs = [
                self.evaluateImg(image, k, sizes, p.maxDets[-1])
                for k in classes
                for sizes in p.areaRng
                for image in p.imgIds
            ]
        self._paramsEval = copy.deepcopy(self.params)

    def accumulate(self, p: Any = None) -> None:
        """Computes each category's precision and recall into `eval`. Call `evaluate` first.

        Args:
            p: The `Params` to use. The default is `params`.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> evaluator = COCOeval(coco, coco.loadRes("examples/coco/predictions.json"), "bbox")
            >>> evaluator.evaluate()
            >>> evaluator.accumulate()
            >>> evaluator.eval["precision"].shape  # threshold, recall, category, area range, cap
            (10, 101, 3, 4, 3)
        """
        p = self.params if p is None else p
        if not self._paramsEval:
            raise RuntimeError("accumulate() needs evaluate() first, or evalImgs and _paramsEval")
        if not p.useCats:
            p.catIds = [-1]
        scope, matching = Scope.of(p, self._paramsEval), self._matching
        if matching is None or "evalImgs" in vars(self) or not scope.is_all_of(matching):
            matching = None
        recalls = numbers("recThrs", p.recThrs, "a list of numbers")
        date = datetime.now().isoformat(" ", "seconds")
        found = matching or pack(self.evalImgs, scope)
        self._accumulated = Accumulation(found, scope, recalls, date), p
        forget(self, "eval")

    def summarize(self) -> None:
        """Prints the usual figures and keeps them in `stats`. Call `accumulate` first.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> evaluator = COCOeval(coco, coco.loadRes("examples/coco/predictions.json"), "bbox")
            >>> evaluator.evaluate()
            >>> evaluator.accumulate()
            >>> evaluator.summarize()  # doctest: +ELLIPSIS
             Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.358
             ...
        """
        if self.params.iouType == "keypoints":
            self._require_accumulated()
            real("COCOeval", "iouType='keypoints'").summarize(self)
            return
        stats = twelve_stats(COCO, list(self.params.maxDets))
        self.stats = np.array([*map(self._table(stats).mean, stats)])
        print(*map(summary_line, stats, self.stats, [self.params] * 12), sep="\n")

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """Computes the IoUs in one image and category.

        Args:
            imgId, catId: The ids of the image and the category.

        Returns:
            A matrix with one row per prediction, highest score first, and one column per
            annotation. It is [] if either side has no boxes.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> evaluator = COCOeval(coco, coco.loadRes("examples/coco/predictions.json"), "bbox")
            >>> evaluator.evaluate()
            >>> evaluator.computeIoU(1, 1)[0].round(2).tolist()
            [0.9, 0.0]
        """
        p = self.params
        if (answers := self._valid_answers()) and (
            found := answers.ious(imgId, catId, p)
        ) is not UNKNOWN:
            return found
        if p.iouType != "bbox":
            return real("COCOeval", f"iouType={p.iouType!r}").computeIoU(self, imgId, catId)
        annotations = cells.in_cell(self._gts, p, imgId, catId)
        if not annotations:
            return []
        predictions = cells.best_first(cells.in_cell(self._dts, p, imgId, catId), p.maxDets[-1])
        return cells.box_ious(annotations, predictions) if predictions else []

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """Computes the keypoint similarities in one image and category. Needs pycocotools.

        Args:
            imgId, catId: The ids of the image and the category.

        Returns:
            A matrix like that of `computeIoU`.

        Example:
            >>> from boxeval.coco import COCO
            >>> person = {"id": 1, "image_id": 1, "category_id": 1, "area": 81, "score": 0.9}
            >>> person |= {"bbox": [0, 0, 9, 9], "keypoints": [5, 5, 2] * 17, "num_keypoints": 17}
            >>> coco = COCO("examples/coco/annotations.json")
            >>> coco.dataset["annotations"] = [person]
            >>> coco.createIndex()
            >>> evaluator = COCOeval(coco, coco, "keypoints")
            >>> evaluator.evaluate()
            >>> evaluator.computeOks(1, 1).tolist()
            [[1.0]]
        """
        return real("COCOeval", "iouType='keypoints'").computeOks(self, imgId, catId)

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """Matches one image and category, using its matrix in `ious`.

        Args:
            imgId, catId: The ids of the image and the category.
            aRng: [smallest, largest] area. Annotations of other sizes are ignored.
            maxDet: The most predictions to use.

        Returns:
            An entry like those of `evalImgs`, or None if neither side has boxes.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> evaluator = COCOeval(coco, coco.loadRes("examples/coco/predictions.json"), "bbox")
            >>> evaluator.evaluate()
            >>> evaluator.evaluateImg(1, 1, [0, 1e10], 100)["gtIds"]
            [1, 2]
        """
        p = self.params
        if answers := self._valid_answers():
            found: Record | None = answers.entry(imgId, catId, aRng, maxDet, p, self.ious)
            if found is not UNKNOWN:
                return found
        annotations = cells.in_cell(self._gts, p, imgId, catId)
        predictions = cells.in_cell(self._dts, p, imgId, catId)
        if not annotations and not predictions:
            return None
        cell, predictions = (imgId, catId, aRng, maxDet), cells.best_first(predictions, maxDet)
        return cells.matched(cell, p.iouThrs, self.ious, annotations, predictions)

    def _require_accumulated(self) -> Accumulation | None:
        """Returns the accumulation, unless `eval` has been built and may have been edited."""
        untouched = None if "eval" in vars(self) else self._accumulated
        if not (untouched or self.eval):
            raise RuntimeError("summarize() needs accumulate() first")
        return untouched[0] if untouched else None

    def _table(self, stats: list[Stat]) -> PrecisionRecallTable:
        """What these figures are means of."""
        p, needed = self.params, {stat.cap for stat in stats if not stat.is_recall}
        chosen = [index for index, cap in enumerate(p.maxDets) if cap in needed]
        if untouched := self._require_accumulated():
            recall, precision = untouched.tables(chosen)
        else:
            recall, precision = self.eval["recall"], self.eval["precision"][..., chosen]
        axes = list(p.iouThrs), p.areaRngLbl, p.maxDets, [p.maxDets[index] for index in chosen]
        return PrecisionRecallTable(recall[:, None], precision, *axes)

    def _prepare(self) -> None:
        """Groups the records of `params` into `_gts` and `_dts`, and clears earlier results."""
        iou_type, grid = self.params.iouType, Grid.of(self.params)
        require_choice("params.iouType", iou_type, IOU_TYPES)
        self._require_both_sides()
        if iou_type != "bbox":
            real("COCOeval", f"iouType={iou_type!r}")
        # An override may use another kind of box.
        matching = (
            self._select(grid) if iou_type == "bbox" and is_stock(self, "computeIoU") else None
        )
        self._answers = None
        if matching and fits_engine(grid) and is_stock(self, "_prepare", "evaluateImg"):
            self._start_over(matching)
            self._answers = Answers(matching)
        else:
            vars(self).update(self._cells(grid, iou_type))
        self.evalImgs, self.eval = defaultdict(list), {}

    def _valid_answers(self) -> Answers | None:
        """A caller who has the cells may have changed them."""
        state = self.__dict__
        return None if "_gts" in state or "_dts" in state else self._answers

    def _cells(self, grid: Grid, iou_type: str) -> dict[str, Any]:
        sides = zip(("_gts", "_dts"), (self.cocoGt, self.cocoDt), ROLES, strict=True)
        return {name: cells.prepared(coco, role, grid, iou_type) for name, coco, role in sides}

    def _start_over(self, matching: Matching | None) -> None:
        self._matching, self._matched = matching, (self.cocoGt, self.cocoDt)
        self._accumulated = self._answers = None
        forget(self, "evalImgs", "ious", "eval", "_gts", "_dts")

    def _require_both_sides(self) -> None:
        for name in ("cocoGt", "cocoDt"):
            if getattr(self, name) is None:
                raise InputError(f"{name}: got None, expected a COCO by the time of evaluation")

    def _choose(self, grid: Grid, listed: list[Any]) -> Matching:
        complete = set(grid.categories.tolist()).issuperset(listed)
        sides = zip((self.cocoGt, self.cocoDt), ROLES, strict=True)
        return Matching(grid, *(choose(*side, grid, all_categories=complete) for side in sides))

    def _select(self, grid: Grid) -> Matching:
        self._require_both_sides()
        matching = self._choose(grid, listed := self.cocoGt.getCatIds())
        found = find_problems(
            matching, self.cocoGt, self.cocoDt, listed, check_units=self.check_units
        )
        for kind, text in list(found):
            if kind not in self._warned:  # Once, not for every batch.
                warn(text)
                self._warned |= {kind}
        return matching

    def _build_entries(self) -> None:
        matching = self._matching
        entries = defaultdict(list) if matching is None else EvalImgsStore.of(matching).entries()
        supply(self, evalImgs=entries)

    def _build_ious(self) -> None:
        supply(self, ious={} if self._matching is None else EvalImgsStore.of(self._matching).ious())

    def _build_eval(self) -> None:
        done = self._accumulated
        supply(self, eval={} if done is None else done[0].to_dict(done[1]))
        self._accumulated = None

    def _build_cells(self) -> None:
        if self._matching is None:
            return supply(self, _gts=defaultdict(list), _dts=defaultdict(list))
        then = copy.copy(self)
        then.cocoGt, then.cocoDt = self._matched
        return supply(self, **then._cells(self._matching.grid, "bbox"))
