"""Plots on made-up predictions. test_study.py has the whole report."""

import numpy as np
import predictions
import pytest
from matplotlib import rc_context

from earmark import tables
from earmark.experiments import findings
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.report import markup, page, plots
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


def test_numbers():
    assert markup.number("-0.0001", "points") == "0.0"
    assert markup.number("-0.125", "points") == "−12.5"
    assert markup.number("0.005", "rate") == "0.5%"
    assert markup.number("", "share") == "–"
