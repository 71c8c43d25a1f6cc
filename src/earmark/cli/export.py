"""`earmark export`"""

from earmark.errors import InputError


def export() -> None:
    """Not built yet."""
    raise InputError("`earmark export` is not built yet.")
