"""Overlays, plots and the HTML report. They need the extra `viz`."""

try:
    from boxeval.viz.charts import plot_confusion, plot_ious, plot_timeline
    from boxeval.viz.court import plot_court
    from boxeval.viz.curves import plot_confidence, plot_pr_curves
    from boxeval.viz.overlays import overlay
    from boxeval.viz.reports import write_report
    from boxeval.viz.tracks import plot_hota, plot_tracks
    from boxeval.viz.tradeoffs import plot_calibration, plot_latency, plot_miss_rate
except ModuleNotFoundError as error:
    if (error.name or "").partition(".")[0] not in ("av", "jinja2", "matplotlib", "PIL"):
        raise
    raise ModuleNotFoundError(
        f"pictures and reports need {error.name}, which comes with the extra 'viz': "
        "pip install '.[viz]' in boxeval's source folder",
        name=error.name,
    ) from None

__all__ = [
    "overlay",
    "plot_calibration",
    "plot_confidence",
    "plot_confusion",
    "plot_court",
    "plot_hota",
    "plot_ious",
    "plot_latency",
    "plot_miss_rate",
    "plot_pr_curves",
    "plot_timeline",
    "plot_tracks",
    "write_report",
]
