"""The clips that are to be screened."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from earmark.audit.screening.drift import sources
from earmark.ridge.clips import Clips, Floats, Indices, Mask


@dataclass(frozen=True)
class Delivery:
    """Clips that are new, or that have a new label or a new sound."""

    clips: Clips
    labels: list[str]
    groups: list[str]  # the empty name means no group
    splits: list[str]
    approved_as: list[str]  # the approved label of a clip that is only relabelled, and else ""
    encoded: Floats | None = None

    @cached_property
    def new_sound(self) -> Mask:
        """Which clips hold audio that nobody has approved."""
        return np.asarray(np.array(self.approved_as, str) == "")

    @cached_property
    def sources(self) -> Indices:
        """A number for each clip's group. The clips that have none share one."""
        return sources(np.unique(np.array(self.groups, str), return_inverse=True)[1])
