"""Table 4, by drill: spoil a copy of a scratch project, run the workflow, and see what happens."""

import tempfile
from pathlib import Path

from earmark import parallel, tables, tsv
from earmark.drills.attacks import BACKDOORED, DRILLS, MODEL, Drill
from earmark.drills.scratch import Scratch
from earmark.errors import IntegrityError
from earmark.experiments import study
from earmark.progress import Progress
from earmark.report import terminal
from earmark.stages.job import Job, Outputs

# One target uses the checkpoint that is there, and the other needs a new training.
_TARGETS = "results/clean/seed-0/metrics.json", "results/clean/seed-1/model.safetensors"


def attempt(drill: Drill, scratch: Scratch) -> tsv.Row:
    """Spoil the project as the drill says, run the workflow, and return Table 4's row."""
    culprit = drill.make(scratch)
    spoiled_model = culprit == MODEL
    done, messages = scratch.run(*_TARGETS[: 1 if spoiled_model else 2])
    refusal = next((each for each in messages if each.status == 1), None)
    naming = next((each for each in messages if culprit and culprit in each.text), None)
    if done.returncode and not refusal:
        raise RuntimeError(f"The drill '{drill.change}' could not run:\n{done.stderr}")
    noticed = refusal or naming
    unnoticed = "passed" if drill.attack == "none" else "MISSED"
    exposure = dict(zip(("flip", "backdoor"), study.TABLE4.get(drill.stage, ()), strict=False))
    return {
        **{name: getattr(drill, name) for name in ("stage", "attack", "change")},
        "outcome": "stopped" if refusal else "rebuilt" if naming else unnoticed,
        "rule": noticed.stage if noticed else None,
        "check": refusal.check if refusal else "SHA-256" if naming else None,
        "named": culprit if naming else None,
        "went_on": any((scratch.project.root / target).exists() for target in _TARGETS),
        "study_exposure": exposure.get(drill.attack),
        "dataset": "drill",
        "synthetic": True,
    }


def table4(job: Job) -> Outputs:
    """The adapter of rule `table4`. It lives here because drills run the workflow themselves."""
    with tempfile.TemporaryDirectory(prefix="earmark-drills-") as folder:
        base, progress = Scratch(Path(folder, "base")), Progress("drills:", len(DRILLS))
        base.create()
        done, _ = base.run(MODEL, BACKDOORED)
        if done.returncode:
            raise RuntimeError(f"The drills' project could not be built:\n{done.stderr}")

        def one(number: int) -> tsv.Row:
            row = attempt(DRILLS[number], base.copy(Path(folder, str(number))))
            progress()
            return row

        rows = parallel.in_threads(one, range(len(DRILLS)), job.threads)
    if alarmed := [row for row in rows if row["attack"] == "none" and row["outcome"] != "passed"]:
        raise IntegrityError(
            f"The control drill '{alarmed[0]['change']}' was refused: {alarmed[0]}"
        )
    shown = "stage", "attack", "outcome", "rule", "check", "named"
    short = [{**row, "named": row["named"] and row["named"][:38]} for row in rows]
    job.notices.append(terminal.table("Table 4: drills", tables.of_rows(short), shown))
    return {"table4.tsv": tables.dump(tables.of_rows(rows))}
