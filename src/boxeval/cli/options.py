"""The options that several commands have. They are named as the library's keywords."""

from __future__ import annotations

import re
from argparse import SUPPRESS, ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import boxeval
from boxeval import InputError
from boxeval.cli.flags import as_flag

# The options that were given, by keyword. Commands leave all defaults to the library.
Given: TypeAlias = dict[str, Any]

# Below this, reading the boxes whole is quickest and needs about a gigabyte at most.
LARGEST_IN_MEMORY = 1 << 28


def _label_offset(text: str) -> int | str:
    return text if text == "coco" else int(text)


def _min_score(text: str) -> float | dict[str, float]:
    try:
        pairs = [entry.rpartition("=") for entry in re.findall(r"(.+?=[^,=]*|.+)(?:,|$)", text)]
        return (
            {name.strip(): float(score) for name, _, score in pairs} if "=" in text else float(text)
        )
    except ValueError:
        raise ArgumentTypeError(f"got {text!r}, expected a score, or CLASS=SCORE,...") from None


def _image_size(text: str) -> tuple[int, int]:
    if not (size := re.fullmatch(r"(\d{1,9})\s*[xX×,]\s*(\d{1,9})", text)):
        raise ArgumentTypeError(f"got {text!r}, expected WIDTHxHEIGHT, such as 1280x720")
    return int(size[1]), int(size[2])


_READING: dict[str, tuple[str, Given]] = {
    "format": (
        "coco, mot, kitti, yolo, text, voc, voc_results, cvat, csv, tsv, jsonl or parquet.",
        {},
    ),
    "split": ("Which part of a data set, such as val or test.", {}),
    "encoding": ("The encoding of text that is not UTF-8, such as utf-16.", {}),
    "box_format": ("xyxy, xywh or cxcywh; where the files do not say.", {}),
    "names": ("Class names: a data.yaml, or a file with one on each line.", {}),
    "columns": ("Such as frame=shot or boxes=a,b,c,d. Repeat for more.", {"action": "append"}),
    "frame_offset": ("Add this to the frame numbers (of the predictions).", {"type": int}),
    "label_offset": (
        "Add this to the class numbers (of the predictions).",
        {"type": _label_offset},
    ),
    "score_column": ("In YOLO and text files: second, last or none.", {}),
    "decimal": ("The decimal mark, where 1,234 is unclear.", {}),
    "files_are": ("The tables in a folder: sequences or parts.", {}),
    "normalized": ("Coordinates are shares of the image.", {"action": BooleanOptionalAction}),
    "images": ("The folder of images, for their sizes.", {}),
    "image_size": ("The WIDTHxHEIGHT of every image.", {"type": _image_size}),
    "drop_invalid": ("Leave out boxes that are not valid.", {"action": "store_true"}),
}
_SIDES = ("annotation", "prediction")


def add_paths(parser: ArgumentParser, *, predictions: str | None = None) -> None:
    """`predictions` is how many paths they may have, as argparse spells it."""
    parser.add_argument("annotation_path", metavar="ANNOTATIONS", help="A file or folder.")
    text = "One or more." if predictions == "+" else "Likewise."
    count: Given = {"nargs": predictions} if predictions else {}
    parser.add_argument("prediction_path", metavar="PREDICTIONS", help=text, **count)
    parser.add_argument("--json", action="store_true", help="Print only the result, as JSON.")


def add_reading(parser: ArgumentParser, *, sides: bool = True) -> None:
    one_side = "For one side alone, write --annotation-format, --prediction-names and so on."
    add = parser.add_argument_group("reading", one_side if sides else None).add_argument
    for name, (text, keywords) in _READING.items():
        add(as_flag(name, None), help=text, **keywords)
        for side in _SIDES if sides else ():
            add(as_flag(f"{side}_{name}", None), help=SUPPRESS, **keywords)


def describe_reading(given: Given) -> list[str]:
    """A line with the options for reading that were given, since they change the figures too."""
    flags = [as_flag(name, repr(given[name])) for name in _READING if name in given]
    for side in _SIDES:
        own = vars(given.get(f"{side}_options", boxeval.ReadOptions()))
        flags += [
            as_flag(f"{side}_{k}", repr(v))
            for k, v in own.items()
            if v is not None and v is not False
        ]
    return [f"read with {' '.join(flags)}"] if flags else []


def add_scoring(parser: ArgumentParser, *repeated: str, with_rule: bool = True) -> None:
    """The options named in `repeated` may be given several times."""
    add = parser.add_argument_group("scoring").add_argument
    for name, kind, text in (
        ("rule", str, "hungarian (default), gated or greedy. For mAP, under plain only."),
        ("min_iou", float, "The least IoU of an accepted pair; 0.5 unless a protocol says."),
        ("min_score", _min_score, "Keep predictions with at least this score; or cat=0.4,dog=0.7."),
        ("margin", float, "Use this margin instead of the region's own."),
        ("latency", float, "Score what a live system would show, if a frame takes these seconds."),
    )[0 if with_rule else 1 :]:
        action, more = ("append", " Repeat it for several.") if name in repeated else ("store", "")
        add(f"--{name.replace('_', '-')}", type=kind, action=action, help=text + more)
    add("--fps", type=float, help="Frames per second, unless the annotations state them.")
    add("--workers", type=int, help="With --latency: frames worked on at once; 1, or 0 for any.")
    add("--region", help="Keep predictions inside the region in this JSON file.")
    add("--class-agnostic", action="store_true", help="Match across labels.")
    add("--scope", help="If the sides cover different footage: all, annotated or shared.")
    add("--benchmark", help="Remove what mot15, mot17, mot20 or kitti does not score; or none.")
    add("--threads", type=int, help="The default is every CPU that is allowed.")
    add("--backend", help="native, scipy or python.")
    add("--check", action=BooleanOptionalAction, help="Refuse sides that do not fit (default).")


def add_protocol(parser: ArgumentParser, text: str) -> None:
    add = parser.add_argument_group("protocol").add_argument
    names = "coco, lvis, voc07, voc12, ultralytics, openimages, ilsvrc or plain"
    add("--protocol", help=f"{names}. {text}")
    add("--max-predictions", type=int, action="append", help="A cap, or several. 0 lifts it.")
    add("--area-ranges", action="append", help="NAME=SMALLEST:LARGEST, or several, or none.")
    add("--method", help="trapezoid, all_points, 11_point, 101_point or 101_trapezoid.")
    add("--image-labels", metavar="CSV", help="For openimages: the verified labels of the images.")
    add("--hierarchy", metavar="JSON", help="For openimages: the tree of classes.")


def add_choice(parser: ArgumentParser, verb: str) -> None:
    """For the commands that work with any metric."""
    parser.add_argument("--tracks", action="store_true", help=f"{verb} the tracking metrics.")
    parser.add_argument("--metric", help=f"{verb} corloc, miss_rate or calibration.")
    parser.add_argument("--label", help="With miss_rate: one class.")
    add_protocol(parser, f"{verb} its mAP instead of the counts.")


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")


def as_keywords(given: Given) -> Given:
    """Turns the options' text into the values that the library takes."""
    given = {k: _columns(v) if k.endswith("columns") else v for k, v in given.items()}
    for side in _SIDES:
        if own := {k: given.pop(f"{side}_{k}") for k in _READING if f"{side}_{k}" in given}:
            given[f"{side}_options"] = boxeval.ReadOptions(**own)
    if "region" in given:
        given["region"] = boxeval.Region.load(given["region"])
    if isinstance(given.get("margin"), float):
        if "region" not in given:
            raise InputError("--margin needs --region")
        given["region"] = given["region"].with_margin(given.pop("margin"))
    if "max_predictions" in given:
        given["max_predictions"] = [cap or None for cap in given["max_predictions"]]
    if given.get("workers") == 0:
        given["workers"] = None
    for name in ("min_iou", "max_predictions", "latency"):
        if isinstance(given.get(name), list) and len(given[name]) == 1:
            (given[name],) = given[name]
    if "area_ranges" in given:
        given["area_ranges"] = dict(_area_range(t) for t in given["area_ranges"] if t != "none")
    return given


def read_sides(given: Given) -> tuple[boxeval.Boxes, boxeval.Boxes]:
    """Reads both sides, and takes the options for that out of `given`."""
    names = {f"{side}_{part}" for side in _SIDES for part in ("path", "options")}
    names |= vars(boxeval.ReadOptions()).keys() - {"threads"}
    reading = {name: given.pop(name) for name in names & given.keys()}
    return boxeval.formats.read_pair(**reading, threads=given.get("threads"))


def evaluate_files(given: Given) -> Any:
    with _executor_at(given.pop("scheduler", None)) as executor:
        return boxeval.evaluate_files(**given, executor=executor, stream_above=LARGEST_IN_MEMORY)


@contextmanager
def _executor_at(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client

        client = Client(scheduler)
    except ImportError:
        raise InputError("--scheduler needs Dask: install boxeval with its `dask` extra") from None
    except ValueError as error:
        raise InputError(f"--scheduler: got {scheduler!r}: {error}") from None
    with client:
        yield client


def _columns(entries: list[str]) -> Given:
    columns: Given = {}
    for entry in entries:
        field, equals, name = entry.partition("=")
        if not equals:
            raise InputError(f"--columns: got {entry!r}, expected FIELD=NAME, such as frame=shot")
        columns[field] = (name.split(",") if field == "boxes" else name) if name else None
    return columns


def _area_range(text: str) -> tuple[str, list[float]]:
    name, _, bounds = text.partition("=")
    try:
        return name, [float(bound) for bound in bounds.split(":")]
    except ValueError:
        raise InputError(f"--area-ranges: got {text!r}, expected NAME=SMALLEST:LARGEST") from None
