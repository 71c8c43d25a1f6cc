"""`earmark screen`"""

from earmark.errors import InputError


def screen() -> None:
    """Not built yet."""
    raise InputError("`earmark screen` is not built yet.")
