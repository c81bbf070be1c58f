"""Types that are shared by canvas.py and moodle.py."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import PurePosixPath


class Site(StrEnum):
    CANVAS = "Canvas"
    MOODLE = "Moodle"
    NONE = ""


@dataclass(frozen=True)
class Sender:
    """What a file's name says about who sent it."""

    id: str
    site: Site = Site.NONE
    name: str = ""
    is_late: bool = False
    file_id: int = 0  # Canvas numbers files in order of upload.


class NoUpload(Exception):
    """The marks cannot go back to the site. The message says what to do."""


class UnsupportedDownload(ValueError):
    def __init__(self, description: str, example: PurePosixPath):
        super().__init__(
            f"submissions: {description} is not supported, as in {str(example)!r}. "
            "To mark the notebooks, name each by its student's ID."
        )
