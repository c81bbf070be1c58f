"""The prover does not change sympy's behaviour for expressions that contain no model size."""

import subprocess
import sys

import numpy as np
import pytest
import sympy

from ridgeless.symbolic import Model

CONSTRUCTORS_UNCHANGED = """
import sympy
classes = sympy.MatrixSymbol, sympy.MatMul, sympy.MatPow, sympy.Inverse, sympy.Trace
before = [cls.__new__ for cls in classes]
import ridgeless.symbolic
assert before == [cls.__new__ for cls in classes]
"""

SYMPY_TEST_SUITE = """
import importlib, sys, pytest
from ridgeless.symbolic import Model
Model()
directory = importlib.import_module("sympy.matrices.expressions.tests").__path__[0]
sys.exit(pytest.main([directory, "-q", "-c", "pytest.ini", "-m", "not slow and not tooslow"]))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "script", [CONSTRUCTORS_UNCHANGED, SYMPY_TEST_SUITE], ids=["import", "tests"]
)
def test_sympy_behaves_as_without_the_prover(script, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\nmarkers =\n slow\n tooslow\n")
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_an_expression_with_a_models_size_can_be_lambdified():
    m = Model()
    A, x = sympy.MatrixSymbol("A", m.p, m.p), sympy.MatrixSymbol("x", m.p, 1)
    function = sympy.lambdify([A, x], (A.T * A + 2 * A).I * A**2 * x)
    a, v = np.array([[1.0, 2], [3, 5]]), np.array([[1.0], [2]])
    assert np.allclose(function(a, v), np.linalg.solve(a.T @ a + 2 * a, a @ a @ v))
