"""`boxeval verify`."""

import sys
from typing import Annotated, Any

from boxeval.analysis.verification import verify
from boxeval.cli.inputs import Paths, Reading
from boxeval.cli.options import AsJson, Common, Overrides
from boxeval.cli.output import print_json, print_line
from boxeval.cli.parameters import Option

_MOST_SHOWN = 10


def command(
    paths: Paths,
    reading: Reading,
    overrides: Overrides,
    common: Common,
    backend: Annotated[str, Option(help="scipy or python.")] = "scipy",
    sample: Annotated[int, Option(help="How many frames to draw; 0 takes all.")] = 10_000,
    seed: Annotated[int, Option(help="Seeds the sample.", min=0)] = 0,
    protocol: Annotated[
        str | None, Option(help="Check this protocol's mAP instead of the counts.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Check the C++ core against a reference backend."""
    settings: dict[str, Any] = {"backend": backend, **overrides.keywords(), **common.keywords()}
    sides = reading.read(paths.annotations, paths.predictions, common.threads)
    result = verify(*sides, sample=sample or None, seed=seed, protocol=protocol, **settings)
    if as_json:
        print_json(result.to_dict())
    else:
        print_line(
            f"{'ok' if result.ok else 'FAILED'}: {result.frames_checked} frames checked against "
            f"{backend}, {result.ties} ties, {len(result.mismatches)} mismatches"
        )
        for mismatch in result.mismatches[:_MOST_SHOWN]:
            print_line(repr(mismatch))
    if not result.ok:
        sys.exit(1)
