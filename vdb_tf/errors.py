"""Failures that are the user's to mend. Commands print their message as one line, with no traceback."""


class VdbError(Exception):
    """Work that can't go on, for a reason that the message gives in full."""


class InputError(VdbError, ValueError):
    """An argument or a file that can't be used. The message says what was expected and what was received."""
