from earmark.attacks.catalog import PATCH, TRIGGERS
from earmark.corpus import source
from earmark.experiments import plan, runs, trial
from earmark.experiments.results import Results
from earmark.experiments.runs import Run
from earmark.experiments.trial import Trial
from earmark.stages.launch import Launcher, signed

launcher = Launcher(workflow, config)
settings = launcher.settings
stage = launcher.stage
needs = launcher.needs

ENV = "../envs/earmark.yaml"
CALL = "{params.call} --log {log:q}"
PROVIDED = source.provided(settings.dataset)
TRIAL = f"results/{trial.FOLDER}"
TRIAL_LOGS = f"logs/{trial.FOLDER}"
DATASET = [f"results/dataset/{name}" for name in ("manifest.tsv", "clips.tsv", "shards.json")]
GATE = [launcher.data_changed, *signed("results/dataset/gate.json")]
GATED = GATE + signed(DATASET)
ENCODED = signed("results/audit/embeddings.safetensors") if settings.audit.encoder else []

# Settings that several stages read.
PAIR = "attack.victim", "attack.target"
REPEATS = "seeds", "evaluation.folds"
SWEEP = "attack.rates", *REPEATS


wildcard_constraints:
    run=runs.PATTERN,
    repeat=trial.REPEAT,
    flips=r"\d+",
    trigger="|".join(TRIGGERS),


def shown(path, category):
    """An output that also appears in `snakemake --report`."""
    return [report(path, category=category), *signed(path)[1:]]


def results(names):
    return signed(f"results/{name}" for name in names)


def of_trials(some_runs, *files):
    trials = (each for run in some_runs for each in Trial.of(run, settings))
    return results(each.file(name) for each in trials for name in files)


def paired(some_runs, *files):
    """The runs' metrics and other files, and those of the clean runs that they are paired with."""
    both = [each for run in some_runs for each in (run.control, run)]
    return of_trials(both, "metrics.json", *files)


def monitored(some_runs):
    return paired(some_runs) + results(f"{run}/monitors.tsv" for run in some_runs)


def audit_to_repair(wildcards):
    return results(launcher.trial(wildcards).audit_files)


def encoded_for_model(wildcards):
    return ENCODED if launcher.run(wildcards).hardened else []


def model_work(of_network):
    """The hardened model needs no GPU."""
    return needs(lambda wildcards: "analysis" if launcher.run(wildcards).hardened else of_network)


DECLARED = [*GATED, audit_to_repair, encoded_for_model, *signed(f"{TRIAL}/manifest.tsv")]


def attack_settings(wildcards):
    return launcher.run(wildcards).attack_settings


def fold_settings(wildcards):
    return () if launcher.trial(wildcards).fold is None else REPEATS


def training_settings(wildcards):
    return launcher.run(wildcards).training_settings


def trigger_settings(wildcards):
    return TRIGGERS[wildcards.trigger].settings


def monitor_inputs(wildcards):
    run = launcher.run(wildcards)
    audits = (name for each in Trial.of(run, settings) for name in each.audit_files)
    return paired([run]) + results(audits) + encoded_for_model(wildcards)


def risk_derivations(wildcards):
    attacks = (f"{run}/{wildcards.fold_or_seed}" for run in plan.risk_attacks())
    return results(f"{folder}/derivation.json" for folder in attacks)


def threshold_steps(wildcards):
    """The counts that the search asks for. Each checkpoint pauses it until that one is done."""
    from earmark.experiments.threshold import thresholds

    asked = []

    def read(name):
        count = name.partition("count-")[2].removesuffix(".tsv")
        job = (
            checkpoints.threshold_step.get(flips=count)
            if count
            else checkpoints.threshold_start.get()
        )
        asked.append(name)
        return Path(job.output[0]).read_bytes()

    thresholds(Results(settings, read))
    return results(asked)
