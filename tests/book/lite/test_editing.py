"""Clicks, taps and editing shortcuts. These tests need no kernel."""

import re

import pytest
from playwright.sync_api import expect

from book_reader import PHONE
from lite_page import NotebookPage
from web_server import serve_directory

PLACEHOLDER = "YOUR ANSWER HERE"


@pytest.fixture(scope="module")
def editor_url(lite_site):
    with serve_directory(lite_site) as server:
        server.python_allowed.clear()
        yield server.url


@pytest.fixture(scope="module")
def shared_editor(browser, editor_url):
    with browser.new_context(has_touch=True) as context:
        tab = NotebookPage(context, editor_url).open_notebook()
        yield tab, list(tab.get_cells().values())[:16]


@pytest.fixture
def editor(shared_editor):
    """A tab with the first two problems of a blank set."""
    tab, cells = shared_editor
    tab.load_cells(cells)
    return tab


@pytest.mark.parametrize("gesture", ["click", "dblclick", "tap"])
def test_typing_replaces_the_placeholder_of_a_written_answer(editor, gesture):
    sources = editor.get_sources()
    getattr(editor.locate_cell("p1-written").locator(".jp-RenderedMarkdown p"), gesture)()
    expect(editor.page.locator(".jp-MarkdownCell .cm-content:focus")).to_be_visible()
    editor.page.keyboard.type("a bad guess")  # each letter is also a shortcut in command mode
    assert editor.get_sources() == sources | {"p1-written": "a bad guess"}


def test_a_click_on_a_written_answer_keeps_its_text(editor):
    for text in "abc", "xy":
        editor.locate_cell("p1-written").locator(".jp-RenderedMarkdown p").click()
        expect(editor.page.locator(".jp-MarkdownCell .cm-content:focus")).to_be_visible()
        editor.press_keys("End", *text, "Shift+Enter")
    assert editor.get_sources()["p1-written"] == f"{PLACEHOLDER}abcxy"


@pytest.mark.parametrize("redo_key", ["ControlOrMeta+Shift+Z", "Control+y"])
def test_undo_and_redo_act_on_the_focused_cell(editor, redo_key):
    editor.focus_editor("p2-answer")
    editor.press_keys("ControlOrMeta+End", *" #other")
    sources = editor.get_sources()
    editor.focus_editor("p1-answer")
    editor.press_keys("ControlOrMeta+End", "Shift+Home", "Backspace")
    edited = editor.get_sources()
    assert edited == sources | {"p1-answer": "# YOUR CODE HERE\n"}
    editor.press_keys(*["ControlOrMeta+z"] * 3)  # more often than there are edits
    assert editor.get_sources() == sources
    editor.press_keys(redo_key)
    assert editor.get_sources() == edited


def test_the_browsers_own_undo_changes_only_the_focused_cell(editor):
    sources = editor.get_sources()
    for cell_id in "p1-answer", "p2-answer":
        editor.focus_editor(cell_id)
        editor.press_keys("ControlOrMeta+End", *"#abc")
    edited = editor.get_sources()
    editor.page.locator("#download").focus()
    editor.press_keys("ControlOrMeta+z", "ControlOrMeta+z")
    assert editor.get_sources() == edited

    editor.focus_editor("p1-answer")
    session = editor.page.context.new_cdp_session(editor.page)
    for _ in range(3):  # as Edit > Undo does
        session.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "commands": ["undo"]})
    assert editor.get_sources() == edited | {"p1-answer": sources["p1-answer"]}


def test_find_and_replace_change_only_editable_cells(editor):
    editor.replace_source("p1-answer", "lost = 1")
    sources = editor.get_sources()
    editor.press_keys("ControlOrMeta+End", "ControlOrMeta+h")
    editor.page.get_by_placeholder("Find").fill("lost")
    expect(editor.page.locator(".jp-DocumentSearch-index-counter")).to_have_text(
        re.compile(r"/[2-9]")
    )
    editor.page.get_by_placeholder("Replace").fill("gone")
    editor.click_button("Replace All")
    expect(editor.locate_cell("p1-answer")).to_contain_text("gone = 1")
    editor.page.get_by_placeholder("Find").press("Escape")
    assert editor.get_sources() == sources | {"p1-answer": "gone = 1"}


def test_the_save_shortcuts_keep_the_notebook_open(editor):
    editor.focus_editor("p1-answer")
    for letter in "abc":
        editor.press_keys(letter, "ControlOrMeta+s")
    editor.wait_until_saved()
    editor.press_keys("ControlOrMeta+Shift+S")
    expect(editor.page.locator("#download-dialog")).to_be_visible()
    editor.press_keys("Escape")
    expect(editor.page.locator(".jp-Dialog")).to_have_count(0)


def test_a_phone_shows_the_controls_hints_and_formulas(browser, editor_url):
    with browser.new_context(**PHONE) as context:
        tab = NotebookPage(context, editor_url).open_notebook()
        page = tab.page
        for button in page.locator("#header button:visible").all():
            expect(button).to_be_in_viewport(ratio=1)
        hint = page.locator(".jp-Notebook details").first
        expect(hint.locator("p").first).to_be_hidden()
        hint.locator("summary").tap()
        expect(hint.locator("p").first).to_be_visible()
        page.locator(".jp-Notebook mjx-container").first.wait_for()
        assert page.locator("mjx-merror").count() == 0
        assert page.locator(".jp-WindowedPanel-outer").evaluate("box => box.scrollWidth") <= 375
        page.locator("#download").tap()
        expect(page.locator("#download-anyway")).to_be_in_viewport(ratio=1)
