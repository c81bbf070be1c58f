"""What ``Formula`` and its records need from sympy. Import these modules only on first use.

- ``evaluation``: an expression's value at a point, with a bound on its error.
- ``domain``: the points at which two formulas are compared.
- ``comparison``: whether they agree there.
- ``tree``: a formula as JSON data.
"""
