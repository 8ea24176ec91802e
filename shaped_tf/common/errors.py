"""The one exception that stands for a problem the user can fix."""


class ShapedError(ValueError):
    """Bad input, a bad option or a failed run. Commands print the message with no traceback."""
