"""sympy, imported when one of its names is first used.

In a browser that takes longer than everything else that a numerical problem needs.
"""

import sys
from typing import Any


def __getattr__(name: str) -> Any:
    import sympy

    return getattr(sympy, name)


def is_instance(value: object, *kinds: str) -> bool:
    """Whether a value is of one of these sympy classes. None can be until sympy is imported."""
    sympy = sys.modules.get("sympy")
    return sympy is not None and any(isinstance(value, getattr(sympy, kind)) for kind in kinds)
