"""`Scored`: what the results of all metrics share, so that the analyses are written once."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from boxeval.metrics.results import Result

if TYPE_CHECKING:
    from boxeval.metrics.partial import Partial
    from boxeval.metrics.settings import Settings
    from boxeval.pairing.pairs import Pairing


class Scored(Result):
    """The base of what a `Metric` finishes with.

    Attributes:
        _main: The figure that stands for it, where only one can.
        _pairing: The checked boxes, if they were scored in one call.
    """

    __slots__ = ()
    _main: str
    _lower_is_better = False
    _pairing: Pairing | None = None

    if TYPE_CHECKING:
        settings: Settings

    def _row(self) -> dict[str, Any]:
        """Its figures in a table that compares results."""
        raise NotImplementedError

    def _measured(self: Any) -> tuple[Any, Partial]:
        """Its `Metric`, and the tables by unit that this finished."""
        return self._metric, self._partial
