"""Errors that are reported in one line, without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file or setting and the cause; the CLI prints it and exits with 2."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def require_positive(settings: object, *names: str) -> None:
    """Check that each named setting is above zero, or unset."""
    for name in names:
        value = getattr(settings, name)
        require(value is None or 0 < value < float("inf"), f"--{name} must be above 0, not {value}")


class TrainingError(RuntimeError):
    """Training could not go on. The CLI prints the message and exits with 1."""
