from earmark import tsv
from earmark.attacks import runs
from earmark.corpus import source
from earmark.stages import plan, sizing
from earmark.stages.launch import Launcher, signed

launcher = Launcher(workflow, config)
settings = launcher.settings
stage = launcher.params

ENV = "../envs/earmark.yaml"
CALL = "{params.call} --log {log:q}"
PROVIDED = source.provided(settings.dataset)
SEED = "results/{run}/seed-{seed}"
DATASET = [f"results/dataset/{name}" for name in ("manifest.tsv", "clips.tsv", "shards.json")]
GATE = "results/dataset/gate.json"
GATED = signed(GATE, DATASET)
CLEAN = runs.Run()


wildcard_constraints:
    run=runs.PATTERN.replace("(?:", "(").replace("(", "(?:"),
    seed=r"0|[1-9]\d*",
    flips=r"\d+",
    trigger="|".join(runs.TRIGGERS.values()),


def needs(work):
    return sizing.resources(launcher.project, settings, work)


def shown(path, category):
    """An output that also appears in `snakemake --report`."""
    return [report(path, category=category), *signed(path)[1:]]


def each_seed(some_runs, *files):
    return signed(
        f"results/{run}/seed-{seed}/{file}"
        for run in some_runs
        for seed in settings.seeds
        for file in files
    )


def paired(some_runs, *files):
    """The runs' metrics and other files, and those of the clean runs that they are paired with."""
    both = [each for run in some_runs for each in (run.control, run)]
    return each_seed(both, "metrics.json", *files)


def monitored(some_runs):
    return paired(some_runs) + signed(f"results/{run}/monitors.tsv" for run in some_runs)


def declaration(wildcards):
    """What it takes to derive a run: the approved data and, for a repair, the audit's verdict."""
    run = launcher.run(wildcards)
    verdict = f"results/{run.as_variant('')}/seed-{wildcards.seed}/suspects.tsv"
    return GATED + signed([verdict] if run.variant == "repaired" else [])


def declared(wildcards):
    return declaration(wildcards) + signed(f"{SEED}/manifest.tsv".format(**wildcards))


def monitor_inputs(wildcards):
    run = launcher.run(wildcards)
    audited = [run.as_variant("")] if run.variant == "repaired" else []
    return GATED + paired([run]) + each_seed(audited, "suspects.tsv")


def threshold_probes(wildcards):
    """The probes that the search asks for. Each checkpoint pauses it until that probe is done."""
    asked = []

    def read(name):
        count = name.partition("count-")[2].removesuffix(".tsv")
        job = checkpoints.probe.get(flips=count) if count else checkpoints.first_probes.get()
        asked.append(f"results/{name}")
        return tsv.load(Path(job.output[0]).read_bytes())

    plan.thresholds(settings, read)
    return signed(asked)
