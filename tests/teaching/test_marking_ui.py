"""The marking page: its server over HTTP, and the page itself in Chromium."""

import base64
import csv
import http.client
import io
import json
import socketserver
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import pytest
from axe_playwright_python.sync_playwright import Axe
from matplotlib.figure import Figure
from playwright.sync_api import expect

from ridgeless.teaching.marking_ui import serve
from ridgeless.teaching.marking_ui.server import Server
from ridgeless.teaching.marking_ui.service import MarkingService
from ridgeless.teaching.scoring import sheet as sheets
from ridgeless.teaching.scoring.sheet import Sheet
from ridgeless.teaching.scoring.sheet_rows import Entry
from ridgeless.teaching.scoring.work import Question, Work, make_row_key, save_work

NAMES = {"s10001": "Ada Lovelace", "s10002": "Emmy Noether", "s10003": "Sofia Kovalevskaya"}
ACTIVE = """<script>window.ran = 1</script><img src=x onerror="window.ran = 1">
<style>body { display: none }</style><input id="mark"> ![](https://outside.invalid/a.png)"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>window.ran = 1</script></svg>'  # noqa: E501


def make_text_cell(source, **more):
    return {"cell_type": "markdown", "source": source, **more}


def render_plot(kind):
    figure, buffer = Figure(figsize=(3, 1.5)), io.BytesIO()
    figure.subplots().plot([1, 3, 2])
    figure.savefig(buffer, format=kind)
    return buffer.getvalue()


class MarkedClass:
    """An output folder with two questions and three students, as ``grade`` would leave it."""

    def __init__(self, out):
        self.out, self.path, self.work = out, out / "written.csv", []
        self.questions = [
            Question(
                name,
                problem,
                2,
                [make_text_cell(f"Why is ${tex}$ small?")],
                [make_text_cell("One mark each.")],
            )
            for name, problem, tex in [("why", "Problem 1", "B^2"), ("how", "Problem 2", "M_i")]
        ]
        files = {"scan.png": render_plot("png"), "proof.pdf": render_plot("pdf")}
        files |= {"drawing.svg": SVG.encode(), "notes.html": ACTIVE.encode()}
        picture = {"image/png": base64.b64encode(files["scan.png"]).decode()}
        for student, name in NAMES.items():
            cells = [
                make_text_cell(rf"Since $\frac{{a}}{{b}} < 1$. ![](attachment:p) {ACTIVE}"),
                {"cell_type": "code", "source": "plot(x)", "outputs": [{"data": picture}]},
                make_text_cell(f"Further work, by {name} ({student})."),
            ]
            cells[0]["attachments"] = {"p": picture}
            (out / f"{student}.ipynb").write_text(json.dumps({"cells": cells}))
            paths = {f"{name} {file}": f"{student}-{file}" for file in files}
            for path, content in zip(paths.values(), files.values(), strict=True):
                (out / path).write_bytes(content)
            for question, where in [("why", ([0, 1],)), ("how", ([], [2], paths))]:
                key = make_row_key(student, question, "Since")
                self.work.append(
                    Work(key, question, student, name, "Since", f"{student}.ipynb", *where)
                )
        self.grade()

    def grade(self):
        save_work(self.out, self.questions, self.work)
        marks, _ = Sheet(self.out).merge(self.questions, self.work)
        return marks

    def list_keys(self, question="why"):
        """In the order in which the page shows them."""
        return sorted(w.key for w in self.work if w.question == question)

    def read_rows(self):
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            return {row["key"]: row for row in csv.DictReader(file)}

    def read_column(self, name="mark"):
        return [self.read_rows()[key][name] for key in self.list_keys()]

    def edit_row(self, key, rows=None, **cells):
        rows = rows or self.read_rows()
        rows[key] |= cells
        with self.path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[key])
            writer.writeheader()
            writer.writerows(rows.values())


@pytest.fixture
def classroom(tmp_path):
    return MarkedClass(tmp_path)


@pytest.fixture
def server(classroom):
    with Server(MarkingService(classroom.out)) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def send_request(server, route, body=None, token=None, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    path = f"/{server.token if token is None else token}/{route}"
    connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
    with connection.getresponse() as response:
        response.text = response.read().decode(errors="replace")
    return response


def make_save_body(key, mark, comment=""):
    fixed = {"seen": asdict(Entry()), "points": 2, "confirm": False}
    return fixed | {"key": key, "mark": mark, "comment": comment}


def test_a_folder_with_nothing_to_mark_is_refused(tmp_path):
    with pytest.raises(ValueError, match="Run `ridgeless grade` first"):
        serve(tmp_path)
    save_work(tmp_path, [], [])
    with pytest.raises(ValueError, match=r"no written questions.*`ridgeless grade` first"):
        serve(tmp_path)


def test_serve_prints_its_address_and_stops_at_ctrl_c(classroom, monkeypatch, capsys):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(socketserver.BaseServer, "serve_forever", interrupt)
    serve(classroom.out, open_browser=False)
    printed = capsys.readouterr().out
    assert "http://127.0.0.1:" in printed
    assert "ridgeless regrade" in printed


def test_only_the_marker_gets_in(classroom, server):
    assert server.server_address[0] == "127.0.0.1"
    key = classroom.list_keys()[0]
    for wrong in [{"token": ""}, {"token": "x"}, {"Host": "a.invalid"}, {"Origin": "null"}]:
        for route in ["", "page.js", "overview", f"answer?key={key}", f"file?key={key}&number=0"]:
            assert send_request(server, route, **wrong).status == 403
        assert send_request(server, "save", make_save_body(key, "1"), **wrong).status == 403
    assert classroom.read_column() == ["", "", ""]
    assert "default-src 'none'" in send_request(server, "").headers["Content-Security-Policy"]
    assert send_request(server, "../written.csv").status == 404


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [{"mark": m} for m in ("3", "-1", "nan", "1e0")]
    + [{"comment": "x" * 10_001}, {"key": "k"}, {"points": 4}, {"seen": 1}, {"other": 1}],
)
def test_a_bad_save_changes_nothing(classroom, server, change):
    before = classroom.path.read_bytes()
    assert send_request(
        server, "save", make_save_body(classroom.list_keys()[0], "1") | change
    ).status in (400, 404)
    assert classroom.path.read_bytes() == before


def test_saves_at_the_same_time_are_all_kept(classroom, server):
    with ThreadPoolExecutor(8) as pool:
        runs = [pool.submit(classroom.grade) for _ in range(2)]
        runs += [
            pool.submit(send_request, server, "save", make_save_body(w.key, "1,5", "=x"))
            for w in classroom.work
        ]
    assert all(run.result() for run in runs)
    assert set(classroom.grade().values()) == {sheets.Marked(1.5, "=x")}


def test_nothing_that_is_sent_names_a_student(classroom, server):
    routes = ["overview", *(f"answer?key={w.key}" for w in classroom.work)]
    routes += [f"file?key={classroom.list_keys('how')[0]}&number={number}" for number in range(4)]
    for response in (send_request(server, route) for route in routes):
        assert response.status == 200
        assert not any(s in f"{response.headers}{response.text}" for s in [*NAMES, *NAMES.values()])


def test_files_are_inert_and_within_the_folder(classroom, server):
    route = f"file?key={classroom.work[1].key}&number="
    for number in range(4):
        headers = send_request(server, f"{route}{number}").headers
        assert "sandbox" in headers["Content-Security-Policy"]
    assert headers["Content-Disposition"] == 'attachment; filename="file-4.html"'
    classroom.work[1] = replace(classroom.work[1], files={"a.txt": __file__})
    classroom.grade()
    send_request(server, "overview")
    assert send_request(server, f"{route}0").status == 400


def test_a_port_in_use_is_an_error(classroom, server):
    with pytest.raises(OSError, match="in use"):
        serve(classroom.out, server.server_address[1], open_browser=False)


def test_an_oversized_body_is_refused(server):
    assert send_request(server, "save", {"key": "k"}, **{"Content-Length": 10**7}).status == 413


@pytest.mark.parametrize("name", ["how", "Problem 2", "2"])
def test_two_markers_can_each_take_one_question(classroom, name):
    first, second = (MarkingService(classroom.out, [text]) for text in ("why", name))
    assert [question["name"] for question in second.get_overview()["questions"]] == ["how"]
    why, how = (classroom.list_keys(question)[0] for question in ("why", "how"))
    first.save(**make_save_body(why, "1"))
    second.save(**make_save_body(how, "2"))
    with pytest.raises(KeyError):
        second.save(**make_save_body(why, "0"))
    assert [classroom.grade()[key].mark for key in (why, how)] == [1, 2]
    with pytest.raises(ValueError, match=r"'3' is not one of why \(Problem 1\)"):
        MarkingService(classroom.out, ["3"])


def test_a_lost_notebook_leaves_the_text(classroom, server):
    (classroom.out / classroom.work[0].notebook).unlink()
    assert "Since" in send_request(server, f"answer?key={classroom.work[0].key}").text


@pytest.fixture
def page(browser, server):
    """The open page. It fails the test if it raises an error or asks for any other address."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        context.route(
            lambda url: url.startswith("http") and not url.startswith(server.url),
            lambda route: (errors.append(route.request.url), route.abort()),
        )
        page.goto(server.url)
        press_keys(page)
        yield page
        assert not errors


def press_keys(page, *keys):
    """Press named keys or type text, and wait for the page after each."""
    for key in keys or [""]:
        named = key.startswith(("Enter", "Tab", "Escape", "Arrow", "Shift+"))
        (page.keyboard.press if named else page.keyboard.type)(key)
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")


def test_a_class_is_marked_from_the_keyboard(classroom, page):
    expect(page.locator("#progress")).to_have_text("3 left here, 6 in all")
    press_keys(page, "1,5", "Tab", "Say why.", "Shift+Enter", "Neat.", "Enter")
    assert classroom.read_column() == ["1.5", "", ""]
    press_keys(page, "Enter", "b", "2", "Enter")
    expect(page.locator("#title")).to_have_text("Answer 2 of 3")
    press_keys(page, "0", "a", "b", "b", "Enter")
    assert classroom.read_column() == ["1.5", "0", "2"]
    assert classroom.read_column("comment") == ["Say why.\nNeat.", "Say why.", "Neat."]
    expect(page.locator("#questions")).to_have_value("how")
    press_keys(page, *["1", "Enter"] * 3)
    expect(page.locator("#progress")).to_contain_text("All marked. Run ridgeless regrade")
    press_keys(page, "Shift+ArrowUp", "ArrowDown")
    page.reload()
    expect(page.locator("#mark")).to_have_value("0")
    assert len(list((classroom.out / "backups").iterdir())) == 1
    assert sum(marked.mark for marked in classroom.grade().values()) == 6.5


def test_a_pause_saves(classroom, page):
    press_keys(page, "2")
    expect(page.locator("#status")).to_have_text("Saved")
    assert classroom.read_column() == ["2", "", ""]


def test_content_is_shown_and_not_run(page):
    expect(page.locator("#asked msup")).to_be_visible()
    expect(page.locator("#model")).to_have_text("One mark each.")
    expect(page.locator("#answer mfrac")).to_be_visible()
    for where, key in [("#answer", ""), ("#files", "Shift+ArrowDown")]:
        press_keys(page, key)
        expect(page.locator(f"{where} img")).to_have_count(2)
        for picture in page.locator(f"{where} img").all():
            expect(picture).not_to_have_js_property("naturalWidth", 0)
    assert page.evaluate("window.ran") is None
    with page.expect_download() as download:
        page.get_by_text("Download file-4.html").click()
    assert download.value.suggested_filename == "file-4.html"
    with page.context.expect_page() as tab:
        page.get_by_text("Open file-3.svg").click()
    tab.value.wait_for_load_state()
    assert tab.value.evaluate("window.ran") is None


def test_names_are_hidden_until_asked_for(classroom, page):
    (work,) = [w for w in classroom.work if w.key == classroom.list_keys("how")[0]]
    press_keys(page, "Shift+ArrowDown")
    expect(page.locator("#elsewhere")).to_have_text("Further work, by [hidden] ([hidden]).")
    assert work.name not in page.content()
    page.get_by_label("Show names").check()
    expect(page.locator("#title")).to_contain_text(f"{work.name}, {work.student}")
    expect(page.locator("#files")).to_contain_text(f"{work.name} proof.pdf")


def test_a_mark_out_of_range_stays_on_screen(classroom, page):
    press_keys(page, "3", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("not one mark from 0 to 2")
    press_keys(page, "2", "Enter")
    expect(page.get_by_role("alert")).to_be_hidden()
    assert classroom.read_column() == ["2", "", ""]


@pytest.mark.parametrize(("choice", "kept"), [("Discard mine", "1"), ("Replace it with mine", "2")])
def test_a_change_in_the_sheet_is_not_overwritten_unasked(classroom, page, choice, kept):
    classroom.edit_row(classroom.list_keys()[0], mark="1")
    press_keys(page, "2", "Enter", "Enter", "ArrowDown")
    expect(page.get_by_role("alert")).to_contain_text("It now has the mark 1")
    assert classroom.read_column() == ["1", "", ""]
    page.get_by_role("button", name=choice).click()
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#mark")).to_have_value(kept)
    assert classroom.read_column() == [kept, "", ""]


def test_coming_back_shows_changes_and_does_not_disturb_typing(classroom, page):
    press_keys(page, "Tab", "Half")
    expect(page.locator("#status")).to_have_text("Saved")
    classroom.edit_row(classroom.list_keys()[1], mark="1")
    page.evaluate("window.dispatchEvent(new Event('focus'))")
    expect(page.locator("#progress")).to_contain_text("2 left here")
    expect(page.locator("#comment")).to_be_focused()
    classroom.edit_row(classroom.list_keys()[0], mark="2")
    page.evaluate("window.dispatchEvent(new Event('focus'))")
    expect(page.locator("#mark")).to_have_value("2")


def test_an_old_spreadsheet_does_not_wipe_the_pages_marks(classroom, page):
    opened = classroom.read_rows()
    press_keys(page, "2", "Enter")
    classroom.edit_row(classroom.list_keys()[2], opened, mark="1")
    press_keys(page, "ArrowUp")
    expect(page.locator("#notices")).to_contain_text("answer 1: the mark (2,")
    assert classroom.read_column() == ["2", "", "1"]


@pytest.mark.parametrize("failure", ["locked", "unreadable"])
def test_trouble_with_the_sheet_loses_nothing(classroom, page, monkeypatch, failure):
    def raise_permission_error(*_):
        raise PermissionError(13, "Permission denied")

    content = classroom.path.read_bytes()
    if failure == "locked":
        monkeypatch.setattr(sheets, "write_table", raise_permission_error)
    else:
        classroom.path.write_bytes(content + b"\xe8")
    press_keys(page, "2", "Tab", "Good.", "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Not saved")
    expect(page.get_by_role("alert")).to_contain_text("written.csv")
    monkeypatch.undo()
    classroom.path.write_bytes(content)
    press_keys(page, "Enter")
    assert (classroom.read_column()[0], classroom.read_column("comment")[0]) == ("2", "Good.")


def test_a_held_mark_counts_only_once_confirmed(classroom, page):
    key = classroom.list_keys()[0]
    press_keys(page, "2", "Enter")
    classroom.questions[0] = replace(classroom.questions[0], points=4)
    classroom.grade()
    press_keys(page, "ArrowUp")
    expect(page.locator("#held")).to_contain_text("now worth 4")
    press_keys(page, "Tab", "Only a comment.", "Escape", "ArrowDown", "ArrowUp")
    assert classroom.grade()[key] == sheets.Marked(None, "Only a comment.")
    press_keys(page, "Enter")
    assert classroom.grade()[key].mark == 2


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_is_accessible(page, scheme):
    page.emulate_media(color_scheme=scheme)
    press_keys(page, "1", "Tab", "Say why.", "Enter", "a", "9", "Enter")
    found = Axe().run(page).response["violations"]
    assert [(v["id"], v["nodes"][0]["html"]) for v in found] == []
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 375
