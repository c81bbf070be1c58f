"""A static HTTP server on the loopback interface, for the browser tests."""

import contextlib
import functools
import http.server
import threading


class RequestHandler(http.server.SimpleHTTPRequestHandler):
    """Lets browsers cache each file for a day, and logs each response's path and size."""

    def send_header(self, name, value):
        if name == "Content-Length":
            self.server.responses.append((self.path, int(value)))
            super().send_header("Cache-Control", "max-age=86400")
        super().send_header(name, value)

    def do_GET(self):
        if self.path.endswith("/worker.js"):
            self.server.python_allowed.wait()
        with contextlib.suppress(ConnectionError):  # the tab was closed
            super().do_GET()

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serve_directory(directory):
    """Yield the server. Clear its `python_allowed` event to stop a notebook's Python loading."""
    handler = functools.partial(RequestHandler, directory=directory)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.url, server.responses = f"http://127.0.0.1:{server.server_port}/", []
        server.python_allowed = threading.Event()
        server.python_allowed.set()
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield server
        finally:
            server.python_allowed.set()
            server.shutdown()
