"""Atomic writes, digests and temporary working directories."""

import hashlib
import secrets
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces ``path`` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_bytes(path: Path, content: bytes) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(content)


def write_text(path: Path, text: str, encoding: str = "utf-8") -> None:
    write_bytes(path, text.encode(encoding, errors="replace"))


def hash_values(*values: object) -> str:
    """Return 16 hexadecimal digits. Stored keys depend on this formula."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


@contextmanager
def make_working_directory(data: Sequence[Path]) -> Iterator[Path]:
    """Yield a temporary directory with a copy of each path in ``data``."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        for path in data:
            copy = shutil.copytree if path.is_dir() else shutil.copy
            copy(path, Path(directory, path.resolve().name))
        yield Path(directory)
