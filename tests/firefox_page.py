"""Stock Firefox through Marionette, behind the few Playwright methods that keyboard tests use.

Playwright itself needs a patched Firefox, or protocol commands that Firefox ESR lacks.
"""

import contextlib
import socket

from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from marionette_driver.wait import Wait

from lite_page import TIMEOUT_MS

KEY_CODES = {
    "ArrowDown": Keys.DOWN,
    "ArrowUp": Keys.UP,
    "Backspace": Keys.BACK_SPACE,
    "ControlOrMeta": Keys.CONTROL,
    "End": Keys.END,
    "Enter": Keys.RETURN,
    "Escape": Keys.ESCAPE,
    "Home": Keys.HOME,
    "Shift": Keys.SHIFT,
    "Tab": Keys.TAB,
}


class FirefoxPage:
    def __init__(self, marionette):
        self._marionette = marionette
        self.keyboard = self

    def goto(self, url):
        self._marionette.navigate(url)

    def evaluate(self, expression):
        return self._marionette.execute_script(f"return ({expression})", sandbox=None)

    def wait_for_function(self, expression):
        wait = Wait(self._marionette, timeout=TIMEOUT_MS / 1000)
        wait.until(lambda _: self.evaluate(f"Boolean({expression})"), message=expression)

    def press(self, chord):
        keys = [KEY_CODES.get(name, name) for name in chord.split("+")]
        sequence = self._marionette.actions.sequence("key", "keyboard")
        for key in keys:
            sequence.key_down(key)
        for key in reversed(keys):
            sequence.key_up(key)
        sequence.perform()

    def type(self, text):
        self._marionette.actions.sequence("key", "keyboard").send_keys(text).perform()


@contextlib.contextmanager
def launch_firefox(executable, download_directory):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        free_port = listener.getsockname()[1]
    preferences = {
        "browser.download.alwaysOpenPanel": False,
        "browser.download.dir": str(download_directory),
        "browser.download.folderList": 2,  # use browser.download.dir
    }
    marionette = Marionette(
        bin=executable,
        port=free_port,
        headless=True,
        prefs=preferences,
        gecko_log=str(download_directory / "firefox.log"),
    )
    try:
        marionette.start_session()
        yield FirefoxPage(marionette)
    finally:
        marionette.quit(in_app=False)
        marionette.cleanup()
