"""One module per command, found by name.

A module's docstring is its help text. It has `define_flags(flags)` and `run(flags)`, and imports anything slow
inside `run`, so that `--help` answers at once.
"""
