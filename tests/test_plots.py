"""Pictures, and the plots of a result."""

import numpy as np
import pytest
from bs4 import BeautifulSoup
from matplotlib.colors import same_color
from matplotlib.figure import Figure

import ridgeless
from ridgeless import plots
from ridgeless.plots.results import MAX_BARS

SCRIPT_TAG = "<script>alert('x')</script>"


def draw_line(ax, slope):
    ax.plot([0, 1], [0, slope])
    ax.set_ylim(0, 3)


def test_the_static_image_of_a_slider_is_its_initial_frame():
    picture = plots.slider(draw_line, [1, 2, 3], start=1, label="{}", caption="c", alt="a")
    stills = [
        plots.show(lambda ax, s=s: draw_line(ax, s), caption="c", alt="a").still for s in (1, 2)
    ]
    assert stills[0] != picture.still == stills[1]
    assert picture.html.count("display:flex") == 1
    assert picture.html.count("display:none") == 2


def get_initial_frame(picture):
    frame = BeautifulSoup(picture.html, "html.parser").select_one("[style^='display:flex']")
    return [image["src"] for image in frame.select("img")], frame["aria-label"]


def draw_panels(setup_panel, result, value):
    """Draw two panels. Everything in the second except its axes depends on ``value``."""
    setup_panel.plot([0, value])
    result.plot([0, value], label=f"line {value}")
    result.bar([0.5], [value])
    result.scatter([0.2], [value])
    result.text(0.1, value, "here")
    result.legend()
    result.set(xlim=(0, 1), ylim=(0, 3), title=f"it is {value}")


@pytest.mark.slow
@pytest.mark.parametrize("has_slider", [False, True])
def test_a_picture_with_an_answer_initially_hides_its_result(has_slider):
    def make_picture(value, **options):
        options |= {"caption": "c", "alt": f"it is {value}", "panels": 2}
        if has_slider:
            return plots.slider(draw_panels, [value, 3], label="", **options)
        return plots.show(lambda *axes: draw_panels(*axes, value), **options)

    first, second = (make_picture(value, answer="a", uncovered=[0]) for value in (1, 2))
    (setup_panel, result), alt = get_initial_frame(first)
    assert get_initial_frame(second)[0][1] == result
    assert "it is" not in alt
    assert (
        get_initial_frame(make_picture(1))[0][0] == setup_panel != get_initial_frame(second)[0][0]
    )
    assert first.still == make_picture(1).still


def test_uncovered_rejects_an_out_of_range_index():
    with pytest.raises(ValueError, match="uncovered"):
        plots.show(lambda ax: None, caption="", alt="", answer="a", uncovered=[1])


def test_text_is_html_escaped():
    picture = plots.slider(
        draw_line, [1, 2], label=SCRIPT_TAG, caption=SCRIPT_TAG, alt=SCRIPT_TAG, answer=SCRIPT_TAG
    )
    html = picture._repr_mimebundle_()["text/html"]
    assert "<script" not in html
    assert "'x'" not in html


@pytest.mark.parametrize(
    ("values", "start", "message"),
    [([1], 0, "values"), (range(201), 0, "values"), ([1, 2], 2, "start")],
)
def test_slider_rejects_invalid_values_or_start(values, start, message):
    with pytest.raises(ValueError, match=message):
        plots.slider(draw_line, values, start=start, label="", caption="", alt="")


@pytest.fixture
def ax():
    return Figure().subplots()


def make_random_risk(n, p):
    """Compute a risk whose terms all differ, with correlated noise."""
    rng = np.random.default_rng(0)
    X, beta, spectrum = rng.normal(size=(n, p)), rng.normal(size=p), rng.uniform(1, 2, p)
    noise_cov = np.diag(rng.uniform(1, 2, n)) + 0.5
    return ridgeless.risk(X, beta, test_cov=spectrum, noise_cov=noise_cov)


def get_legend_labels(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def assert_bars(drawn, bottom, top, colour, hatch):
    """Check separate bars, or the single filled outline that is drawn above ``MAX_BARS``."""
    positions = np.arange(1, len(top) + 1)
    if len(top) <= MAX_BARS:
        parts = drawn
        spans = [(bar.get_center()[0], *bar.get_bbox().intervaly) for bar in drawn]
    else:
        parts = [drawn]
        x, y = drawn.get_paths()[0].vertices.T
        # Each step runs half a unit to either side, and its two levels appear at both ends.
        ends = np.clip([positions - 0.5, positions + 0.5], 1, len(top)).T
        levels = [np.intersect1d(y[x == left], y[x == right]) for left, right in ends]
        spans = [(j, min(ys), max(ys)) for j, ys in zip(positions, levels, strict=True)]
    assert np.array(spans) == pytest.approx(np.column_stack([positions, bottom, top]))
    assert all(same_color(part.get_facecolor(), colour) for part in parts)
    assert {part.get_hatch() for part in parts} == {hatch}


@pytest.mark.parametrize("p", [MAX_BARS, MAX_BARS + 1])
def test_by_direction_stacks_variance_on_squared_bias(ax, p):
    risk = make_random_risk(3, p)
    plots.by_direction(ax, risk)
    bias, variance = risk.by_direction.squared_bias, risk.by_direction.variance
    drawn = {bars.get_label(): bars for bars in [*ax.containers, *ax.collections]}
    assert get_legend_labels(ax) == list(drawn) == ["squared bias", "variance"]
    assert_bars(drawn["squared bias"], np.zeros(p), bias, plots.BIAS, None)
    assert_bars(drawn["variance"], bias, bias + variance, plots.VARIANCE, "//")
    assert "direction" in ax.get_xlabel()
    assert "risk" in ax.get_ylabel()


@pytest.mark.parametrize("n", [3, MAX_BARS + 1])
def test_by_observation_draws_one_bar_for_each_cost(ax, n):
    risk = make_random_risk(n, 2 * n)
    plots.by_observation(ax, risk)
    (drawn,) = [*ax.containers, *ax.collections]
    assert_bars(drawn, np.zeros(n), risk.by_observation.variance, plots.VARIANCE, "//")
    assert "observation" in ax.get_xlabel()
    assert "cost" in ax.get_ylabel()


def test_each_line_of_a_curve_has_its_own_data_colour_and_style(ax):
    # As in a median over designs, the total is not the sum.
    x, bias, variance, total = np.arange(12).reshape(4, 3).tolist()
    plots.curve(ax, x, ridgeless.Curve(*map(np.array, (bias, variance, total))))
    drawn = {
        line.get_label(): (*line.get_xydata().T.tolist(), line.get_color(), line.get_linestyle())
        for line in ax.lines
    }
    assert drawn == {
        "risk": (x, total, plots.TOTAL, "-"),
        "squared bias": (x, bias, plots.BIAS, "--"),
        "variance": (x, variance, plots.VARIANCE, "-."),
    }
    assert get_legend_labels(ax) == list(drawn)


@pytest.mark.parametrize(("style", "colour"), [({}, plots.TOTAL), ({"color": "red"}, "red")])
def test_estimates_are_open_circles_with_two_standard_errors_each_way(ax, style, colour):
    x, mean, error = [1, 2], [5, 7], [0.25, 0.75]
    plots.estimates(ax, x, mean, error, label="simulated", **style)
    (drawn,) = ax.containers
    points, _, (bars,) = drawn
    assert drawn.get_label() == "simulated"
    assert points.get_xydata().T.tolist() == [x, mean]
    assert (points.get_marker(), points.get_linestyle()) == ("o", "None")
    assert (points.get_color(), points.get_markerfacecolor()) == (colour, "white")
    assert np.array(bars.get_segments()).tolist() == [
        [[position, m - 2 * e], [position, m + 2 * e]]
        for position, m, e in zip(x, mean, error, strict=True)
    ]
