"""JupyterLite's notebook application and its Pyodide kernel, from their installed packages."""

import json
import re
import sys
from importlib.metadata import version
from pathlib import Path

from tools.lite.cache import compute_digest, ensure_cached, run_command

KERNEL_EXTENSION = Path(
    sys.prefix, "share/jupyter/labextensions/@jupyterlite/pyodide-kernel-extension"
)


def find_kernel_wheels() -> list[Path]:
    """Return the wheels of the kernel's Python packages."""
    names = "pyodide_kernel", "ipykernel"
    return [next(KERNEL_EXTENSION.rglob(f"{name}-*.whl")) for name in names]


def build_app() -> Path:
    versions = map(version, ("jupyterlite-core", "jupyterlite-pyodide-kernel"))
    return ensure_cached("jupyter", compute_digest(Path(__file__), *versions), _assemble_app)


def _assemble_app(output_directory: Path, temporary_directory: Path) -> None:
    """Keep the scripts and settings of a stock build, without its HTML pages."""
    stock_site = temporary_directory / "_output"
    run_command(
        sys.executable,
        *("-m", "jupyterlite_core", "build", "--apps=notebooks"),
        *("--no-sourcemaps", "--no-unused-shared-packages"),
        # Include the kernel, and no other installed extension.
        "--ignore-sys-prefix",
        f"--LiteBuildConfig.federated_extensions={KERNEL_EXTENSION}",
        cwd=temporary_directory,
    )
    for name in ("api", "build", "extensions"):
        (stock_site / name).move_into(output_directory)
    config = json.loads((stock_site / "jupyter-lite.json").read_bytes())["jupyter-config-data"]
    html = (stock_site / "notebooks/index.html").read_text(encoding="utf-8")
    (bundle,) = re.findall(r'href="\.\./(build/notebooks/bundle[^"]*)"', html)
    manifest = {"bundle": bundle, "extensions": config["federated_extensions"]}
    (output_directory / "app.json").write_text(json.dumps(manifest), encoding="utf-8")
