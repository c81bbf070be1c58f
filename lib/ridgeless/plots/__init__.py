"""The book's figures: one palette, plots of a risk, and static or interactive pictures."""

from ridgeless.plots.pictures import Picture, show, slider
from ridgeless.plots.results import by_direction, by_observation, curve, estimates
from ridgeless.plots.style import BIAS, EXTRA, GREY, OTHER, TOTAL, VARIANCE

__all__ = [
    "BIAS",
    "EXTRA",
    "GREY",
    "OTHER",
    "TOTAL",
    "VARIANCE",
    "Picture",
    "by_direction",
    "by_observation",
    "curve",
    "estimates",
    "show",
    "slider",
]
