"""The build's downloads: Pyodide with npm, and wheels with pip. Each has a pinned hash."""

import base64
import hashlib
import sys
from pathlib import Path

from tools.lite.cache import BuildError, compute_digest, ensure_cached, run_command

PYODIDE_PACKAGE = "pyodide@314.0.8"
#: From `npm view pyodide@VERSION dist.integrity`.
PYODIDE_INTEGRITY = (
    "sha512-74Wq1kXOC+CCEzAfxuRAO701nAcCMLjf8NrwvWpu8S41"
    "dVMXwXmLQ05dYB+F4e46AdnGo0oq7YHSVUpHsoarLQ=="
)
#: The wheel tags of this Pyodide release.
PLATFORM_OPTIONS = ("--platform=pyemscripten_2026_0_wasm32", "--python-version=3.14")
WHEEL_REQUIREMENTS = Path(__file__).with_name("wheels.txt")


def compute_cache_key() -> str:
    return compute_digest(PYODIDE_INTEGRITY, WHEEL_REQUIREMENTS, *PLATFORM_OPTIONS)


def fetch_packages() -> Path:
    """Return a directory that contains Pyodide's archive and the wheels."""
    return ensure_cached("downloads", compute_cache_key(), _download_packages)


def _download_packages(output_directory: Path, _: Path) -> None:
    run_command("npm", "pack", PYODIDE_PACKAGE, "--ignore-scripts", cwd=output_directory)
    _verify_integrity(next(output_directory.glob("*.tgz")))
    run_command(
        *(sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"),
        *("--require-hashes", *PLATFORM_OPTIONS, "-r", WHEEL_REQUIREMENTS),
        cwd=output_directory,
    )


def _verify_integrity(archive: Path) -> None:
    actual = f"sha512-{base64.b64encode(hashlib.sha512(archive.read_bytes()).digest()).decode()}"
    if actual != PYODIDE_INTEGRITY:
        raise BuildError(f"{archive.name} has the hash {actual}; expected {PYODIDE_INTEGRITY}")
