"""Python for the browser: Pyodide, and its packages as bytecode.

Compilation dominates import time in the browser, so the build does it, with the same Pyodide under
Node.js. Pure-Python packages are imported from a zip archive; only numpy is extracted.
"""

import json
import re
import shutil
import zipfile
from pathlib import Path

from tools.lite import downloads, jupyter
from tools.lite.cache import compute_digest, ensure_cached, run_command

COMPILE_SCRIPT = Path(__file__).with_name("compile.mjs")
#: package.json gives Pyodide's licence and the URL of its source.
PYODIDE_FILES = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "package.json")
EXCLUDED_PATHS = re.compile(
    r"""
    /(tests|benchmarks|f2py|include)/ | \.(pyi|pxd|a)$
    | ^pygments/lexers/(?!__init__|_mapping|python)  # tracebacks are coloured as Python
    | ^sympy/physics/(biomechanics|continuum_mechanics|control|mechanics|optics|quantum)/
    | ^sympy/parsing/autolev/
    """,
    re.VERBOSE,
)


def build_runtime() -> Path:
    inputs = Path(__file__), COMPILE_SCRIPT, *jupyter.find_kernel_wheels()
    key = compute_digest(downloads.compute_cache_key(), *inputs)
    return ensure_cached("python", key, _assemble_runtime)


def _assemble_runtime(output_directory: Path, temporary_directory: Path) -> None:
    download_directory = downloads.fetch_packages()
    tarball = next(download_directory.glob("*.tgz"))
    shutil.unpack_archive(tarball, temporary_directory)
    pyodide, source_trees = temporary_directory / "package", temporary_directory / "sources"

    _extract_archive(pyodide / "python_stdlib.zip", source_trees / "python_stdlib")
    for wheel in [*download_directory.glob("*.whl"), *jupyter.find_kernel_wheels()]:
        is_pure_python = wheel.stem.endswith("-any")
        _extract_archive(wheel, source_trees / ("packages" if is_pure_python else "native"))
    run_command("node", COMPILE_SCRIPT, pyodide, source_trees, cwd=temporary_directory)
    for tree in source_trees.iterdir():
        shutil.make_archive(str(output_directory / tree.name), "zip", tree)

    for name in PYODIDE_FILES:
        (pyodide / name).copy_into(output_directory)
    # With an empty package list, Pyodide never requests a package.
    lock = json.loads((pyodide / "pyodide-lock.json").read_bytes()) | {"packages": {}}
    (output_directory / "pyodide-lock.json").write_text(json.dumps(lock), encoding="utf-8")


def _extract_archive(path: Path, output_directory: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = [name for name in archive.namelist() if not EXCLUDED_PATHS.search(name)]
        archive.extractall(output_directory, members)
