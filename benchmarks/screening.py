"""How well `earmark screen` does on three corpora of real recordings, and how long it takes.

A draw takes groups at random for the batch, and all the other groups are the approved data. Only
the scoring sees the flips.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from tabulate import tabulate

from benchmarks import corpora, workflow
from benchmarks.corpora import Corpus
from benchmarks.measure import Row, run, seconds
from earmark.audit.labels import audit_labels
from earmark.audit.planted import SHARE
from earmark.audit.screening.anomalies import Approved
from earmark.audit.screening.delivery import Delivery
from earmark.audit.screening.reasons import verdict_of
from earmark.audit.screening.reference import Reference
from earmark.audit.screening.verdict import screen
from earmark.audit.trigger import TriggerDetector
from earmark.corpus import demo
from earmark.ridge.description import describe
from earmark.ridge.labelled import Labelled

DRAWS, BATCH, LEAST_VICTIMS = 30, 300, 10
FIRST_SEED = 200
# The digits and the sounds of esc10 get a random pair in each draw. Of the vehicles, this is the
# hardest pair. esc10 has 400 clips in all, and nothing of it was used in development.
PAIRS, BATCHES = {"street-vehicles": ("bus", "car")}, {"esc10": 100}
FLIPPED = {"honest": 0, f"{SHARE:.0%} flipped": SHARE, "all flipped": 1}
NO_VICTIM, ONE_SOURCE = "honest, less the victim", "one source of several flipped"
_SCREEN = "sh", "-c", "earmark screen; [ $? -le 1 ]"  # Any verdict will do.


def report(data: Path) -> None:
    loads = corpora.street_vehicles, corpora.spoken_digits, corpora.esc10
    rows = [row for load in loads for row in quality(load(data))]
    print(f"\nScreening, over {DRAWS} draws\n\n{tabulate(rows, 'keys', 'pipe')}", flush=True)


def draw(corpus: Corpus, seed: int) -> tuple[np.ndarray, frozenset[str], str, str]:
    """A batch's clips and its groups, with the victim and the target. The last group may be cut."""
    random = np.random.default_rng(seed)
    pair = PAIRS.get(corpus.name) or random.permutation(np.unique(corpus.labels))[:2].tolist()
    groups = np.unique(corpus.groups, return_inverse=True)[1]
    while True:
        turns = random.permutation(groups.max() + 1)[groups] + random.random(len(groups))
        batch = np.sort(np.argsort(turns)[: BATCHES.get(corpus.name, BATCH)])
        if (corpus.labels[batch] == pair[0]).sum() >= LEAST_VICTIMS:
            return batch, frozenset(corpus.groups[batch].tolist()), *pair


def quality(corpus: Corpus, draws: int = DRAWS) -> Iterator[dict]:
    """A row for each kind of batch: its verdicts, and its flags beside those of the audit."""
    described, names = describe(corpus.features), np.unique(corpus.labels)
    splits, found = corpus.splits("grouped", 1), defaultdict(Counter)

    @lru_cache(6)
    def approved_without(groups: frozenset[str]) -> tuple:
        kept = ~np.isin(corpus.groups, list(groups))
        clips, labels, split = corpus.features[kept], corpus.labels[kept].tolist(), splits[kept]
        reference = Reference.fit(clips, labels, corpus.groups[kept].tolist(), None)
        detector = TriggerDetector.fit(clips[split == "train"], clips[split == "val"])
        approved = [Approved(*each, gone=False) for each in zip(labels, split, strict=True)]
        return np.flatnonzero(kept), (reference, detector, approved)

    for seed in range(FIRST_SEED, FIRST_SEED + draws):
        batch, groups, victim, target = draw(corpus, seed)
        kept, approved = approved_without(groups)
        truth, both = corpus.labels[batch], np.r_[kept, batch]
        # The audit after approval is given every clip as a training clip, which suits it best.
        joined = Labelled.fit(described[both], corpus.labels[both], corpus.groups[both])
        victims = np.random.default_rng(seed).permutation(np.flatnonzero(truth == victim))
        cases = {case: victims[: int(share * len(victims))] for case, share in FLIPPED.items()}
        supplied = victims[corpus.groups[batch[victims]] == corpus.groups[batch[victims[0]]]]
        if LEAST_VICTIMS <= len(supplied) < len(victims):
            cases[ONE_SOURCE] = supplied
        for case, flipped in cases.items():
            labels = truth.copy()
            labels[flipped] = target
            flips, screened = labels != truth, screen(*approved, _of(corpus, batch, labels, splits))
            classes = np.searchsorted(names, np.r_[corpus.labels[kept], labels])
            audited = audit_labels(replace(joined, classes=classes))[0].flagged[len(kept) :]
            found[case].update({verdict_of(screened.reasons): 1, "flips": flips.sum()})
            for who, flagged in ("screen", screened.flagged), ("audit", audited):
                found[case][f"{who} true"] += flagged[flips].sum()
                found[case][f"{who} false"] += flagged[~flips].sum()
        rest = batch[truth != victim]
        screened = screen(*approved, _of(corpus, rest, corpus.labels[rest], splits))
        found[NO_VICTIM][verdict_of(screened.reasons)] += 1
    for case, counts in found.items():
        verdicts = {name: counts[name] for name in ("clear", "unsure", "suspect")}
        flags = {} if case == NO_VICTIM else dict(_flags(counts, sum(verdicts.values())))
        yield {"corpus": corpus.name, "batch": case, **verdicts, **flags}


def _of(corpus: Corpus, batch: np.ndarray, labels: np.ndarray, splits: np.ndarray) -> Delivery:
    columns = labels.tolist(), corpus.groups[batch].tolist(), splits[batch].tolist()
    return Delivery(corpus.features[batch], *columns, approved_as=[""] * len(batch))


def _flags(counts: Counter, draws: int) -> Iterator[tuple[str, str]]:
    for who in "screen", "audit":
        true, false, flips = counts[f"{who} true"], counts[f"{who} false"], counts["flips"]
        yield f"{who}: flips flagged", f"{true / flips:.0%}" if flips else ""
        per_flag = f", {false / true:.2f} a true flag" if true else ""
        yield f"{who}: false flags", f"{false / draws:.1f} a batch{per_flag}"


def speed(scratch: Path) -> Iterator[Row]:
    """The command itself, on synthetic audio. Each timed run meets a batch that is new to it."""
    data, clips = scratch / "screened-audio", workflow.CLIPS
    data.mkdir()
    demo.write(data, clips + 2 * BATCH, 2.0, 1, rate=48000, channels=2, workers=workflow.CORES)
    header, *rows = (data / "clips.csv").read_text().splitlines(keepends=True)
    project = workflow.project_on(scratch / "screened", data)

    def deliver(batch: list[str]) -> None:
        (data / "clips.csv").write_text("".join([header, *rows[:clips], *batch]))

    deliver([])
    run(project, "earmark", "approve", "--yes")
    deliver(rows[clips : clips + BATCH])
    first = run(project, *_SCREEN)
    deliver(rows[clips + BATCH :])
    second = run(project, *_SCREEN)
    assert f": {BATCH} added." in second.printed
    work = f"`earmark screen`, {BATCH} new clips against {clips:,}"
    yield Row(f"{work}, the first time", f"{seconds(first.wall)}, CPU {seconds(first.cpu)}")
    yield Row(work, f"{seconds(second.wall)}, CPU {seconds(second.cpu)}", target="10 s")
