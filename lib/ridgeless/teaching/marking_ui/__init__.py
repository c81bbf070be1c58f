"""A local web page for marking written answers, one question at a time."""

from ridgeless.teaching.marking_ui.server import serve

__all__ = ["serve"]
