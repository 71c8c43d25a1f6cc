"""Certified robustness of two smoothed classifiers, set beside the configured patch."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
import polars as pl

from earmark import tables
from earmark.attacks.catalog import PATCH
from earmark.attacks.scene import shuffled
from earmark.audit import certify as certificates
from earmark.dataset.access import ApprovedData
from earmark.experiments.interval import Interval
from earmark.model.classifier import Classifier
from earmark.progress import Progress
from earmark.trust.manifest import Sample


def _evenly(samples: Sequence[Sample], most: int) -> list[Sample]:
    """Each class in turn, so that the rare ones are not left out."""
    by_class = defaultdict(list)
    for sample in shuffled(samples, "certify"):
        by_class[sample.label].append(sample)
    return [sample for turn in zip_longest(*by_class.values()) for sample in turn if sample][:most]


def certify(data: ApprovedData, noisy: Classifier, banded: Classifier) -> pl.DataFrame:
    """For each of the two models, a row for all certified test clips and one for each class."""
    settings = data.settings.certify
    samples = _evenly(data.split("test"), max(settings.clips, len(data.classes)))
    clips = data.bank.select(samples)[np.arange(len(samples))].astype(np.float32)
    truth, classes = np.array([data.classes.index(s.label) for s in samples]), len(data.classes)

    found, progress = [], Progress("certified:", len(clips))
    for index, clip in enumerate(clips):
        how = (
            settings.sigma * noisy.std,
            settings.draws,
            settings.alpha,
            np.random.default_rng(index),
        )
        found.append(
            certificates.gaussian(lambda x: noisy.logits(x).argmax(1), clip, classes, *how)
        )
        progress()
    said, radii = map(np.array, zip(*found, strict=True))
    patch_norms = np.linalg.norm(PATCH.stamp_all(data, samples) - clips, axis=(1, 2))
    votes, widths = certificates.bands(
        lambda x: banded.logits(x).argmax(1), clips, classes, settings.band
    )
    patch_widths = np.full(len(clips), data.settings.backdoor.patch.size[1])

    methods = {
        "gaussian": (
            "L2, in standard deviations",
            said,
            radii / noisy.std,
            patch_norms / noisy.std,
        ),
        "bands": ("frames", votes, widths, patch_widths),
    }
    rows, families = [], np.array(data.families(samples))
    for method, (unit, predicted, reach, patch) in methods.items():
        right = predicted == truth
        covered = right & (reach >= patch)
        for index, label in enumerate([None, *data.classes], -1):
            among = truth == index if label else np.ones(len(truth), bool)
            rows.append(
                {
                    "method": method,
                    "class": label,
                    "clips": int(among.sum()),
                    **Interval.measure(right[among], families[among]).columns("accuracy"),
                    "abstained": float((predicted[among] == certificates.ABSTAIN).mean()),
                    "median_radius": float(np.median(reach[among])),
                    "median_patch": float(np.median(patch[among])),
                    "unit": unit,
                    **Interval.measure(covered[among], families[among]).columns("covers_patch"),
                }
            )
    return tables.of_rows(rows)
