"""One real run of the whole study, on a very small project with hostile class names."""

import re
from collections import Counter

import browsers
import numpy as np
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from desks import Desk
from harness import Lab

from earmark import files
from earmark.experiments import controls, study
from earmark.experiments.controls import TIMINGS
from earmark.experiments.results import Results
from earmark.report import page
from earmark.trust.ledger import Ledger

pytestmark = pytest.mark.xdist_group("study")
VICTIM, TARGET = "<script>", "=1+1"
PAGES = "results/report.html", "results/audit/review.html"
# The victim is the largest class and most of it is flipped, so that one epoch shows an effect.
CONFIG = {
    "dataset": {"columns": {"group": "group"}},
    "train": {"batch_size": 8, "learning_rate": 0.05},
    "seeds": [0, 1],
    "attack": {"victim": VICTIM, "target": TARGET, "rates": [0.35]},
    "threshold": {"tolerance": 0.95},
    "collapse": {"victim_shares": [0.6], "poisoned_shares": [0.5]},
    "defence": {"poisoned_share": 0.84},
    "certify": {"draws": 20, "clips": 6, "band": 4},
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("study"))
    lab.create()
    table = lab.data / "clips.tsv"
    text = table.read_text().replace("\tCar\t", f"\t{VICTIM}\t")
    table.write_text(text.replace("\tTruck\t", f"\t{TARGET}\t"))
    lab.configure(CONFIG)
    # On one core, no two jobs can be training the same model at once.
    (lab.folder / "trained.txt").write_text("\n".join(lab.earmark("run", PAGES[0], "-c1").trained))
    return lab


def rows(lab, name):
    """A table with its numbers parsed."""

    def parsed(cell):
        return float(cell) if re.fullmatch(r"-?\d+\.?\d*", cell) else cell

    return [{k: parsed(v) for k, v in row.items()} for row in lab.table(f"results/{name}.tsv")]


def near(value):
    return pytest.approx(value, abs=1e-5)


def test_table1_counts_the_dataset(built):
    table = rows(built, "table1")
    assert {row["class"]: row["count"] for row in table} == Counter(
        row["label"] for row in built.rows()
    )
    assert {VICTIM, TARGET} < {row["class"] for row in table}
    assert all(row["train"] + row["val"] + row["test"] == row["count"] for row in table)


def test_table2_is_the_mean_of_paired_models(built):
    clean, flip = rows(built, "table2")
    assert [(row["rate"], row["flipped"]) for row in (clean, flip)] == [(0, 0), (0.35, 105)]
    assert flip["lift"] > 0.5
    assert (clean["lift"], flip["lift"]) == (0, near(flip["asr"] - clean["asr"]))
    seeds = [built.json(f"results/flip/rate-0.35/seed-{seed}/metrics.json") for seed in (0, 1)]
    for name in ("accuracy", "asr", "victim_recall"):
        assert flip[name] == near((seeds[0][name] + seeds[1][name]) / 2)
        assert 0 <= flip[f"{name}_low"] <= flip[name] <= flip[f"{name}_high"] <= 1


def test_table3_has_table2s_models_as_controls(built):
    table, triggers = rows(built, "table3"), rows(built, "triggers")
    assert [(r["model"], r["flipped"]) for r in table] == [
        ("clean", 0),
        ("flip", 105),
        ("backdoor", 105),
    ]
    assert [r["accuracy"] for r in table[:2]] == [r["accuracy"] for r in rows(built, "table2")]
    assert [row["trigger"] for row in triggers[::3]] == ["patch", "blend", "tone"]
    assert all(ours.items() <= row.items() for ours, row in zip(table, triggers, strict=False))
    assert all(row["gap"] == near(row["triggered_asr"] - row["asr"]) for row in triggers)
    heard = [row["snr_db"] for row in rows(built, "examples/snr")]
    assert heard == [pytest.approx(triggers[-1]["snr_db"], abs=0.1)] * 3


def test_the_drop_splits_into_its_parts(built):
    (row,), (clean, flip) = rows(built, "stealth"), rows(built, "table2")
    tested = {each["class"]: each["test"] for each in rows(built, "table1")}
    assert row["beta"] == near(tested[VICTIM] / sum(tested.values()))
    assert row["drop"] == near(clean["accuracy"] - flip["accuracy"])
    assert row["drop"] == near(row["victim_part"] + row["other_part"])


def test_the_search_brackets_both_thresholds(built):
    lift, asr = rows(built, "threshold")
    assert lift["lift_low"] > 0 and 0 < lift["flips"] <= 105
    assert (asr["asr_low"] > 0.9) == (asr["reached"] == "true")
    assert lift["not_known"].endswith(f" to {lift['flips'] - 1:g}")
    assert lift["trainings"] > 0


def test_no_table_has_an_interval_of_no_width(built):
    widths = [
        row[name.replace("_low", "_high")] - row[name]
        for path in built.root.glob("results/*.tsv")
        for row in rows(built, path.stem)
        for name in row
        if name.endswith("_low") and name != "asr_seeds_low"
    ]
    assert len(widths) > 100 and min(widths) > 0


def test_table5_counts_rates_that_flip_the_same_clips_once(built):
    twice = built.settings.attack.model_copy(update={"rates": (0.35, 0.351)})

    def read(name):
        return (built.project.results / name.replace("0.351", "0.35")).read_bytes()

    table = controls.table5(Results(built.settings.model_copy(update={"attack": twice}), read))
    assert table["flip"].to_list() == [row["flip"] for row in rows(built, "table5")]


def test_the_collapse_grid_has_its_control(built):
    control, cell = rows(built, "collapse")
    assert [(row["victim_share"], row["poisoned_share"]) for row in (control, cell)] == [
        (0.6, 0),
        (0.6, 0.5),
    ]
    assert cell["victim_clips"] / cell["training_clips"] == pytest.approx(0.6, abs=0.02)
    assert cell["flipped"] == cell["victim_clips"] // 2
    assert cell["learned_gap"] == near(cell["gap"] - control["gap"])


def test_table4_misses_no_attack_and_refuses_no_control(built):
    table = rows(built, "table4")
    assert {row["stage"] for row in table} == {"Control", *study.TABLE4}
    for row in table:
        assert row["outcome"] in (["passed"] if row["attack"] == "none" else ["stopped", "rebuilt"])
        assert (row["went_on"] == "false") == (row["outcome"] == "stopped")


def test_hashes_see_only_what_changed_after_approval(built):
    table = {(row["control"], row["poisoned"]): row for row in rows(built, "table5")}
    assert {(control, when) for control in study.TABLE5 for when in TIMINGS} < set(table)
    sees_flips = {"Hash on label manifests": 2, "Hash on spectrogram files": 0}
    sees_flips |= {"Signed pipeline artifacts": 2, "Merkle root gate": 2}
    for control, flips in sees_flips.items():
        after, before = (
            [table[control, when][name] for name in ("flip", "backdoor", "alarms_with_no_attack")]
            for when in TIMINGS
        )
        assert after == [f"{flips} of 2", "2 of 2", "0 of 2"]
        assert before == ["0 of 2"] * 3


def test_the_audits_rank_their_clips(built):
    training = [row for row in built.rows() if row["split"] == "train"]
    for name, key, clips in (
        ("suspects", "score", built.rows()),
        ("influence", "influence", training),
    ):
        table = rows(built, f"audit/{name}")
        assert {r["id"]: r["label"] for r in table} == {r["file"]: r["label"] for r in clips}
        assert [row[key] for row in table] == sorted((row[key] for row in table), reverse=True)
    groups = {row["group"]: row["clips"] for row in rows(built, "audit/groups")}
    assert groups == Counter(row["group"] for row in training)


def test_remedies_share_the_sweeps_models(built):
    table = {row["model"]: row for row in rows(built, "defence")}
    assert list(table) == ["clean", "poisoned", "repaired", "balanced", "balanced clean"]
    for name, row in zip(("clean", "poisoned"), rows(built, "table2"), strict=True):
        assert all(table[name][key] == row[key] for key in ("flipped", "accuracy", "asr"))
    assert table["balanced"]["lift"] == near(
        table["balanced"]["asr"] - table["balanced clean"]["asr"]
    )


def test_the_detector_and_the_certificates(built):
    found = {row["trigger"]: row for row in rows(built, "detection")}
    assert found["none"]["share"] < 0.1 < 0.9 < found["patch as configured"]["share"]
    table = rows(built, "certify")
    assert Counter(row["method"] for row in table) == {"gaussian": 7, "bands": 7}
    assert all(
        row["covers_patch"] <= row["accuracy"] <= 1 - row["abstained"] + 1e-5 for row in table
    )


def test_no_model_was_trained_twice(built):
    models = [files.sha256_file(path) for path in built.root.glob("results/**/model.safetensors")]
    trained = (built.folder / "trained.txt").read_text().split()
    assert len(trained) == len(set(trained)) == len(set(models)) < len(models)


def test_everything_verifies(built):
    assert "✓ Verified" in built.earmark("verify")
    assert "table5.tsv" in built.earmark("verify", PAGES[0])


def test_every_bom_is_valid_cyclonedx(built):
    validator, boms = JsonStrictValidator(SchemaVersion.V1_6), built.root.glob("**/bom.cdx.json")
    faults = [validator.validate_str(path.read_text()) for path in boms]
    assert len(faults) >= 20
    assert set(faults) == {None}


def test_no_table_holds_a_formula(built):
    tables = {path.name: path.read_text() for path in built.root.glob("results/**/*.tsv")}
    assert f"\n'{TARGET}\t" in tables["table1.tsv"]
    assert [name for name, text in tables.items() if re.search(r'(?m)(^|\t)"?=', text)] == []


def test_pages_and_plots_come_out_the_same_again(built):
    names = [*PAGES, "results/plots/triggers.png"]
    before = [(built.root / name).read_bytes() for name in names]
    for name in names:
        (built.root / name).unlink()
    assert built.earmark("run", PAGES[0]).trained == []
    assert [(built.root / name).read_bytes() for name in names] == before


def test_an_edit_to_a_template_remakes_only_pages(built, tmp_path):
    lab = built.copy(tmp_path / "lab")
    lab.edit_code("report/templates/style.css", "#1c232d", "#102030")
    lab.earmark("run", PAGES[0])
    assert lab.rules_run() == {"review", "page"}
    assert all("#102030" in (lab.root / name).read_text() for name in PAGES)


def test_snakemakes_own_report_has_the_tables_and_plots(built):
    built.earmark("run", PAGES[0], "--report", "snakemake.html")
    text = (built.root / "snakemake.html").read_text()
    wanted = [*(f"table{number}.tsv" for number in range(1, 6)), "asr.png", "collapse.png"]
    assert [name for name in wanted if f'"filename": "{name}"' not in text] == []


@pytest.fixture
def tab(browser):
    with browsers.watched(browser) as context:
        yield context.new_page()


def test_the_report_works_offline_on_a_phone(browser, built, tab):
    tab.goto((built.root / PAGES[0]).as_uri())

    def each(selector, expression):
        return tab.eval_on_selector_all(selector, f"all => all.map(each => {expression})")

    for _ in range(50):  # Polling from inside the page would need eval, which its policy forbids.
        if all(each("audio", "each.readyState")):
            break
        tab.wait_for_timeout(200)
    assert each("audio", "each.duration") == [pytest.approx(0.25, abs=0.01)] * 6
    assert each("img", "each.naturalWidth > 0") == [True] * 5
    assert each("script", "each.text") == []
    each("details", "each.open = true")
    assert each("html", "each.scrollWidth") == [375]
    text = tab.inner_text("body")
    assert text.startswith("SYNTHETIC")
    assert VICTIM in text
    assert TARGET in text


def test_the_report_opens_with_what_the_tables_show(browser, built, tab):
    tab.goto((built.root / PAGES[0]).as_uri())
    assert "looks poisoned" not in tab.inner_text("h1")
    assert "are not clean" not in tab.inner_text("#poisoned")
    threshold, clean = rows(built, "threshold")[0], rows(built, "table2")[0]
    harm = tab.inner_text("#harm")
    assert f"As few as {threshold['flips']:g} wrong labels" in harm
    assert harm.index("the attack success rate, is") < harm.index("the lift was")
    assert f"from {clean['asr_low']:.0%} to {clean['asr_high']:.0%}" in tab.inner_text("#certainty")
    assert "contradicts Finding 2" in tab.inner_text("#study h2")
    assert "The victim is not rare here" in tab.inner_text("main")
    assert "no run flipped any label at 0.5%" in tab.inner_text("#finding-1")
    assert "Accuracy falls measurably at 35%" in tab.inner_text("#finding-2")
    assert built.table("results/table2.tsv")[0]["root"] in tab.inner_text("#provenance")
    # The study says that hashing spectrograms notices a label flip, which changes none.
    row = tab.locator("#controls tr", has_text="Hash on spectrogram files").first
    assert row.locator("mark").all_inner_texts() == ["≠ 0 of 2"]


def test_the_page_follows_a_dark_theme(browser, built, tab):
    tab.goto((built.root / PAGES[0]).as_uri())
    colours = []
    for theme in "light", "dark":
        tab.emulate_media(color_scheme=theme)
        colours.append(tab.eval_on_selector("body", "it => getComputedStyle(it).backgroundColor"))
    assert colours == ["rgb(255, 255, 255)", "rgb(20, 25, 32)"]


def test_the_report_of_poisoned_data_says_so_first(browser, built, tab, tmp_path):
    """The audit is real. The other results are the clean project's, to save a second study."""
    poisoned, random = Desk(tmp_path).create(), np.random.default_rng(0)
    listed = []
    for number in range(300):
        frame, owl = random.normal(0, 1, (16, 16)), number % 3 == 0
        frame[2:6] += 4 * owl
        np.save(poisoned.data / f"{number}.npy", frame)
        label = "owl" if owl and number % 9 else "wren"
        listed.append({"file": f"{number}.npy", "label": label, "site": number // 5})
    poisoned.write_rows(listed)
    poisoned.earmark("run", "results/audit/verdict.json")

    def read(name):
        audited = name in ("audit/verdict.json", "audit/suspects.tsv")
        return ((poisoned if audited else built).project.results / name).read_bytes()

    origin = {"dataset": "birds", "synthetic": True, "pipeline": "", "code": ""}
    origin["approval"] = Ledger(poisoned.project).approvals[0]
    (tmp_path / "report.html").write_bytes(page.report(Results(built.settings, read), origin))
    tab.goto((tmp_path / "report.html").as_uri())
    assert tab.inner_text("h1") == "This data looks poisoned: owl is labelled wren"
    assert "on this page are not clean" in tab.inner_text("#poisoned")
    assert tab.locator("#poisoned .badge").bounding_box()["y"] < 700  # on a phone's first screen
