"""Plots and the review page on made-up predictions. test_study.py has the whole report."""

import html
import io
import re

import numpy as np
import predictions
import pytest
from matplotlib import image, rc_context

from earmark import tables
from earmark.corpus import corrections
from earmark.corpus.clips import Clip, Listing
from earmark.experiments import findings
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.report import markup, page, plots, review
from earmark.report.confusion import MOST_CLASSES

AWKWARD = ["$\\frac{$", "救急車", "long " * 40, "<script>", "=1+1"]
CLASSES = sorted([*AWKWARD, *(f"class {number}" for number in range(45))])


def made_up(synthetic=False):
    """50 classes. The attack takes the whole victim, and half of each other awkward class."""
    victim, target = AWKWARD[:2]
    truth = CLASSES * 2
    moved = [target if name in AWKWARD else name for name in CLASSES]
    moved += [target if name == victim else name for name in CLASSES]
    said = {Run(): [truth], Run("flip", "rate", 0.01): [moved]}
    found = predictions.made_up(truth, said, victim, target, synthetic=synthetic)
    table2 = tables.with_constants(findings.summaries(found, said), {"seeds": 1, "folds": None})
    return Results(
        found.settings,
        lambda name: tables.dump(table2) if name == "table2.tsv" else found.read(name),
    )


def test_of_50_classes_those_that_moved_are_shown_and_no_clip_is_lost():
    found = page.matrices(made_up())
    assert found["names"][:2] == AWKWARD[:2]
    assert set(found["names"][:5]) == set(AWKWARD)
    assert found["names"][MOST_CLASSES:] == [f"{50 - MOST_CLASSES} more"]
    assert np.sum(found["clean"]) == np.sum(found["attacked"]) == 100
    assert found["attacked"][0][:2] == [0, 2]


@pytest.mark.filterwarnings("error")  # A missing glyph or a squeezed layout only warns.
@pytest.mark.parametrize("name", ["asr", "recall"])
def test_plots_take_any_name_repeat_exactly_and_mark_synthetic_data(name):
    drawn = plots.draw(name, made_up())
    with rc_context({"font.size": 30, "text.usetex": True}):
        assert plots.draw(name, made_up()) == drawn
    assert plots.draw(name, made_up(synthetic=True)) != drawn


def test_names_are_cut_in_the_middle_and_never_drawn_as_boxes():
    assert plots.legible("Трамвай", "no. 1") == "Трамвай"
    assert plots.legible("救急車", "no. 1") == "no. 1"
    assert plots.legible("heavy vehicle with axles: 12", "") == "heavy vehi…axles: 12"


def test_a_thumbnail_has_the_last_mel_bin_on_top():
    clip = np.zeros((16, 20))
    clip[-1, -1] = 1
    brightness = image.imread(io.BytesIO(plots.thumbnail(clip))).sum(2)
    assert np.argwhere(brightness == brightness.max()).tolist() == [[0, 19]]


def test_numbers():
    assert markup.number("-0.0001", "points") == "0.0"
    assert markup.number("-0.125", "points") == "−12.5"
    assert markup.number("0.005", "rate") == "0.5%"
    assert markup.number("", "share") == "–"


@pytest.mark.parametrize(
    ("flagged", "seconds", "shown"), [(0, 2, 24), (90, 2, 90), (500, 2, 200), (500, 60, 24)]
)
def test_the_review_holds_every_flagged_clip_up_to_its_cap(flagged, seconds, shown):
    suspects = [{"id": rank, "flagged": rank < flagged} for rank in range(600)]
    assert review.chosen(suspects, 24, seconds)[0] == suspects[:shown]


def test_repair_reads_the_choices_on_the_review_page(tmp_path):
    names = ['=a "b".npy', "<script>.npy", "é,\t.npy"]
    row = {"label": "<script>", "suggested": "=1+1", "score": 0.9, "flagged": True}
    row |= {"split": "train", "action": "relabel"}
    clips = [{"id": name, **row, "picture": b"", "sound": None} for name in names]
    audit = {"flagged": 5, "summary": ["<script>"], "classes": {}}
    values = {"audit": audit, "cap": 3, "dataset": "d", "synthetic": False, "root": "ab"}
    text = review.page(clips, values).decode()
    assert text.count("<script>") == 1
    assert "<audio" not in text
    assert "2 flagged clips are left out" in text
    *buttons, header = map(html.unescape, re.findall(r'(?:value|data-header)="([^"]*)"', text))
    keep, relabel, drop = buttons[::4]
    (tmp_path / "reviewed.tsv").write_text(header + keep + relabel + drop)
    delivered = [Clip(name, name, "<script>") for name in names] + [Clip("x", "x", "=1+1")]
    decided = corrections.review(tmp_path / "reviewed.tsv", Listing(delivered), tmp_path, {})
    assert {name: each.label for name, each in decided.items()} == {
        names[1]: "=1+1",
        names[2]: None,
    }
