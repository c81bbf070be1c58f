"""Render a picture's panels as separate images, so that they stack on a narrow screen."""

from collections.abc import Callable
from dataclasses import dataclass

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from ridgeless.plots.style import GREY, RC_PARAMS

QUANTISATION_TABLE = [17 * round(level / 17) for level in range(256)] * 3  # halves the page size


@dataclass(frozen=True)
class PanelSize:
    """A panel's size in inches, its resolution, and its width limits in CSS pixels."""

    inches: tuple[float, float]
    dpi: int
    max_width: int
    min_width: int


# At min_width, a panel's smallest font is 11 pixels high.
SINGLE_PANEL_SIZE = PanelSize((4.0, 2.85), dpi=200, max_width=480, min_width=334)
MULTI_PANEL_SIZE = PanelSize((3.45, 3.1), dpi=180, max_width=345, min_width=288)


class Panels:
    """The images from one call of ``draw``. Axes positions are copied from ``template``, if any."""

    def __init__(
        self,
        draw: Callable[..., object],
        count: int,
        *arguments: object,
        template: Panels | None = None,
    ) -> None:
        self.size = SINGLE_PANEL_SIZE if count == 1 else MULTI_PANEL_SIZE
        with mpl.rc_context(RC_PARAMS):
            self._figures = [
                Figure(self.size.inches, self.size.dpi, layout=None if template else "constrained")
                for _ in range(count)
            ]
            self._axes = [figure.subplots() for figure in self._figures]
            for ax, template_ax in zip(
                self._axes, template._axes if template else [], strict=False
            ):
                ax.set_position(template_ax.get_position(original=True))
            draw(*self._axes, *arguments)
            self.images = list(map(_rasterise_figure, self._figures))

    def render_placeholder(self, index: int) -> Image.Image:
        """Render panel ``index`` with only its axes and a question mark."""
        figure = self._figures[index]
        figure.set_layout_engine("none")
        for ax in figure.axes:
            plotted = [*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.artists]
            labels = [*ax.texts, ax.title, ax.get_legend(), *figure.legends, *figure.texts]
            for artist in filter(None, [*plotted, *ax.child_axes, *labels]):
                artist.set_visible(False)
        ax = self._axes[index]
        with mpl.rc_context(RC_PARAMS):
            ax.text(
                0.5, 0.5, "?", transform=ax.transAxes, size=40, c=GREY, ha="center", va="center"
            )
            return _rasterise_figure(figure)


def join_horizontally(images: list[Image.Image]) -> Image.Image:
    return Image.fromarray(np.hstack([np.asarray(image) for image in images]))


def _rasterise_figure(figure: Figure) -> Image.Image:
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return (
        Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").point(QUANTISATION_TABLE)
    )
