"""What faster-coco-eval's `COCO` has beyond that of pycocotools."""

from __future__ import annotations

import logging
import os
from collections.abc import Iterator
from functools import partialmethod
from typing import Any

from boxeval import _core
from boxeval.coco.files import File
from boxeval.coco.original import FASTER, real
from boxeval.coco.selection import records_in
from boxeval.coco.tables import Record
from boxeval.errors import as_list

LOG = logging.getLogger("boxeval.coco")
_KEYWORDS = {
    "img_ids": "imgIds",
    "cat_ids": "catIds",
    "area_rng": "areaRng",
    "cat_names": "catNms",
    "sup_names": "supNms",
}


def alias(name: str) -> Any:
    """A second name for an attribute."""
    return property(lambda self: getattr(self, name), lambda self, to: setattr(self, name, to))


class FasterQueries:
    """A base of `COCO`."""

    img_ann_map, cat_img_map = alias("imgToAnns"), alias("catToImgs")
    annotation_file: Any = None
    print_function: Any = staticmethod(LOG.debug)

    def _in_camel_case(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        renamed = {_KEYWORDS.get(key, key): value for key, value in keywords.items()}
        return getattr(self, name)(*arguments, **renamed)

    get_ann_ids = partialmethod(_in_camel_case, "getAnnIds")
    get_cat_ids = partialmethod(_in_camel_case, "getCatIds")
    get_img_ids = partialmethod(_in_camel_case, "getImgIds")
    load_anns = partialmethod(_in_camel_case, "loadAnns")
    load_cats = partialmethod(_in_camel_case, "loadCats")
    load_imgs = partialmethod(_in_camel_case, "loadImgs")

    def _by_the_original(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return getattr(real("COCO", name, FASTER), name)(self, *arguments, **keywords)

    to_dict = partialmethod(_by_the_original, "to_dict")
    dump = partialmethod(_by_the_original, "dump")

    def __iter__(self) -> Iterator[tuple[str, Any]]:
        yield from self.to_dict().items()

    def getAnns(self, imgIds: Any = (), catIds: Any = ()) -> list[Record]:
        """Finds the annotations that pass both filters.

        Args:
            imgIds, catIds: One id or several. The default is all.

        Returns:
            Their dicts, which are not copies.

        Example:
            >>> from boxeval.coco import COCO
            >>> len(COCO("examples/coco/annotations.json").getAnns(imgIds=1, catIds=1))
            2
        """
        return list(records_in(self, as_list(imgIds), as_list(catIds)))

    @staticmethod
    def load_json(json_file: Any, use_deepcopy: bool = False) -> Any:
        """Parses a file, or copies what has been parsed.

        Args:
            json_file: A path, a dict or a list.
            use_deepcopy: Also copies what the dict or list holds.

        Returns:
            The dict or list.

        Example:
            >>> from boxeval.coco import COCO
            >>> len(COCO.load_json("examples/coco/annotations.json")["images"])
            40
        """
        if isinstance(json_file, str | os.PathLike):
            return File(json_file).text.parse()
        return _core.dropin.copy_nested(json_file, None) if use_deepcopy else json_file.copy()
