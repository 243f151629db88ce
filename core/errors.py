"""What the science and the readers raise on purpose."""

from collections.abc import Sequence


class ConformetryError(Exception):
    """Base of the errors whose message is written for the user."""


class InputError(ConformetryError):
    """The data or the options cannot give an answer. The message names the cause and the cure."""


class LimitError(InputError):
    """The input is past a stated limit."""

    def __init__(self, message: str, limit: str = "") -> None:
        super().__init__(message)
        self.limit = limit


def listing(names: Sequence[str]) -> str:
    """Names for a message, cut short if there are many."""
    return ", ".join(names[:60]) + (f" and {len(names) - 60} more" if len(names) > 60 else "")
