"""A headless IPython shell that runs cells as Jupyter would."""

import atexit
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config


class Shell(InteractiveShell):
    def __init__(self, **options: Any) -> None:
        super().__init__(config=Config(HistoryManager={"enabled": False}), **options)
        self.display_formatter.active_types = []  # type: ignore[union-attr]
        self.errors: list[BaseException] = []
        self.value: Any = None
        self.shown: list[dict[str, Any]] = []  #: What the last cell displayed.
        self.display_pub.publish = lambda data, *_, **__: self.shown.append(data)  # type: ignore[method-assign]

    @classmethod
    @contextmanager
    def temporary(cls, names: dict[str, Any] | None = None) -> Iterator[Shell]:
        """Create a shell in this process, and remove the singleton on exit."""
        shell = cls.instance(user_ns=names)
        try:
            yield shell
        finally:
            atexit.unregister(shell.atexit_operations)
            shell.cleanup()
            cls.clear_instance()

    def run(self, source: str) -> BaseException | None:
        """Run a cell and return its first error, even one that a magic such as %%capture hid."""
        self.errors, self.shown = [], []
        result = self.run_cell(source, store_history=True)
        self.value = result.result
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")  # as the inline backend does
        return next(iter(self.errors), result.error_before_exec or result.error_in_exec)

    def showtraceback(self, exc_tuple: Any = None, *_: Any, **__: Any) -> None:
        if error := (exc_tuple or sys.exc_info())[1]:
            self.errors.append(error.with_traceback(None))

    def showsyntaxerror(self, *_: Any, **__: Any) -> None:
        self.showtraceback()

    def enable_gui(self, gui: str | None = None) -> None:
        """Do nothing: there is no GUI event loop."""

    def enable_matplotlib(self, gui: str | None = None) -> tuple[None, str]:
        """Let ``%matplotlib widget`` pass, whatever is installed."""
        return None, "agg"
