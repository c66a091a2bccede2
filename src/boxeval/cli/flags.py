"""Rewrites the library's messages, which name Python keywords, to name the commands' flags."""

from __future__ import annotations

import re

import boxeval
from boxeval.support.text import respell

# The keywords whose flags have other names.
_RENAMED = {"min_ious": "min_iou", "min_scores": "min_score", "margins": "margin", "rules": "rule"}
_OTHERS = (
    "annotation_options prediction_options rule min_iou min_score region class_agnostic backend "
    "check benchmark scope protocol max_predictions area_ranges method sample seed like between "
    "first_frame worst fps frames unit block latency workers image_labels hierarchy metric label "
    "figure min_precision min_recall"
)


def with_flags(message: str) -> str:
    message = re.sub(r"(?<=map them with )relabel(,| or) | or relabel$", "", message)
    # "the predictions with box_format='xyxy'" is about one side alone.
    message = re.sub(
        r"the (annotation|prediction)s with (box_format='\w+')",
        r"the \1s with \1_options=ReadOptions(\2)",
        message,
    )
    names = {*vars(boxeval.ReadOptions()), *_OTHERS.split(), *_RENAMED}
    return respell(message, names, as_flag)


def as_flag(name: str, value: str | None) -> str:
    """`value` is as Python spells it."""
    if inner := re.fullmatch(r"ReadOptions\((\w+)=(.*)\)", value or ""):
        return as_flag(f"{name.removesuffix('options')}{inner[1]}", inner[2])
    flag = _RENAMED.get(name, name).replace("_", "-")
    if value in (None, "...", "True", "False"):
        return f"--no-{flag}" if value == "False" else f"--{flag}"
    if column := re.fullmatch(r"\{'(\w+)': (.*)\}", str(value)):
        given = {"None": "", "[four names]": "A,B,C,D"}.get(column[2], column[2])
        return f"--{flag} {column[1]}={_unquoted(given)}"
    return f"--{flag} {_unquoted(str(value))}"


def _unquoted(text: str) -> str:
    return text[1:-1] if re.fullmatch(r"'[\w.,-]+'", text) else text
