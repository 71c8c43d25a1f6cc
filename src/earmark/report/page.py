"""The report: every result on one page, below the verdict."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from earmark.attacks.runs import Run
from earmark.audit import monitors
from earmark.report import markup, study, tables, verdicts
from earmark.report.results import Results
from earmark.stages import plan
from earmark.tsv import Row

_TABLES = (
    *("table1", "table2", "table3", "table4", "table5", "triggers", "stealth", "threshold"),
    *("collapse", "defence", "detection", "certify"),
    *("audit/suspects", "audit/groups", "audit/influence"),
)


def judge(results: Results) -> dict[int, verdicts.Verdict]:
    table2 = results.table("table2")
    attacks = [a | b for a, b in zip(table2[1:], results.table("stealth"), strict=True)]
    like_study = next(row for row in results.table("defence") if row["model"] == "poisoned")
    clean, flip, backdoor = (
        tables.gaps(results.seeds(run), results.seeds(run, "triggered-patch"))
        for run in plan.backdoor(results.settings, "patch")
    )
    excess: Row = {}
    for name, control in (("clean", clean), ("flip", flip)):
        excess |= tables.interval(name, tables.minus(backdoor, control), least=-2, most=2)
    return {
        1: verdicts.few_flips(table2, like_study),
        2: verdicts.hidden(attacks),
        3: verdicts.bounded(attacks),
        4: verdicts.redundant(results.table("table3"), excess),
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
    classes, counts, shown = results.confusions()
    rest = [index for index in range(len(classes)) if index not in shown]
    groups = [[index] for index in shown] + [rest] * bool(rest)
    clean, attacked = (
        [[int(run[true][:, said].sum()) for said in groups] for true in groups] for run in counts
    )
    names = [classes[index] for index in shown] + [f"{len(rest):,} more"] * bool(rest)
    return {"names": names, "clean": clean, "attacked": attacked}


def _alerts(results: Results, run: Run) -> Row:
    """How many seeds each monitor tested and alerted on, and each subject's first alert."""
    tested, alerted, details = defaultdict(set), defaultdict(set), dict[tuple[str, str], str]()
    for row in results.table(f"{run}/monitors"):
        tested[row["monitor"]].add(row["seed"])
        if row["alert"] == "true":
            alerted[row["monitor"]].add(row["seed"])
            details.setdefault(
                (row["monitor"], row["subject"]), f"seed {row['seed']}: {row['detail']}"
            )
    counts = {name: f"{len(alerted[name])} of {len(seeds)}" for name, seeds in tested.items()}
    return {"run": str(run), "rate": run.amount, "details": list(details.values()), **counts}


def _bill(results: Results) -> Row:
    folder = f"clean/seed-{results.settings.seeds[0]}"
    bom, scores = results.json(f"{folder}/bom.cdx"), results.json(f"{folder}/metrics")
    return {
        "file": f"results/{folder}/bom.cdx.json",
        "model": bom["metadata"]["component"],
        "licence": bom["components"][0]["licenses"][0]["license"]["name"],
        "packages": [each for each in bom["components"] if each["type"] == "library"],
        "classes": [{"class": name, **each} for name, each in scores["per_class"].items()],
    }


def report(results: Results, origin: Mapping[str, Any]) -> bytes:
    """`origin` has the `approval`, the `pipeline` key, the `code` digest and `synthetic`."""
    settings, found = results.settings, judge(results)
    values = {name.removeprefix("audit/"): results.table(name) for name in _TABLES}
    audible = "tone" in plan.triggers(settings)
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
            "gate": results.json("dataset/gate"),
            "audit": results.json("audit/verdict"),
            "examples": results.table("examples/snr") if audible else [],
            "matrices": matrices(results),
            "alpha": monitors.ALPHA,
            "alerts": [_alerts(results, run) for run in plan.sweep(settings)],
            "bill": _bill(results),
        },
    )
