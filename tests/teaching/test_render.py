import json
from html.parser import HTMLParser

import pytest
from markupsafe import Markup

from ridgeless.teaching.reports.render import MAX_IMAGE_LENGTH, render_cell, render_markdown

PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="  # noqa: E501
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


class Parsed(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(str(page))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def render_visible(text):
    return Parsed(render_markdown(text))


def with_outputs(*outputs):
    return render_cell({"cell_type": "code", "source": ["a < b\n", "c"], "outputs": list(outputs)})


def test_markdown():
    page = render_visible(
        "*a*\n\n| $|x|$ | b |\n|-|-|\n| 1 | 2 |\n\n<details><summary>Hint</summary>\n\n$y$"
    )
    assert {"em", "table", "details", "summary"} <= set(page.tags)
    assert (page.tags.count("th"), page.tags.count("math")) == (2, 2)


@pytest.mark.parametrize(
    ("text", "tag"),
    [
        ("$a_1 * b_2 * c$", "msub"),
        ("$ x^2 $", "msup"),
        (r"\(x^2\)", "msup"),
        (r"\\(x^2\\)", "msup"),
        (r"so \[\frac12\] and", "mfrac"),
        ("$$\na^2\n- b\n=\nc\n$$", "msup"),
        ("> $$\n> a^2\n> $$", "msup"),
        (r"$$\begin{aligned} a &= b \\[2pt] &= c \end{aligned}$$", "mtable"),
        (r"\begin{align} a &= b \\ &= c \end{align}", "mtable"),
        (r"\begin{gather*} a \\ c \end{gather*}", "mtable"),
        (r"\begin{equation} a^2 \label{x} \end{equation}", "msup"),
        (r"$\begin{cases} 1 & x<0 \\ 2 & \text{else} \end{cases}$", "mtable"),
        (r"$\begin{bmatrix} 1 & 2 \\ 3 & 4 \end{bmatrix}$", "mtable"),
    ],
)
def test_maths(text, tag):
    page = render_visible(text)
    assert page.tags.count("math") == 1
    assert tag in page.tags
    assert not set(page.text) & set("\\$&>[]" if "bmatrix" not in text else "\\$&")


@pytest.mark.parametrize(
    "text", ["$x^$", r"$\frac{a}{b$", r"$\left( x$", r"$\def\a{\a\a}\a$", "$5 or $6", "<x and y>"]
)
def test_what_is_not_maths_is_shown_as_typed(text):
    assert "math" not in render_visible(text).tags
    assert render_visible(text).text.strip() == text


@pytest.mark.parametrize("text", ["`$x$`", "```python\n$x$\n```", r"\$x\$"])
def test_code_is_not_maths(text):
    assert render_visible(text).text.strip() == "$x$"


@pytest.mark.parametrize(
    "source",
    [
        "![](attachment:my%20plot.png)",
        '<img src="attachment:my plot.png" width=200>',
        f"![$x$](data:image/png;base64,{PNG})",
        f"<img src='data:image/png;base64,{PNG}'>",
    ],
)
def test_pasted_pictures(source):
    attachments = {"my plot.png": {"image/png": [PNG, "\n"]}}
    page = render_cell({"cell_type": "markdown", "source": source, "attachments": attachments})
    assert ("src", f"data:image/png;base64,{PNG}") in Parsed(page).attributes


def test_a_large_picture_does_not_cut_the_text():
    page = render_visible(f"![](data:image/jpeg;base64,{'A' * 2_000_000}) The end.")
    assert "img" in page.tags
    assert page.text.strip() == "The end."


def test_remote_pictures_and_links_become_text():
    page = render_visible(
        "![](https://a.invalid/p.png) [this](https://b.invalid) <img src=//c.invalid>"
    )
    assert page.tags == ["div", "p"]
    assert all(f"{host}.invalid" in page.text for host in "abc")


def test_outputs():
    page = Parsed(
        with_outputs(
            {"output_type": "stream", "text": ["\x1b[31mprinted\x1b[0m"]},
            {"data": {"image/png": PNG, "text/plain": "<Figure>"}},
            {"data": {"image/svg+xml": [SVG]}},
            {"data": {"text/latex": r"$\displaystyle x^2$", "text/plain": "x**2"}},
            {"data": {"text/html": "<style>b{}</style><table><tr><td>1</td></tr></table>"}},
            {"data": {"text/html": "<script>draw()</script>", "text/plain": "Widget"}},
            {"output_type": "error", "ename": "NameError", "evalue": "z"},
        )
    )
    assert page.text.replace("\n", "") == "a < bcprintedx21WidgetNameError: z"
    assert [page.tags.count(tag) for tag in ("img", "math", "table", "svg")] == [2, 1, 1, 0]


@pytest.mark.parametrize("kind", ["markdown", "code"])
def test_markers_are_hidden(kind):
    source = "### BEGIN SOLUTION\nkept\n  ### END SOLUTION\n=== BEGIN MARK SCHEME ===\n"
    assert Parsed(render_cell({"cell_type": kind, "source": source})).text.strip() == "kept"


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script><style>*{}</style><link rel=stylesheet href=x>",
        "<form action=x><input><button>Go</button></form><iframe src=x></iframe>",
        '<img src=x onerror=alert(1)><img alt=">" src="https://a.invalid" srcset=x>',
        '<p style="position:fixed" id=mark class=error onclick=x>a</p></div></div>',
        "[a](javascript:alert(1)) <a href=x>b",
        "<meta http-equiv=refresh content=0><base href=x><table background=x>",
        "<math><mtext><table><mglyph><style><img src=x onerror=alert(1)>",
        r"$\href{javascript:x}{a} \style{color:red}{b} \text{<img src=x onerror=y>}$",
        '<img src="data:text/html;base64,AAAA"><p title="$x$">',
        '" onerror="alert(1)',
        SVG,
    ],
)
def test_nothing_runs_or_is_fetched(text):
    outputs = [{"data": {kind: text}} for kind in ("text/latex", "text/plain", "image/png")]
    outputs.append({"data": {"text/html": f"<table></table>{text}"}})
    for page in (render_markdown(text), with_outputs(*outputs)):
        parsed = Parsed(page)
        assert not {*parsed.tags} & {"script", "style", "link", "form", "input", "button", "a"}
        assert not {*parsed.tags} & {"iframe", "meta", "base", "svg"}
        assert page.count("<div") == page.count("</div")
        for name, value in parsed.attributes:
            assert name in {"alt", "class", "display", "src", "title"}
            assert name != "class" or value in {"cell", "output"}
            assert name != "src" or value.startswith("data:image/")


@pytest.mark.parametrize("junk", [None, 3, "\ud800", [None, 1], {"a": 1}, [{"data": [1]}]])
def test_malformed_cells(junk):
    cells = [junk, {"cell_type": junk, "source": junk, "outputs": junk}]
    cells += [{"cell_type": "markdown", "source": junk, "attachments": junk}]
    cells += [{"outputs": [{"data": {"image/png": junk, "text/html": junk}, "text": junk}]}]
    for cell in cells:
        assert isinstance(render_cell(cell), Markup)
        render_cell(cell).encode()


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit",
    [
        *["$", "$x$ ", r"\(", r"\[", r"\begin{a}", "[", "![", "*a", "`a``", "<", "<a ", "<b>"],
        *["<!--", "<div>", "> ", "- ", " ", "\n", "#", "data:image/png;base64,A ", "[a]: b\n"],
        "$" + "{" * 900 + "}" * 900 + "$",
        "|a" * 3000 + "\n" + "|-" * 3000 + "\n" + "a\n" * 9000,
        *["![](attachment:a)", "> a\nb\n", "> a\n# b\n", "a\n", "&", "<a b>", "[a](", "a <!A"],
    ],
    ids=lambda unit: ascii(unit[:20]),
)
def test_huge_input_takes_bounded_time(unit):
    cell = {"cell_type": "markdown", "source": unit * (2_000_000 // len(unit))}
    page = render_cell(cell | {"attachments": {"a": {"image/png": "A" * 5_000_000}}})
    assert len(page) < MAX_IMAGE_LENGTH + 1_000_000


def test_the_books_solutions_render_whole(root):
    for path in (root / "solutions").glob("*.ipynb"):
        for cell in json.loads(path.read_bytes())["cells"]:
            if cell["cell_type"] == "markdown":
                text = Parsed(render_cell(cell)).text.replace(
                    "$x^2$", ""
                )  # which is quoted as code
                assert not any(sign in text for sign in ("$", "\\", "BEGIN", "&#", "<details"))


def test_a_prime_is_not_raised_twice():
    assert "msup" not in render_visible("$R' + z''$").tags
    assert "msup" in render_visible("$R^2$").tags
