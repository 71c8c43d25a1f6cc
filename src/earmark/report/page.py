"""The report: every result on one page, below the verdict."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from earmark.attacks.catalog import PATCH
from earmark.audit import monitors
from earmark.experiments import monitoring, plan, study
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.scores import Scores
from earmark.experiments.suspects import REVIEWED
from earmark.experiments.trial import Trial
from earmark.report import answers, confusion, markup, verdicts
from earmark.tsv import Row

_TABLES = (
    *("table1", "table2", "table3", "table4", "table5", "triggers", "stealth", "threshold"),
    *("collapse", "defence", "detection", "certify"),
    *("audit/suspects", "audit/groups", "audit/influence"),
)


def judge(results: Results) -> dict[int, verdicts.Verdict]:
    """The verdict on each of the study's findings, by its number."""
    table2 = results.rows("table2.tsv")
    attacks = [a | b for a, b in zip(table2[1:], results.rows("stealth.tsv"), strict=True)]
    like_study = next(row for row in results.rows("defence.tsv") if row["model"] == "poisoned")
    *controls, backdoor = plan.backdoor(results.settings, PATCH)
    excess = (Scores(results).gap_beyond(backdoor, control, PATCH) for control in controls)
    return {
        1: verdicts.few_flips(table2, like_study),
        2: verdicts.hidden(attacks),
        3: verdicts.bounded(attacks),
        4: verdicts.redundant(results.rows("table3.tsv"), *excess),
    }


def _beside_study(table2: Sequence[Row]) -> list[Row]:
    rows = []
    for row in table2:
        _, accuracy, asr, ends = study.TABLE2.get(float(row["rate"]), (None,) * 4)
        theirs = {"study_accuracy": accuracy, "study_asr": asr}
        rows.append(
            row | theirs | dict(zip(("study_asr_low", "study_asr_high"), ends or (), strict=False))
        )
    return rows


def matrices(results: Results) -> dict[str, Any]:
    """The classes that are not shown share one last row and column."""
    classes, counts, shown = confusion.at_highest_rate(results)
    rest = [index for index in range(len(classes)) if index not in shown]
    groups = [[index] for index in shown] + ([rest] if rest else [])
    clean, attacked = (
        [[int(run[true][:, said].sum()) for said in groups] for true in groups] for run in counts
    )
    names = [classes[index] for index in shown] + ([f"{len(rest):,} more"] if rest else [])
    return {"names": names, "clean": clean, "attacked": attacked}


def _alerts(results: Results, run: Run) -> Row:
    """How many trials each monitor tested and alerted on, and each subject's first alert."""
    table, seed = results.table(f"{run}/monitors.tsv"), pl.col("seed")
    tested = pl.format(
        "{} of {}", seed.filter("alert").n_unique(), seed.filter("checked").n_unique()
    )
    counts = table.group_by("monitor").agg(
        pl.when(pl.col("checked").any()).then(tested).otherwise(pl.lit("not checked"))
    )
    first = table.filter("alert").unique(["monitor", "subject"], keep="first", maintain_order=True)
    return {
        "run": str(run),
        "rate": run.amount,
        "details": [f"{row['detail']} (against {row['reference']})" for row in first.to_dicts()],
        "references": monitoring.references(table),
        **dict(counts.rows()),
    }


def _bill(results: Results) -> Row:
    trial = Trial.first(results.settings)
    bom, scores = (results.json(trial.file(name)) for name in ("bom.cdx.json", "metrics.json"))
    return {
        "file": f"results/{trial.file('bom.cdx.json')}",
        "model": bom["metadata"]["component"],
        "licence": bom["components"][0]["licenses"][0]["license"]["name"],
        "packages": [each for each in bom["components"] if each["type"] == "library"],
        "classes": [{"class": name, **each} for name, each in scores["per_class"].items()],
    }


def report(results: Results, origin: Mapping[str, Any]) -> bytes:
    """`origin` has the `approval`, the `pipeline` key, the `code` digest and `synthetic`."""
    settings, found = results.settings, judge(results)
    values = {name.removeprefix("audit/"): results.rows(f"{name}.tsv") for name in _TABLES}
    audit = results.json("audit/verdict.json")
    audible = settings.dataset.kind != "arrays"
    return markup.render(
        "report.html",
        {
            **values,
            **origin,
            "table2": _beside_study(values["table2"]),
            "settings": settings,
            "read": results.read,
            "study": study,
            "verdicts": verdicts,
            "found": found,
            "poison": answers.poison(audit, results.rows("clean/monitors.tsv")),
            "harm": answers.harm(values["threshold"][0], settings),
            "certainty": answers.certainty(values["table2"][0]),
            "gate": results.json("dataset/gate.json"),
            "audit": audit,
            "examples": results.rows("examples/snr.tsv") if audible else [],
            "matrices": matrices(results),
            "reviewed": REVIEWED,
            "alpha": monitors.ALPHA,
            "alerts": [_alerts(results, run) for run in plan.sweep(settings)],
            "bill": _bill(results),
        },
    )
