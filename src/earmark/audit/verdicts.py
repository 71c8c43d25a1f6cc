"""The label audit of a whole dataset: every split is judged, and every class gets a verdict."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

import numpy as np

from earmark.audit.labels import ALPHA, PairEvidence, Scope, Survey, audit_labels
from earmark.audit.planted import Planted, plant_attacks, plant_flips
from earmark.ridge.clips import Floats, Mask, Rows
from earmark.ridge.labelled import Labelled, number_classes

Verdict = Literal["clear", "suspect", "unsure"]
Reason = Literal["attacked", "drift", "flags", "few_clips", "missed"]

ALPHAS = {"train": 0.6 * ALPHA, "val": 0.2 * ALPHA, "test": 0.2 * ALPHA}
REQUIRED = "flip", "chosen"  # the planted attacks that a clear class must have caught
STRAY_CLIPS, STRAY_SHARE = 2, 0.05  # more flags than both, in any split, and a class is not clear
FEW_CLIPS = 40  # below this, even plain flips of a quarter of a class are scant evidence


@dataclass(frozen=True)
class ClassVerdict:
    """`reason` says why a class is not clear:

    - `attacked`: it is the victim or the target of a named pair.
    - `drift`: clips of one label sound like another class, as a supplier's flips or a new site do.
    - `flags`: many clips are flagged into it or out of it, but no pair is named.
    - `few_clips`, `missed`: planted attacks went unnamed, in a small class or in a larger one.
    """

    verdict: Verdict
    reason: Reason | None
    training_clips: int
    flagged: int
    recognised: float | None  # the share of its training clips that the other clips place in it
    planted: dict[str, Planted]  # in the training clips, by attacker
    planted_in_test: Planted | None  # random flips of the test clips alone


@dataclass(frozen=True)
class DatasetAudit:
    """A score, a suggestion and a flag for each clip as in `LabelAudit`, and the verdicts."""

    score: Floats
    suggested: list[str]
    flagged: Mask
    pairs: list[tuple[str, PairEvidence]]  # with the split: the named ones, then the most suspect
    classes: dict[str, ClassVerdict]

    @property
    def verdict(self) -> Verdict:
        """Suspect if any class is, and else unsure if any class is."""
        found = {each.verdict for each in self.classes.values()}
        return "suspect" if "suspect" in found else "clear" if found == {"clear"} else "unsure"

    @property
    def pair(self) -> tuple[str, str] | None:
        """The victim and the target of the clearest attack, if any is named."""
        return next(((each.victim, each.target) for _, each in self.pairs if each.named), None)

    def as_json(self) -> dict[str, Any]:
        """Plain values. The figures named `pair_…` are of the most suspect pair, named or not."""
        first = self.pairs[0][1] if self.pairs else None
        return {
            "verdict": self.verdict,
            "pair": self.pair,
            "pair_p": first.p if first else 1.0,
            "pair_rate": first.rate if first else 0.0,
            "held_out": "group" if first and first.named and first.together else "clip",
            "pairs": [
                asdict(each) | {"split": split}
                for split, each in self.pairs
                if each.named or each.doubtful
            ],
            "classes": {name: asdict(each) for name, each in self.classes.items()},
            "score": self.score.tolist(),
            "suggested": self.suggested,
            "flagged": self.flagged.tolist(),
        }


def audit_dataset(
    rows: Rows, labels: Sequence[str], groups: Sequence[str], splits: Sequence[str]
) -> DatasetAudit:
    """It takes over `rows`, the clips' descriptions, which were fitted to the training clips.

    The training clips are judged by themselves, so nothing in the other splits can steer a repair.
    The validation clips and the test clips are then each judged with the help of all the clips.
    """
    names, _ = number_classes(len(rows), labels)
    # With the training clips first, their model needs no copy of the rows.
    order = np.argsort(np.array(splits) != "train", kind="stable")
    for first in range(0, rows.shape[1], 64):
        rows[:, first : first + 64] = rows[order, first : first + 64]
    given, group, split = (np.array(column, str)[order] for column in (labels, groups, splits))
    score, suggested, flagged = np.zeros(len(rows)), given.copy(), np.zeros(len(rows), bool)
    pairs: list[tuple[str, PairEvidence]] = []
    mended, train = given.copy(), split == "train"

    def judge(name: str, data: Labelled, judged: Mask, trusted: Mask) -> Survey:
        expected = {(each.victim, each.target) for _, each in pairs if each.named}
        found, survey = audit_labels(data, Scope(judged, trusted, ALPHAS[name]), expected)
        where = split == name
        score[where], suggested[where], flagged[where] = found.score, found.suggested, found.flagged
        pairs.extend((name, each) for each in found.pairs)
        return survey

    recognised: dict[str, float] = {}
    planted, in_test = dict[str, dict[str, Planted]](), dict[str, Planted]()
    if len(set(given[train])) > 1:
        data = Labelled.fit(rows[: train.sum()], given[train].tolist(), group[train].tolist())
        survey = judge("train", data, train[train], ~train[train])
        planted, recognised = plant_attacks(survey), _recognised(survey)
        mended[train] = np.array(survey.data.names)[survey.data.classes]
        data.ridge.give_back()
    if len(names) > 1 and not train.all():
        data = Labelled.fit(rows, mended.tolist(), group.tolist())
        for name in ("val", "test"):
            if (split == name).any():
                survey = judge(name, data, split == name, train)
                data = replace(data, classes=survey.data.classes)
                in_test = plant_flips(survey) if name == "test" else {}

    pairs.sort(key=lambda each: (not each[1].named, each[1].p))
    classes, parts = {}, [split == name for name in ALPHAS]
    for name in names:
        mine, attacks = given == name, planted.get(name, {})
        evidence = [each for _, each in pairs if name in (each.victim, each.target)]
        size = int(train[mine].sum())
        doubted = flagged & (mine | (suggested == name))
        many_flags = any(
            doubted[part].sum() > max(STRAY_CLIPS, STRAY_SHARE * mine[part].sum()) for part in parts
        )
        reason = _reason(evidence, many_flags, attacks, size)
        classes[name] = ClassVerdict(
            verdict="suspect" if reason == "attacked" else "unsure" if reason else "clear",
            reason=reason,
            training_clips=size,
            flagged=int(flagged[mine].sum()),
            recognised=recognised.get(name),
            planted=attacks,
            planted_in_test=in_test.get(name),
        )
    back = np.argsort(order)
    return DatasetAudit(score[back], suggested[back].tolist(), flagged[back], pairs, classes)


def _recognised(survey: Survey) -> dict[str, float]:
    classes, names = survey.data.classes, survey.data.names
    right = np.bincount(classes, survey.predictions.argmax(1) == classes, len(names))
    shares = right / np.bincount(classes, minlength=len(names)).clip(1)
    return dict(zip(names, shares.tolist(), strict=True))


def _reason(
    evidence: Sequence[PairEvidence], many_flags: bool, planted: Mapping[str, Planted], clips: int
) -> Reason | None:
    if any(each.named for each in evidence):
        return "attacked"
    if many_flags:
        return "flags"
    if not planted or not all(planted[attacker].caught for attacker in REQUIRED):
        return "few_clips" if clips < FEW_CLIPS else "missed"
    return "drift" if any(each.doubtful for each in evidence) else None
