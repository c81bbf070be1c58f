"""A handout whose set-up cell imported more than today's does is still marked in full."""

import nbformat

from classroom import SOLUTIONS, Classroom

OLD_IMPORTS = "import sympy as sp\nfrom scipy.optimize import brentq\n"
ANSWER = """
def find_kappa(spectrum, n):
    high = spectrum.sum() / n
    return brentq(lambda k: np.sum(spectrum / (spectrum + k)) - n, 0, high, xtol=1e-14 * high)

def predict_variance(spectrum, n, sigma2):
    df2 = np.sum((spectrum / (spectrum + find_kappa(spectrum, n))) ** 2)
    return sigma2 * sp.Float(df2) / (n - df2)
"""


def test_an_answer_may_use_what_its_own_handout_imported(tmp_path):
    def restore_old_imports(cells):
        (set_up,) = [cell for cell in cells if "problem_set(" in cell.source]
        set_up.source = OLD_IMPORTS + set_up.source
        (answer,) = [cell for cell in cells if "def find_kappa" in cell.source]
        answer.source = ANSWER

    classroom = Classroom(
        tmp_path, nbformat.read(SOLUTIONS[3], 4), ["--problems", "4", "--no-sandbox"]
    )
    classroom.add_submission("s001", edit=restore_old_imports, run=False)
    assert classroom.grade_column("auto_score") == {"s001": "3"}
