"""Measuring the trigger detector on clips that it has not seen."""

import numpy as np
import polars as pl

from earmark import tables
from earmark.attacks import triggers
from earmark.attacks.scene import shuffled
from earmark.audit.trigger import TriggerDetector
from earmark.dataset.access import ApprovedData
from earmark.experiments import plan
from earmark.experiments.interval import Interval
from earmark.settings import Patch

_SIZES, _STRENGTHS, _MOST_CLIPS = (6, 12, 18, 24), (1.0, 0.5, 0.25), 1000


def rejections(data: ApprovedData, detector: TriggerDetector) -> pl.DataFrame:
    """The share of test clips rejected: clean, with each trigger, and with patches anywhere."""
    samples = shuffled(data.split("test"), "detection")[:_MOST_CLIPS]
    clean, random = data.bank.select(samples)[np.arange(len(samples))], np.random.default_rng(0)
    flags = {"none": detector.flags(clean)}
    for trigger in plan.triggers(data.settings):
        flags[f"{trigger.name} as configured"] = detector.flags(trigger.stamp_all(data, samples))
    for strength in _STRENGTHS:
        for size in (size for size in _SIZES if size <= min(data.bank.shape)):
            stamped = np.empty_like(clean)
            for index, clip in enumerate(clean):
                row, column = (int(random.integers(whole - size + 1)) for whole in clip.shape)
                patch = Patch(size=(size, size), row=row, column=column, strength=strength)
                stamped[index] = triggers.patch(clip, patch, data.extremes[1])
            flags[f"patch {size}×{size} anywhere, strength {strength:g}"] = detector.flags(stamped)
    families = np.array(data.families(samples))
    return tables.of_rows(
        {"trigger": name, "clips": len(found), "rejected": int(found.sum())}
        | Interval.measure(found, families, seed_spread=0).columns("share")
        for name, found in flags.items()
    )
