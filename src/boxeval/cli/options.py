"""Options that several commands have. They are named as the library's keywords."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from boxeval.cli.parameters import Option
from boxeval.errors import InputError

AsJson = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
RuleOption = Annotated[str, Option(help="hungarian, gated or greedy.")]
MinIou = Annotated[float, Option(help="The least IoU of an accepted pair.")]
BackendOption = Annotated[str, Option(help="native, scipy or python.")]


@dataclass(frozen=True)
class Running:
    region: Annotated[
        Path | None, Option(help="Keep predictions inside the region in this JSON file.")
    ] = None
    class_agnostic: Annotated[bool, Option(help="Match across labels.")] = False
    threads: Annotated[int | None, Option(help="Default: every CPU that is allowed.")] = None
    check: Annotated[bool, Option(help="Refuse inputs that cannot be meant for each other.")] = True

    def loaded_region(self) -> Any:
        if self.region is None:
            return None
        from boxeval.regions import Region

        return Region.load(self.region)


@dataclass(frozen=True)
class Common(Running):
    min_score: Annotated[
        float | None, Option(help="Keep predictions with at least this score.")
    ] = None
    margin: Annotated[float | None, Option(help="Use this margin instead of the region's own.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        region = self.loaded_region()
        if self.margin is not None:
            if region is None:
                raise InputError("--margin needs --region")
            region = region.with_margin(self.margin)
        return {name: value for name, value in vars(self).items() if name != "margin"} | {
            "region": region
        }


@dataclass(frozen=True)
class Overrides:
    rule: Annotated[
        str | None, Option(help="hungarian, gated or greedy. mAP has a choice under plain only.")
    ] = None
    min_iou: Annotated[
        list[float] | None, Option(help="An IoU threshold; repeat it for several.")
    ] = None
    max_predictions: Annotated[
        list[int] | None,
        Option(help="The cap for each image and class; repeat it for several. 0 lifts it."),
    ] = None
    area_ranges: Annotated[
        list[str] | None,
        Option(
            "--area-ranges",
            help="NAME=SMALLEST:LARGEST; repeat it for several. 'none' for no ranges.",
        ),
    ] = None
    method: Annotated[str | None, Option(help="trapezoid, all_points, 11_point or 101_point.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        """Those that were given."""
        keywords = {name: value for name, value in vars(self).items() if value is not None}
        if self.max_predictions:
            keywords["max_predictions"] = [cap or None for cap in self.max_predictions]
        for name in ("min_iou", "max_predictions"):
            if len(keywords.get(name, ())) == 1:
                (keywords[name],) = keywords[name]
        if self.area_ranges:
            keywords["area_ranges"] = dict(
                _area_range(text) for text in self.area_ranges if text != "none"
            )
        return keywords


def _area_range(text: str) -> tuple[str, list[float]]:
    name, _, bounds = text.partition("=")
    try:
        return name, [float(bound) for bound in bounds.split(":")]
    except ValueError:
        raise InputError(f"--area-ranges: got {text!r}, expected NAME=SMALLEST:LARGEST") from None
