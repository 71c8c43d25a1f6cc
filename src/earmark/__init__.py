"""Measure, find and refuse poisoned labels in audio training data."""

from pathlib import Path
from typing import TYPE_CHECKING

from earmark.errors import EarmarkError, InputError, IntegrityError, RootMismatchError

if TYPE_CHECKING:
    from earmark.api import ApprovedDataset

__all__ = ["EarmarkError", "InputError", "IntegrityError", "RootMismatchError", "load"]


def load(
    split: str,
    project: Path | str = ".",
    configfile: Path | str | None = None,
    *,
    waveform: bool = False,
) -> "ApprovedDataset":
    """A torch Dataset of the approved "train", "val" or "test" split, or an `IntegrityError`.

    Its items hold log-mel features or, with `waveform`, the audio that those were computed from.
    """
    from earmark.api import ApprovedDataset  # Only this needs torch.

    return ApprovedDataset(split, project, configfile, waveform=waveform)
