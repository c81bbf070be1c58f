"""Derivations for symbolic sizes. Read the modules in this order.

``words``         generators, words, noncommutative polynomials and the term order
``rules``         rewrite rules: equations oriented by the term order
``rewriting``     reduction to normal form, with a record of each step
``averaging``     the rewrite rules for expectations
``inverses``      invertibility checks and their error messages
``expand``        from a sympy expression to a polynomial, with a generator for each inverse
``assumptions``   from ``given`` to rewrite rules
``completion``    Knuth–Bendix completion
``search``        the proof search strategies
``steps``         formatting of a derivation
``abbreviations`` symbols that abbreviate its long inverses
"""
