"""Render a drawing function as a captioned picture, static or with a slider.

A slider contains every frame, pre-rendered, and so needs no kernel. The HTML has inline styles and
event handlers, so that it works in a notebook, in the book and on a slide.
"""

import base64
import io
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from html import escape
from typing import Any

from PIL import Image

from ridgeless.plots.panels import Panels, PanelSize, join_horizontally

MAX_FRAMES = 200

# Remove the placeholder, if any, and show the frame that the slider selects.
_SHOW_FRAME = (
    "const slider = picture.querySelector('input');"
    "picture.querySelector('.cover')?.remove();"
    "picture.querySelectorAll('.frame').forEach((frame, i) => {"
    "const chosen = i == (slider?.value ?? 0);"
    "frame.style.display = chosen ? 'flex' : 'none';"
    "if (chosen && slider) slider.ariaValueText ="
    "picture.querySelector('.reading').textContent = frame.dataset.reading; })"
)
_ON_SLIDE = escape(f"const picture = this.closest('.picture');{_SHOW_FRAME}")
_ON_OPEN = escape(f"const picture = this.closest('figure').querySelector('.picture');{_SHOW_FRAME}")

OPEN_FIGURE = "<figure style='margin:0'>"
OPEN_ANSWER = f"<details class='picture-answer' ontoggle=\"{_ON_OPEN}\"><summary>Answer</summary>"
PLACEHOLDER_ALT = "A figure whose result is hidden until you have made your prediction."


@dataclass(frozen=True, repr=False)
class Picture:
    """A figure that displays itself in a notebook, in the book and in print."""

    html: str
    still: Image.Image  #: The panels side by side; ``still.save(path)`` writes them to a file.
    caption: str
    answer: str = ""

    def __repr__(self) -> str:
        return "<Picture>"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        caption = f"<p class='picture-caption'>{escape(self.caption)}</p>"
        answer = f"{OPEN_ANSWER}<p>{escape(self.answer)}</p></details>" if self.answer else ""
        figcaption = f"<figcaption>{caption}{answer}</figcaption>"
        return {
            "text/html": f"{OPEN_FIGURE}{self.html}{figcaption}</figure>",
            "text/markdown": f"{self.caption}\n\n{self.answer}".strip(),
            "image/png": _encode_image(self.still, "png", dpi=self.still.info["dpi"]),
        }


def show(
    draw: Callable[..., object],
    *,
    caption: str,
    alt: str,
    panels: int = 1,
    answer: str = "",
    uncovered: Collection[int] = (),
) -> Picture:
    """Make a still picture.

    Parameters
    ----------
    draw : callable
        Called with one matplotlib ``Axes`` for each panel.
    caption : str
        What the reader should take from the picture. It may hold ``$...$`` formulas.
    alt : str
        What the picture looks like, in plain text, for a reader who cannot see it.
    panels : int
        The number of panels.
    answer : str
        The answer to a prediction that the reader was asked to make, folded under the caption.
        The panels then show empty axes until the reader opens it, or moves the slider.
    uncovered : collection of int
        The indices of panels that do not reveal the answer, and so are shown from the start.
    """
    rendered = Panels(draw, panels)
    frame = _format_frame(rendered.images, rendered.size, alt, "frame start", visible=not answer)
    return _build_picture(rendered, frame, caption, answer, uncovered)


def slider(
    draw: Callable[..., object],
    values: Iterable[Any],
    *,
    label: str,
    caption: str,
    alt: str,
    start: int = 0,
    panels: int = 1,
    answer: str = "",
    uncovered: Collection[int] = (),
) -> Picture:
    """Make a picture that moves with a slider. Other parameters are as in :func:`show`.

    Parameters
    ----------
    draw : callable
        Called with one ``Axes`` for each panel and then a value. It should fix the axis limits.
    values : iterable
        One value for each frame, 200 at most.
    label : str
        Plain text with a ``str.format`` field for the value, such as ``"angle {:.0f}°"``.
    start : int
        The index of the frame that is shown first, and in print.
    """
    values = list(values)
    if not 2 <= len(values) <= MAX_FRAMES:
        raise ValueError(f"values must have 2 to {MAX_FRAMES} entries, not {len(values)}")
    if not 0 <= start < len(values):
        raise ValueError(f"start must be an index of values, 0 to {len(values) - 1}, not {start}")
    initial = Panels(draw, panels, values[start])
    value_labels = [escape(label.format(value)) for value in values]
    frames = "".join(
        _format_frame(
            initial.images, initial.size, alt, "frame start", value_label, visible=not answer
        )
        if i == start
        else _format_frame(
            Panels(draw, panels, value, template=initial).images,
            initial.size,
            alt,
            "frame",
            value_label,
        )
        for i, (value, value_label) in enumerate(zip(values, value_labels, strict=True))
    )
    control = (
        "<label style='display:block;text-align:center'>"
        f"<span class='reading'>{value_labels[start]}</span>"
        f"<input type='range' min='0' max='{len(values) - 1}' value='{start}' autocomplete='off'"
        f" aria-valuetext='{value_labels[start]}' oninput=\"{_ON_SLIDE}\""
        " data-lm-suppress-shortcuts='true'"  # otherwise JupyterLab captures the arrow keys
        " style='display:block;width:min(90%,24em);height:2.5em;margin:auto'></label>"
    )
    return _build_picture(initial, frames + control, caption, answer, uncovered)


def _build_picture(
    initial: Panels, body: str, caption: str, answer: str, uncovered: Collection[int]
) -> Picture:
    indices = range(len(initial.images))
    if not set(uncovered) <= set(indices):
        raise ValueError(
            f"uncovered must contain panel indices, 0 to {indices[-1]}, not {list(uncovered)}"
        )
    if answer:
        images = [
            initial.images[i] if i in uncovered else initial.render_placeholder(i) for i in indices
        ]
        body = _format_frame(images, initial.size, PLACEHOLDER_ALT, "cover", visible=True) + body
    still = join_horizontally(initial.images)
    still.info["dpi"] = (initial.size.dpi, initial.size.dpi)
    return Picture(f"<div class='picture'>{body}</div>", still, caption, answer)


def _format_frame(
    images: list[Image.Image],
    size: PanelSize,
    alt: str,
    classes: str,
    value_label: str = "",
    visible: bool = False,
) -> str:
    """Format the panels as a wrapping flex row, which is one image to a screen reader."""
    tags = "".join(
        f"<img alt='' width='{size.max_width}'"
        f" height='{size.max_width * image.height // image.width}'"
        f" style='flex:1 1 {size.min_width}px;min-width:0;max-width:{size.max_width}px;height:auto'"
        f" src='data:image/webp;base64,{_encode_image(image, 'webp', lossless=True, method=2)}'>"
        for image in images
    )
    return (
        f"<div class='{classes}' role='img' aria-label='{escape(alt)}' data-reading='{value_label}'"
        f" style='display:{'flex' if visible else 'none'};flex-wrap:wrap;justify-content:center;"
        f"row-gap:0.8em;align-items:start'>{tags}</div>"
    )


def _encode_image(image: Image.Image, image_format: str, **options: Any) -> str:
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return base64.b64encode(buffer.getvalue()).decode()
