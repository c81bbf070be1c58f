"""The package as users get it: installed from a wheel or a git URL, away from the checkout."""

import os
import subprocess
import sys

import jupytext
import pytest


def pip(*arguments):
    command = [sys.executable, "-m", "pip", *map(str, arguments), "--no-deps", "--quiet"]
    subprocess.run(command, check=True)


@pytest.fixture
def wheel(root, tmp_path):
    pip("wheel", root, "--wheel-dir", tmp_path)
    return next(tmp_path.glob("*.whl"))


@pytest.fixture
def git_url(root):
    if not (root / ".git").exists():
        pytest.skip("this copy is not a git repository")
    return f"git+{root.as_uri()}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "notebook", "printed"),
    [
        ("wheel", "notebooks/01-anisotropic-spectra.ipynb", "✓ "),
        ("git_url", "solutions/02-label-noise.ipynb", "Correct: limits"),
    ],
)
def test_a_notebook_runs_outside_the_checkout(request, root, tmp_path, source, notebook, printed):
    installed = tmp_path / "installed"
    pip("install", request.getfixturevalue(source), "--target", installed)
    cells = [c.source for c in jupytext.read(root / notebook).cells if c.cell_type == "code"]
    script = tmp_path / "notebook.py"
    script.write_text("\n".join([*cells, "print(ridgeless.__file__)"]), encoding="utf-8")
    output = subprocess.check_output(
        [sys.executable, script],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(installed), "PYTHONUTF8": "1"},
        encoding="utf-8",
    )
    assert printed in output
    assert str(installed) in output
