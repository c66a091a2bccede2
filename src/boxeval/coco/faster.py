"""`COCOeval_faster`: faster-coco-eval's evaluator, as a layer on `COCOeval`."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from boxeval.coco.accumulation import summary_line
from boxeval.coco.cocoeval import COCOeval
from boxeval.coco.faster_queries import LOG, alias
from boxeval.coco.federated import federated
from boxeval.coco.matching import Matching
from boxeval.coco.original import FASTER, real
from boxeval.coco.params import Grid, Params
from boxeval.data.arrays import Floats
from boxeval.errors import InputError
from boxeval.metrics.summary import PrecisionRecallTable, Stat

_USUAL_RECALLS = ("AR_all", "AR_second", "AR_third")


def _original(purpose: str) -> Any:
    return real("COCOeval_faster", purpose, FASTER)


def _call_original(name: str, /, *arguments: Any, **keywords: Any) -> Any:
    return getattr(_original(name), name)(*arguments, **keywords)


class FasterParams(Params):
    img_ids, cat_ids, use_cats = alias("imgIds"), alias("catIds"), alias("useCats")
    iou_type, iou_thrs, rec_thrs = alias("iouType"), alias("iouThrs"), alias("recThrs")
    max_dets, area_rng, area_rng_lbl = alias("maxDets"), alias("areaRng"), alias("areaRngLbl")


class COCOeval_faster(COCOeval):
    """Replaces `faster_coco_eval.COCOeval_faster`.

    With another `iouType` than "bbox", or with `extra_calc`, the real package does all the work.

    Args:
        cocoGt, cocoDt, iouType: As for `COCOeval`.
        ranges: {name: [smallest, largest]}, in place of the areas small, medium and large.
        print_function: Takes each line of the summary. The default logs it at the level INFO.
        lvis_style: Uses LVIS's lists of absent and of incompletely annotated categories.
        separate_eval: Leaves `eval` to `accumulate`, which reads `_evalImgs_cpp`.
        extra_calc, kpt_oks_sigmas, use_area: For the real package.
        *more: Its further arguments, which do not concern boxes.
        **others: The same, by name.

    Attributes:
        all_stats: `stats`, then AR at IoU 0.5 and 0.75, then with `lvis_style` APr, APc and APf.
        stats_as_dict: `all_stats` by name.

    Example:
        >>> from boxeval.coco import COCO
        >>> coco = COCO("examples/coco/annotations.json")
        >>> COCOeval_faster(coco, iouType="bbox", ranges={"tiny": [0, 256]}).params.areaRngLbl
        ['all', 'tiny']
    """

    _evalImgs_cpp = alias("evalImgs")
    _default_print: Any = staticmethod(LOG.info)
    extra_calc = matched = False

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Mapping[str, Any] | None = None,
        print_function: Callable[[str], object] | None = None,
        extra_calc: bool = False,
        kpt_oks_sigmas: Any = None,
        use_area: bool = True,
        lvis_style: bool = False,
        separate_eval: bool = False,
        *more: Any,
        **others: Any,
    ) -> None:
        print_function = print_function or self._default_print
        if iouType != "bbox" or extra_calc:
            original = _original("extra_calc" if extra_calc else f"iouType={iouType!r}")
            ours: type = type(self)
            self.__class__ = _handed_over(ours, original)
            first = cocoGt, cocoDt, iouType, ranges, print_function, extra_calc, kpt_oks_sigmas
            original.__init__(self, *first, use_area, lvis_style, separate_eval, *more, **others)
            return
        super().__init__(cocoGt, cocoDt, iouType)
        self.params.__class__ = FasterParams
        if ranges is not None:
            self.params.areaRng[1:], self.params.areaRngLbl[1:] = ranges.values(), ranges
        self.print_function = print_function
        self.lvis_style, self.separate_eval = lvis_style, separate_eval

    def evaluate(self) -> None:
        """Matches predictions to annotations. Without `separate_eval`, it also accumulates.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> results = coco.loadRes("examples/coco/predictions.json")
            >>> evaluator = COCOeval_faster(coco, results, "bbox")
            >>> evaluator.evaluate()
            >>> evaluator.eval["recall"].shape
            (10, 3, 4, 3)
        """
        super().evaluate()
        if not self.separate_eval:
            super().accumulate(copy.copy(self._paramsEval))

    def accumulate(self, p: Any = None) -> None:
        """With `separate_eval`, computes `eval`. An image that was gathered twice counts once.

        Args:
            p: The `Params` to use. The default is `_paramsEval`.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> results = coco.loadRes("examples/coco/predictions.json")
            >>> evaluator = COCOeval_faster(coco, results, "bbox", separate_eval=True)
            >>> evaluator.evaluate()
            >>> evaluator.accumulate()
            >>> evaluator.eval["counts"]
            [10, 101, 3, 4, 3]
        """
        if self._paramsEval and "evalImgs" in vars(self):
            self.evalImgs = _without_repeats(self.evalImgs, self._paramsEval)
        if self.separate_eval or p is not None or not self._paramsEval:
            super().accumulate(p or copy.copy(self._paramsEval))

    def summarize(self) -> None:
        """Passes the figures to `print_function`, and keeps them in `stats` and `all_stats`.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> results = coco.loadRes("examples/coco/predictions.json")
            >>> evaluator = COCOeval_faster(coco, results, "bbox", print_function=print)
            >>> evaluator.evaluate()
            >>> evaluator.summarize()  # doctest: +ELLIPSIS
             Average Precision  (AP) @[ IoU=0.50:0.95 | area=   all | maxDets=100 ] = 0.358
             ...
        """
        stats = self._stats()
        if self.lvis_style:
            self.eval = self.eval  # Unlike a summary's own tables, it has every category.
        table = self._table(stats)
        figures = {stat: self._mean(table, stat) if stat.cap else 0.0 for stat in stats}
        for stat in sorted((stat for stat in stats if stat.cap), key=lambda stat: stat.is_recall):
            group = f"catIds={stat.frequency or 'all':>3}" if self.lvis_style else ""
            self.print_function(summary_line(stat, figures[stat], self.params, group))
        self.all_stats: Floats = np.array([figures[stat] for stat in stats])
        self.stats = self.all_stats[: -5 if self.lvis_style else -2]

    def run(self) -> None:
        """Evaluates, accumulates and summarises.

        Example:
            >>> from boxeval.coco import COCO
            >>> coco = COCO("examples/coco/annotations.json")
            >>> results = coco.loadRes("examples/coco/predictions.json")
            >>> evaluator = COCOeval_faster(coco, results, "bbox")
            >>> evaluator.run()
            >>> round(evaluator.stats_as_dict["AP_all"], 3)
            0.358
        """
        self.evaluate()
        self.accumulate()
        self.summarize()

    @property
    def stats_as_dict(self) -> dict[str, float]:
        names = (stat.name for stat in self._stats())
        return dict(zip(names, self.all_stats.tolist(), strict=True))

    def _with_matches(self) -> Any:
        """The real evaluator on the same input, for the figures that come from its `matched`."""
        twin = _original("this figure")(
            self.cocoGt, self.cocoDt, "bbox", lvis_style=self.lvis_style
        )
        vars(twin.params).update(vars(self.params))
        twin.print_function = LOG.debug
        twin.run()
        return twin

    extended_metrics = property(lambda self: self._with_matches().extended_metrics)
    compute_mIoU = property(lambda self: self._with_matches().compute_mIoU)
    compute_mAUC = property(lambda self: self._with_matches().compute_mAUC)
    # The real methods look this up under the name that is now ours.
    calc_auc: Any = staticmethod(partial(_call_original, "calc_auc"))

    def _stats(self) -> list[Stat]:
        """With `lvis_style` there are always three recalls. A cap of 0 marks one that is unused."""
        caps, areas = list(self.params.maxDets), self.params.areaRngLbl[1:]
        cap, names = caps[-1], [f"AR_{each}" for each in caps]
        if self.lvis_style or caps == [1, 10, 100]:
            names[:3], caps = _USUAL_RECALLS, caps + [0] * (3 - len(caps))
        return [
            Stat("AP_all", False, cap),
            *(Stat(f"AP_{iou}", False, cap, min_iou=iou / 100) for iou in (50, 75)),
            *(Stat(f"AP_{area}", False, cap, area) for area in areas),
            *(Stat(name, True, each) for name, each in zip(names, caps, strict=True)),
            *(Stat(f"AR_{area}", True, cap, area) for area in areas),
            *(Stat(f"AR_{iou}", True, cap, min_iou=iou / 100) for iou in (50, 75)),
            *(Stat(f"AP{group}", False, cap, frequency=group) for group in "rcf" * self.lvis_style),
        ]

    def _mean(self, table: PrecisionRecallTable, stat: Stat) -> float:
        if stat.frequency is None:
            return table.mean(stat)
        groups = [each.get("frequency") for each in self.cocoGt.loadCats(self._paramsEval.catIds)]
        if None in groups:
            raise InputError("lvis_style: got a category without a frequency, expected r, c or f")
        return table.mean(stat, (np.array(groups) == stat.frequency) & (table.by_class(stat) >= 0))

    def _choose(self, grid: Grid, listed: list[Any]) -> Matching:
        matching = super()._choose(grid, listed)
        return federated(matching, self.cocoGt.imgs) if self.lvis_style else matching

    def _cells(self, grid: Grid, iou_type: str) -> dict[str, Any]:
        cells = super()._cells(grid, iou_type)
        if self.lvis_style:
            table = self._choose(grid, self.cocoGt.getCatIds()).predictions.table
            areas = dict(zip(table.record_ids().tolist(), table.areas().tolist(), strict=True))
            kept = cells["_dts"].items()
            cells["_dts"] = defaultdict(list)
            for cell, records in kept:
                if records[0]["id"] in areas:
                    cells["_dts"][cell] = [each | {"area": areas[each["id"]]} for each in records]
        return cells


class PrintingCOCOeval(COCOeval_faster):
    """What `init_as_pycocotools()` puts in the place of pycocotools' `COCOeval`."""

    _default_print = staticmethod(print)


@cache
def _handed_over(ours: type, original: type) -> Any:
    """A class that finds the real methods before ours, but after those of a caller's subclass."""

    def reduce(self: Any, _protocol: int) -> tuple[Any, ...]:
        return _new_handed_over, (ours,), vars(self)

    if issubclass(ours, original):
        return ours
    bridge = type(original.__name__, (original, COCOeval_faster), {"__reduce_ex__": reduce})
    # The real class assigns this name, which must not lead to `evalImgs`.
    bridge._evalImgs_cpp = None  # type: ignore[attr-defined]
    return bridge if ours is COCOeval_faster else type(ours.__name__, (ours, bridge), {})


def _new_handed_over(ours: type) -> Any:
    return object.__new__(_handed_over(ours, _original("this pickled evaluator")))


def _without_repeats(entries: Any, p: Any) -> Any:
    """D-FINE and its relatives drop a sampler's padding from `imgIds`, but not from the entries."""
    rows, images = len(p.areaRng) * (len(p.catIds) if p.useCats else 1), len(p.imgIds)
    if len(entries) <= rows * images or len(entries) % rows:
        return entries
    table = np.fromiter(entries, object, len(entries)).reshape(rows, -1)
    first: dict[Any, int] = {}
    for column, own in enumerate(table.T):
        if (entry := next((each for each in own if each is not None), None)) is not None:
            first.setdefault(entry["image_id"], column)
    kept = np.full((rows, max(images, len(first))), None)
    kept[:, : len(first)] = table[:, list(first.values())]
    return kept.ravel().tolist()
