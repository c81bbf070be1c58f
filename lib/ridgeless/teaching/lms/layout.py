"""Infer which directories belong to students, in a download that no site has named."""

import re
from collections import Counter
from pathlib import PurePosixPath

# A name for the work, which says nothing about whose it is: hw2, "Problem set 1 (final)".
GENERIC_NAME = re.compile(
    r"((hw|homeworks?|ps|psets?|problems?|sets?|assignments?|exercises?|labs?|sheets?|weeks?"
    r"|notebooks?|untitled|solutions?|answers?|submissions?|submitted|late|final|copy)"
    r"(?>[\W_]*(\d{1,2}[\W_]*){0,2}))+",
    re.IGNORECASE,
)


def get_stem(path: PurePosixPath) -> str:
    """The file's name without ``.pdf``, ``.ipynb`` or ``.ipynb.txt``."""
    return re.sub(r"(?<=.)(\.ipynb)?\.[^.]*$", "", path.name, flags=re.IGNORECASE)


class Layout:
    """The layout of a download. ``handout`` is one more name for the work."""

    def __init__(
        self, paths: list[PurePosixPath], notebooks: list[PurePosixPath], handout: str
    ) -> None:
        self._handout = handout.casefold()
        # nbgrader collects into <tree>/<student>/<assignment>/, and leaves a timestamp there.
        timestamps = [
            path for path in paths if path.name == "timestamp.txt" and len(path.parts) > 2
        ]
        self._trees = {path.parents[2] for path in timestamps if self._is_personal(path.parts[-3])}
        self._depth = self._find_student_depth(notebooks)
        # In some folders no notebook is named for a person.
        named = {path.parent for path in notebooks if self._is_personal(get_stem(path))}
        self._unnamed = {path.parent for path in notebooks} - named

    def find_owner(self, path: PurePosixPath) -> str | None:
        """The student's folder that holds the file, if the layout shows that there is one."""
        for tree in path.parents[2:]:
            if tree in self._trees:
                return path.parts[len(tree.parts)]
        if self._depth is None or self._depth >= len(path.parent.parts):
            return None
        directory, *below = (*path.parent.parts[self._depth :], get_stem(path))
        if not self._is_personal(directory) and any(map(self._is_personal, below)):
            return None  # As in late/<student>.ipynb.
        return directory

    def infer_owner(self, path: PurePosixPath) -> str | None:
        """The folder that is likely a student's, as in a download of one late submission."""
        found = re.search(r"(?:^|/)submitted/([^/]+)/[^/]+/", str(path))
        if found and self._is_personal(found[1]):
            return found[1]
        if path.parent in self._unnamed:
            return next(filter(self._is_personal, reversed(path.parent.parts)), None)
        return None

    def _is_personal(self, name: str) -> bool:
        return not GENERIC_NAME.fullmatch(name) and name.casefold() != self._handout

    def _find_student_depth(self, notebooks: list[PurePosixPath]) -> int | None:
        """The depth where the folders' names differ most, if more than the notebooks' do."""
        counts = {}
        for depth in range(max((len(path.parent.parts) for path in notebooks), default=0)):
            inside = [path for path in notebooks if depth < len(path.parent.parts)]
            directories = {*filter(self._is_personal, (path.parts[depth] for path in inside))}
            # A repeated hw.ipynb is evidence for student directories, so it is not counted.
            uses = Counter(map(get_stem, inside))
            stems = [name for name in uses if uses[name] == 1 or self._is_personal(name)]
            if len(directories) > max(len(stems), 1):
                counts[depth] = len(directories)
        return max(counts, key=lambda depth: counts[depth], default=None)
