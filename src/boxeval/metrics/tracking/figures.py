"""TrackEval's figures, from the sums of any videos. Each has one value per group of videos."""

from __future__ import annotations

from typing import Any

import numpy as np

from boxeval.data.arrays import Array
from boxeval.metrics.tracking.videos import ALPHAS


def summed(videos: dict[str, Array], group_of: Array, groups: int) -> dict[str, Array]:
    """Sequences and classes combine by adding these up."""
    sums = {}
    for name, column in videos.items():
        sums[name] = np.zeros((groups, *column.shape[1:]), column.dtype)
        np.add.at(sums[name], group_of, column)
    return sums


def by_alpha(sums: dict[str, Array]) -> dict[str, Array]:
    """Each figure is groups × alphas."""
    tp, iou, accuracy, recall, precision = sums["hota"].reshape(-1, 5, len(ALPHAS)).swapaxes(0, 1)
    tp = tp.astype(np.int64)
    fn, fp = sums["GT_Dets"][:, None] - tp, sums["Dets"][:, None] - tp
    detection, association = _ratio(tp, tp + fn + fp), _ratio(accuracy, tp)
    return {
        "HOTA": np.sqrt(detection * association),
        "DetA": detection,
        "AssA": association,
        "LocA": np.where(tp > 0, _ratio(iou, tp), 1.0),
        "DetRe": _ratio(tp, tp + fn),
        "DetPr": _ratio(tp, tp + fp),
        "AssRe": _ratio(recall, tp),
        "AssPr": _ratio(precision, tp),
        "OWTA": np.sqrt(_ratio(tp, tp + fn) * association),
        "HOTA_TP": tp,
        "HOTA_FN": fn,
        "HOTA_FP": fp,
    }


def figures(sums: dict[str, Array]) -> dict[str, Array]:
    hota = {name: each for name, each in by_alpha(sums).items() if each.dtype.kind == "f"}
    annotations, predictions, tracks = sums["GT_Dets"], sums["Dets"], sums["GT_IDs"]
    tp, switches, idtp = sums["CLR_TP"], sums["IDSW"], sums["IDTP"]
    fp, mean_boxes = predictions - tp, (annotations + predictions) / 2
    tracked = {"MT": sums["MT"], "PT": tracks - sums["MT"] - sums["ML"], "ML": sums["ML"]}
    return {
        **{name: each.mean(axis=1) for name, each in hota.items()},
        "HOTA(0)": hota["HOTA"][:, 0],
        "LocA(0)": hota["LocA"][:, 0],
        "HOTALocA(0)": hota["HOTA"][:, 0] * hota["LocA"][:, 0],
        "MOTA": _ratio(tp - fp - switches, annotations),
        "MOTP": _ratio(sums["iou"], tp),
        "MODA": _ratio(tp - fp, annotations),
        "sMOTA": _ratio(sums["iou"] - fp - switches, annotations),
        "CLR_Re": _ratio(tp, annotations),
        "CLR_Pr": _ratio(tp, predictions),
        "CLR_F1": _ratio(tp, mean_boxes),
        **{f"{name}R": _ratio(count, tracks) for name, count in tracked.items()},
        "CLR_TP": tp,
        "CLR_FN": annotations - tp,
        "CLR_FP": fp,
        "IDSW": switches,
        "Frag": sums["Frag"],
        **tracked,
        "IDF1": _ratio(idtp, mean_boxes),
        "IDR": _ratio(idtp, annotations),
        "IDP": _ratio(idtp, predictions),
        "IDTP": idtp,
        "IDFN": annotations - idtp,
        "IDFP": predictions - idtp,
        **{name: sums[name] for name in ("Dets", "GT_Dets", "IDs", "GT_IDs")},
    }


def _ratio(part: Any, whole: Any) -> Array:
    ratio: Array = part / np.maximum(whole, 1)
    return ratio
