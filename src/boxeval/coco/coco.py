"""`COCO`: an annotation file or a set of results, with pycocotools' indexes and queries."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from boxeval.coco.faster_queries import FasterQueries
from boxeval.coco.files import File
from boxeval.coco.lazy import BuiltOnTouch, QuicklyCopied, forget, supply
from boxeval.coco.original import FASTER, PYCOCOTOOLS, real
from boxeval.coco.results import checked_array, load_results
from boxeval.coco.selection import records_in
from boxeval.coco.sources import (
    DICTS,
    AnnotationFile,
    Source,
    as_number,
    as_scalar,
    records_of_array,
    scored_from,
    untouched,
)
from boxeval.coco.tables import Record
from boxeval.data.arrays import Array
from boxeval.errors import InputError, as_list


class COCO(QuicklyCopied, FasterQueries):
    """Replaces `pycocotools.coco.COCO` and `faster_coco_eval.COCO`.

    Loaded data stays in columns until `dataset` or an index is first used. Then all of them are
    built, and only they are read from then on. So edits take effect as they do in pycocotools.

    Args:
        annotation_file: A COCO JSON file or its dict. Without one, assign `dataset` and call
            `createIndex`.
        use_deepcopy: Copies a dict's records, which are otherwise shared.
        print_function: Has no effect, as there are no progress lines.

    Example:
        >>> len(COCO("examples/coco/annotations.json").imgs)
        40
    """

    dataset: BuiltOnTouch[Record] = BuiltOnTouch("_build")
    anns: BuiltOnTouch[dict[Any, Record]] = BuiltOnTouch("_build")
    imgs: BuiltOnTouch[dict[Any, Record]] = BuiltOnTouch("_build")
    cats: BuiltOnTouch[dict[Any, Record]] = BuiltOnTouch("_build")
    imgToAnns: BuiltOnTouch[dict[Any, list[Record]]] = BuiltOnTouch("_build")
    catToImgs: BuiltOnTouch[dict[Any, list[Any]]] = BuiltOnTouch("_build")

    _source: Source | None = None

    def __init__(
        self,
        annotation_file: str | os.PathLike[str] | Record | None = None,
        use_deepcopy: bool = False,
        print_function: Any = None,
    ) -> None:
        forget(self, *DICTS)
        self._source, self.annotation_file = None, annotation_file
        if isinstance(annotation_file, dict):
            self.dataset = self.load_json(annotation_file, use_deepcopy)
            self.createIndex()
        elif annotation_file is not None:
            self._load(annotation_file)

    def _load(self, path: str | os.PathLike[str]) -> None:
        file = File(path)
        columns = file.columns(annotations=True)
        source = None if columns is None else AnnotationFile.of(columns, file.text)
        if source is not None and file.is_unchanged():
            self._source = source
        else:
            dataset = file.text.parse()
            if not isinstance(dataset, dict):
                raise InputError(
                    f"{file.path}: got a {type(dataset).__name__}, expected an object with images, "
                    "annotations and categories; results are loaded with loadRes"
                )
            self.dataset = dataset
        self.createIndex()

    def _build(self) -> None:
        source = self._source
        dataset = {} if source is None else source.build()
        supply(self, dataset=dataset, **_indexes(dataset))
        self._source = None

    def createIndex(self) -> None:
        """Rebuilds the indexes from `dataset`.

        Example:
            >>> coco = COCO()
            >>> coco.dataset = {"images": [{"id": 7}]}
            >>> coco.createIndex()
            >>> coco.imgs
            {7: {'id': 7}}
        """
        if untouched(self) is None:
            for name, index in _indexes(self.dataset).items():
                setattr(self, name, index)
            self._source = None

    def info(self) -> None:
        """Prints the file's `info`.

        Example:
            >>> COCO("examples/coco/annotations.json").info()
            description: Synthetic boxes
        """
        for key, value in self.dataset.get("info", {}).items():
            print(f"{key}: {value}")

    def getAnnIds(
        self, imgIds: Any = (), catIds: Any = (), areaRng: Any = (), iscrowd: Any = None
    ) -> list[Any]:
        """Finds the annotations that pass every given filter.

        Args:
            imgIds, catIds: One id or several.
            areaRng: [smallest, largest] area. Both ends are excluded.
            iscrowd: True for only crowds, False for no crowds.

        Returns:
            The ids of the annotations.

        Example:
            >>> COCO("examples/coco/annotations.json").getAnnIds(imgIds=1, catIds=1)
            [1, 2]
        """
        records = records_in(self, as_list(imgIds), as_list(catIds))
        if len(areaRng):
            records = (record for record in records if areaRng[0] < area_of(record) < areaRng[1])
        if iscrowd is not None:
            records = (record for record in records if record.get("iscrowd", 0) == iscrowd)
        return [record["id"] for record in records]

    def getCatIds(self, catNms: Any = (), supNms: Any = (), catIds: Any = ()) -> list[Any]:
        """Finds the categories that pass every given filter.

        Args:
            catNms, supNms: One name or several, of categories and of supercategories.
            catIds: One id or several.

        Returns:
            The ids of the categories.

        Example:
            >>> COCO("examples/coco/annotations.json").getCatIds(catNms=["dog"])
            [3]
        """
        filters = [
            ("name", as_list(catNms)),
            ("supercategory", as_list(supNms)),
            ("id", as_list(catIds)),
        ]
        filters = [(key, wanted) for key, wanted in filters if wanted not in ([], [""])]
        if not filters and isinstance(source := untouched(self), AnnotationFile):
            return list(source.category_ids)
        categories = self.dataset.get("categories", ())
        for key, wanted in filters:
            categories = [category for category in categories if category[key] in wanted]
        return [category["id"] for category in categories]

    def getImgIds(self, imgIds: Any = (), catIds: Any = ()) -> list[Any]:
        """Finds the images that have annotations of all the given categories.

        Args:
            imgIds: The images to choose from. The default is all.
            catIds: One id or several.

        Returns:
            The ids of the images.

        Example:
            >>> COCO("examples/coco/annotations.json").getImgIds()[:3]
            [1, 2, 3]
        """
        images, categories = as_list(imgIds), as_list(catIds)
        if not images and not categories:
            source = untouched(self)
            return list(source.image_ids if isinstance(source, AnnotationFile) else self.imgs)
        groups = [images] if images else []
        groups += [self.catToImgs.get(category, []) for category in categories]
        return list(set.intersection(*map(set, groups)) if groups[1:] else set(groups[0]))

    def loadAnns(self, ids: Any = ()) -> list[Record]:
        """Looks up annotations.

        Args:
            ids: One annotation id or several.

        Returns:
            Their dicts, which are not copies.

        Example:
            >>> COCO("examples/coco/annotations.json").loadAnns(1)[0]["bbox"]
            [261.3, 210.9, 36.7, 39.8]
        """
        return [self.anns[key] for key in as_list(ids)]

    def loadCats(self, ids: Any = ()) -> list[Record]:
        """Looks up categories.

        Args:
            ids: One category id or several.

        Returns:
            Their dicts, which are not copies.

        Example:
            >>> COCO("examples/coco/annotations.json").loadCats(3)[0]["name"]
            'dog'
        """
        return [self.cats[key] for key in as_list(ids)]

    def loadImgs(self, ids: Any = ()) -> list[Record]:
        """Looks up images.

        Args:
            ids: One image id or several.

        Returns:
            Their dicts, which are not copies.

        Example:
            >>> COCO("examples/coco/annotations.json").loadImgs(1)[0]["file_name"]
            '001.jpg'
        """
        return [self.imgs[key] for key in as_list(ids)]

    def loadRes(
        self, resFile: str | os.PathLike[str] | list[Record] | Array, min_score: float = 0
    ) -> COCO:
        """Loads a copy of a detector's results. Later changes to the input have no effect.

        Args:
            resFile: A JSON file, a list of dicts, or an array as `loadNumpyAnnotations` takes it.
            min_score: Unless it is 0, results with a lower score are left out.

        Returns:
            A new `COCO` with these images and categories, and the results as its annotations.

        Example:
            >>> results = [{"image_id": 1, "category_id": 3, "bbox": [0, 0, 4, 3], "score": 0.9}]
            >>> COCO("examples/coco/annotations.json").loadRes(results).anns[1]["area"]
            12
        """
        loaded, results = load_results(self, resFile), COCO()
        if isinstance(loaded, Source):
            results._source = scored_from(loaded, min_score) if min_score else loaded
            return results
        if min_score:
            kept = [each for each in loaded["annotations"] if each.get("score", 1) >= min_score]
            loaded["annotations"] = [each | {"id": k} for k, each in enumerate(kept, 1)]
        results.dataset = loaded
        results.createIndex()
        return results

    def loadNumpyAnnotations(self, data: Array) -> list[Record]:
        """Converts an array of results to dicts.

        Args:
            data: N × 7 numbers: image id, x, y, width, height, score and category id.

        Returns:
            One dict per row.

        Example:
            >>> import numpy as np
            >>> (record,) = COCO().loadNumpyAnnotations(np.array([[1, 0, 0, 4, 3, 0.9, 3]]))
            >>> record["image_id"], record["category_id"]
            (1, 3)
        """
        return records_of_array(checked_array(data))

    def showAnns(self, anns: list[Record], draw_bbox: bool = False) -> Any:
        """Draws masks and keypoints with pyplot, or prints captions. Needs pycocotools.

        Args:
            anns: Annotations that have `segmentation`, `keypoints` or `caption`.
            draw_bbox: Also draws their boxes.

        Returns:
            None, or 0 if `anns` is empty.

        Example:
            >>> COCO().showAnns([{"caption": "A dog on a bicycle"}])
            A dog on a bicycle
        """
        return real("COCO", "showAnns", PYCOCOTOOLS, FASTER).showAnns(self, anns, draw_bbox)

    def download(self, tarDir: str | None = None, imgIds: Any = ()) -> Any:
        """Downloads the images that a folder lacks, from their `coco_url`. Needs pycocotools.

        Args:
            tarDir: The folder. It is created if needed.
            imgIds: The images to download. The default is all.

        Returns:
            None, or -1 if `tarDir` is not given.

        Example:
            >>> COCO().download("images")  # This data set has no images.
            >>> os.listdir("images")
            []
        """
        return real("COCO", "download").download(self, tarDir, imgIds)

    def annToRLE(self, ann: Record) -> Any:
        """Converts an annotation's segmentation to run-length encoding. Needs pycocotools.

        Args:
            ann: An annotation with `image_id` and `segmentation`.

        Returns:
            A dict with the image's `size` and the encoded `counts`.

        Example:
            >>> square = {"image_id": 1, "segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]}
            >>> COCO("examples/coco/annotations.json").annToRLE(square)["size"]
            [480, 640]
        """
        return real("COCO", "annToRLE", PYCOCOTOOLS, FASTER).annToRLE(self, ann)

    def annToMask(self, ann: Record) -> Any:
        """Converts an annotation's segmentation to a mask. Needs pycocotools.

        Args:
            ann: An annotation with `image_id` and `segmentation`.

        Returns:
            An array of height × width, with 1 inside the object and 0 outside.

        Example:
            >>> square = {"image_id": 1, "segmentation": [[0, 0, 4, 0, 4, 4, 0, 4]]}
            >>> int(COCO("examples/coco/annotations.json").annToMask(square).sum())
            16
        """
        return real("COCO", "annToMask", PYCOCOTOOLS, FASTER).annToMask(self, ann)


def area_of(record: Record) -> Any:
    area = record.get("area")
    if area is None:
        width, height = map(as_number, record["bbox"][2:4])
        return width * height
    return as_number(area)


def _indexes(dataset: Record) -> dict[str, Any]:
    def column(name: str, key: str) -> list[Any]:
        records = dataset.get(name, ())
        try:
            values = [record[key] for record in records]
            is_plain = set(map(type, values)) <= {int, str}
            return values if is_plain else list(map(as_scalar, values))
        except (KeyError, TypeError):
            has_key = [hasattr(record, "keys") and key in record for record in records]
            row = has_key.index(False)
            raise InputError(f"{name}[{row}]: got no {key}, expected one in every record") from None

    def by_id(name: str) -> dict[Any, Record]:
        return dict(zip(column(name, "id"), dataset.get(name, ()), strict=True))

    def grouped(keys: list[Any], values: Iterable[Any]) -> dict[Any, list[Any]]:
        groups = defaultdict(list)
        for key, value in zip(keys, values, strict=False):
            groups[key].append(value)
        return groups

    images = column("annotations", "image_id")
    categories = column("annotations", "category_id") if "categories" in dataset else []
    return {
        "anns": by_id("annotations"),
        "imgs": by_id("images"),
        "cats": by_id("categories"),
        "imgToAnns": grouped(images, dataset.get("annotations", ())),
        "catToImgs": grouped(categories, images),
    }
