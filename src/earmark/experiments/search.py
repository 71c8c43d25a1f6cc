"""Searching for the fewest flips that have an effect."""

import math
from collections.abc import Callable, Collection


def fewest(
    passes: Callable[[int], bool], known: Collection[int], most: int, tolerance: float
) -> tuple[int | None, int | None]:
    """The most flips seen to fail below the fewest seen to pass, and those; None if there is none.

    It starts from the `known` counts, which cost nothing and include 0, and halves the gap's ratio
    until the two are neighbours or within `tolerance`. It assumes that more flips do not do less.
    """
    low = None
    for high in sorted({*known, most}):
        if passes(high):
            break
        low = high
    else:
        return low, None
    while low is not None and high - low > max(1, tolerance * high):
        middle = min(max(round(math.sqrt(max(low, 1) * high)), low + 1), high - 1)
        low, high = (low, middle) if passes(middle) else (middle, high)
    return low, high
