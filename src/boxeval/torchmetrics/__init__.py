"""torchmetrics' `MeanAveragePrecision` for boxes. It needs the extra `torch`."""

try:
    from boxeval.torchmetrics.metric import MeanAveragePrecision
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"boxeval.torchmetrics needs {error.name}: pip install 'boxeval[torch]'", name=error.name
    ) from error

__all__ = ["MeanAveragePrecision"]
