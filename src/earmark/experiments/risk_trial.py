"""The cheap work of risk.tsv for one fold or seed: the hardened model's attacks, and the audits.

Labels enter both models last, so all six attacks share one description and one solve.
"""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from earmark.audit.labels import Scope, audit_labels
from earmark.audit.verdicts import ALPHAS
from earmark.dataset.access import ApprovedData
from earmark.experiments import hardening, plan
from earmark.experiments.descriptions import Embeddings, described, encoded_rows
from earmark.experiments.results import Results
from earmark.experiments.trial import Trial
from earmark.ridge.labelled import Labelled
from earmark.ridge.regression import Ridge
from earmark.trust.manifest import in_split


def measure(clean: Trial, data: ApprovedData, results: Results) -> dict[str, dict[str, Any]]:
    """By run: the `flipped` clips, what the audit made of them, and any `predictions`."""
    embeddings = Embeddings.of(results)
    found = _attack_hardened(clean, data, results, embeddings)
    for run in plan.risk_attacks():
        derivation = results.json(replace(clean, run=run).file("derivation.json"))
        found[str(run)] = {"flipped": derivation["flipped"]}

    training, pair = in_split(clean.split(data), "train"), data.settings.attack
    ridge, groups = Ridge.fit(described(data, training, {}, embeddings)), data.groups(training)

    @cache  # Random flips are the same for both models.
    def audit(flipped: frozenset[str]) -> dict[str, Any]:
        labels = [pair.target if each.id in flipped else each.label for each in training]
        if len(names := sorted(set(labels))) < 2:
            return {"named": False, "flagged": 0}
        labelled = Labelled.on(ridge, names, labels, groups)
        judged, _ = audit_labels(labelled, Scope.whole(labelled, ALPHAS["train"]))
        named = {(each.victim, each.target) for each in judged.pairs if each.named}
        flagged = judged.flagged & np.array([each.id in flipped for each in training])
        return {"named": (pair.victim, pair.target) in named, "flagged": int(flagged.sum())}

    return {run: each | audit(frozenset(each["flipped"])) for run, each in found.items()}


def _attack_hardened(
    clean: Trial, data: ApprovedData, results: Results, embeddings: Embeddings | None
) -> dict[str, dict[str, Any]]:
    test = clean.test_clips(data)
    found, test_rows = {}, None
    for run in plan.risk_attacks("hardened"):
        derived = replace(clean, run=run).clips(data, results)
        model = hardening.fit(data, derived, embeddings)
        if test_rows is None:
            encoded = encoded_rows(embeddings, data, test)
            test_rows = model.description.apply(data.bank.select(test), encoded)
        said = model.logits_of(test_rows).argmax(1)
        predictions = {each.id: model.classes[at] for each, at in zip(test, said, strict=True)}
        found[str(run)] = {"flipped": derived.flipped, "predictions": predictions}
    hardening.forget_basis()
    return found
