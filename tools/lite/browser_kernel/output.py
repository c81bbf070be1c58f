"""Per-cell output limits. The page renders every message, so unbounded output would freeze it."""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

MAX_LINES = 1000  # for each stream
MAX_CHARACTERS = 100_000  # for each stream, and for each displayed value
MAX_DISPLAYS = 200
TAIL_LINES, TAIL_CHARACTERS = 10, 2000
NOTICE = "[Some output is not shown: a cell is limited to {limit}.]\n"


def truncate_text(text: str) -> str:
    if len(text) <= MAX_CHARACTERS:
        return text
    return f"{text[:MAX_CHARACTERS]}\n" + NOTICE.format(limit=f"{MAX_CHARACTERS:,} characters")


def truncate_bundle(bundle: dict[str, Any]) -> dict[str, Any]:
    """Truncate the plain text of a MIME bundle, and drop oversized TeX or Markdown."""
    return {
        mime_type: truncate_text(value) if mime_type == "text/plain" else value
        for mime_type, value in bundle.items()
        if mime_type not in ("text/latex", "text/markdown") or len(value) <= MAX_CHARACTERS
    }


class LimitedStream:
    """A line-buffered writer. Past the limits it keeps only a tail, which `finish_cell` sends."""

    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._buffer = ""
        self._line_count = self._character_count = 0
        self._tail: str | None = None  # None until a limit is reached

    def write(self, text: str) -> int:
        self._buffer += text
        if "\n" in text or len(self._buffer) > MAX_CHARACTERS:
            self.flush()
        return len(text)

    def flush(self) -> None:
        text, self._buffer = self._buffer, ""
        if text and self._tail is None:
            text = self._send_head(text)
        if text:
            self._tail = ((self._tail or "") + text)[-TAIL_CHARACTERS:]

    def _send_head(self, text: str) -> str:
        """Send as much of `text` as the limits allow, and return the remainder."""
        lines = text[: MAX_CHARACTERS - self._character_count].splitlines(keepends=True)
        lines = lines[: MAX_LINES - self._line_count]
        head = "".join(lines)
        self._line_count += len(lines)
        self._character_count += len(head)
        if head == text:
            self._send(head)
        else:
            limit = f"{MAX_LINES:,} lines and {MAX_CHARACTERS:,} characters"
            self._send(f"{head}\n{NOTICE.format(limit=limit)}")
        return text[len(head) :]

    def finish_cell(self) -> None:
        self.flush()
        if self._tail:
            self._send("".join(self._tail.splitlines(keepends=True)[-TAIL_LINES:]))
        self._tail = None
        self._line_count = self._character_count = 0


class OutputLimiter:
    """Applies the limits to the kernel's stdout, stderr, displays and results."""

    def __init__(self) -> None:
        self._streams: list[LimitedStream] = []
        self._display_count = 0

    def install_hooks(self, shell: Any) -> None:
        stream: Any
        for stream in sys.stdout, sys.stderr:
            limited = LimitedStream(stream.write)
            stream.write, stream.flush = limited.write, limited.flush
            self._streams.append(limited)
        publisher, result_hook = shell.display_pub, shell.displayhook
        publish, write_result = publisher.publish, result_hook.write_format_data

        def publish_truncated(data: dict[str, Any], *arguments: Any, **options: Any) -> None:
            publish(truncate_bundle(data), *arguments, **options)

        publisher.publish = partial(self._send_display, publish_truncated)
        publisher.clear_output = partial(self._send_display, publisher.clear_output)
        result_hook.write_format_data = lambda data, metadata=None: write_result(
            truncate_bundle(data), metadata
        )
        shell.events.register("post_execute", self._finish_cell)

    def _send_display(self, send: Callable[..., None], *arguments: Any, **options: Any) -> None:
        self._display_count += 1
        if self._display_count <= MAX_DISPLAYS:
            for stream in self._streams:
                stream.flush()
            send(*arguments, **options)
        elif self._display_count == MAX_DISPLAYS + 1:
            sys.stderr.write(NOTICE.format(limit=f"{MAX_DISPLAYS} displayed values"))

    def _finish_cell(self) -> None:
        for stream in self._streams:
            stream.finish_cell()
        self._display_count = 0
