"""The exceptions that stand for a problem the user can fix, or wait out."""


class ShapedError(ValueError):
    """Bad input, a bad option or a failed run. Commands print the message with no traceback."""

    exit_status = 1


class RetryableError(ShapedError):
    """A failure, such as a lost peer, after which the same command may well succeed."""

    exit_status = 200  # Kubeflow restarts a pod from 128 up. Signals take 129 to 192.
