"""Checking a whole project from its bytes, trusting no timestamp."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from earmark.corpus import walk
from earmark.dataset import policy
from earmark.errors import EarmarkError, IntegrityError
from earmark.features import shards
from earmark.project import ATTESTATION, Project
from earmark.settings import Settings
from earmark.trust import attestation, gate
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage
from earmark.trust.store import Store


@dataclass
class Verdict:
    """`root` and `clips` are of the config's dataset, and `datasets` has all that were checked."""

    faults: list[str] = field(default_factory=list)
    root: str | None = None
    clips: int = 0
    results: int = 0
    datasets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    poisoned_models: list[str] = field(default_factory=list)
    experiments: list[str] = field(default_factory=list)  # models, the poisoned ones included
    out_of_date: dict[str, str] = field(default_factory=dict)  # results, each with the reason
    by_older_code: list[str] = field(default_factory=list)


def follow_results(ledger: Ledger, settings: Settings, code_of: Callable[[str], str]) -> Lineage:
    """The lineage of every file in results/. `code_of` gives a stage's digest as it is today."""
    lineage = Lineage(ledger, settings.dataset.name, settings.flat(), code_of)
    found = walk.files(ledger.project.results)
    for name in sorted({name.removesuffix(ATTESTATION) for name, _ in found}):
        lineage.follow(name)
    return lineage


def own_datasets(ledger: Ledger) -> list[str]:
    """The approved datasets, less the synthetic demo, which release 0.1 kept in the same log."""
    by_now = {each.dataset for each in ledger.approvals if each.covers_groups}
    return [name for name in ledger.datasets() if name != "demo" or name in by_now]


def verify_project(
    project: Project,
    settings: Settings,
    others: Mapping[str, Settings],
    code_of: Callable[[str], str],
    threads: int,
) -> Verdict:
    """Check the log, each approved dataset, the store and the results.

    Results are held against `settings`. `others` has, by name, the settings of other datasets.
    """
    verdict, name, store = Verdict(), settings.dataset.name, Store(project.store)
    damaged, needed = store.damaged(threads), set[str]()
    try:
        ledger = Ledger(project)
        verdict.root = ledger.in_force(name).root
    except IntegrityError as error:
        verdict.faults.append(f"{error} Until then, the data and results cannot be checked.")
    else:
        verdict.clips = _verify_dataset(ledger, settings, threads, verdict, needed)
        for other in own_datasets(ledger):
            if other != name and other in others:
                _verify_dataset(ledger, others[other], threads, verdict, needed)
            elif other != name:
                verdict.faults.append(
                    f"Dataset '{other}' is approved, but was not checked: no file in config/ "
                    f"describes it. Add one or, if it is not in use: earmark log retire '{other}'"
                )
        _verify_manifests(ledger, verdict)
        _verify_results(follow_results(ledger, settings, code_of), verdict, needed)

    paths, rebuild = list(map(store.path, sorted(needed))), "Run the workflow to rebuild it."
    verdict.faults += [f"The shard {p} is missing. {rebuild}" for p in paths if not p.exists()]
    verdict.faults += [
        f"The shard {path} does not match its hash. {rebuild}"
        if path.name in needed
        else f"{path} does not match its hash. Delete it; the workflow makes what it needs again."
        for path in damaged
    ]
    verdict.faults = list(dict.fromkeys(verdict.faults))
    return verdict


def _verify_dataset(
    ledger: Ledger, settings: Settings, threads: int, verdict: Verdict, needed: set[str]
) -> int:
    """Returns the number of clips, and adds the shards that hold them to `needed`."""
    name, clips = settings.dataset.name, 0
    verdict.datasets.append(name)
    try:
        approval = ledger.in_force(name)
        verdict.notes += gate.limits(approval)
        found = policy.data_now(ledger, settings, threads, write=False)
        verdict.faults += found.listing.problems
        clips = len(found.samples)
        needed.update(shard.sha256 for shard in found.stored)
        gate.check(ledger, name, policy.as_covered(found.samples, approval), found.made_with, None)
    except EarmarkError as error:
        text = str(error).removeprefix("✗ ")
        named = isinstance(error, IntegrityError)
        verdict.faults.append(text if named else f"Dataset '{name}' was not checked: {text}")
    return clips


def _verify_manifests(ledger: Ledger, verdict: Verdict) -> None:
    """A clone has only approvals/, so the manifests in force must be there, and all be whole."""
    assert ledger.pin
    for approval in ledger.approvals:
        path = ledger.files.manifest_path(approval.manifest)
        if not path.exists() and approval == ledger.latest(approval.dataset):
            verdict.faults.append(
                f"{ledger.files.shown(path)}, the manifest of approval {approval.index}, is "
                "missing. Restore it from git, or with `earmark log restore`."
            )
        try:
            ledger.files.manifest(ledger.pin.project, approval.manifest)
        except IntegrityError as error:
            verdict.faults.append(str(error))


def _verify_results(lineage: Lineage, verdict: Verdict, needed: set[str]) -> None:
    verdict.results, verdict.faults = len(lineage.found), verdict.faults + lineage.faults
    verdict.out_of_date = {f"results/{name}": why for name, why in lineage.out_of_date.items()}
    verdict.by_older_code = [f"results/{name}" for name in sorted(lineage.by_older_code)]
    for name, signed in sorted(lineage.found.items()):
        if signed and name.endswith("model.safetensors"):
            verdict.poisoned_models += [f"results/{name}"] if signed.poisoned else []
            verdict.experiments += [f"results/{name}"] if signed.experiment else []
    if lineage.found.get("dataset/shards.json"):
        with suppress(IntegrityError):
            index = attestation.read_result(lineage.ledger, "dataset/shards.json").data
            needed.update(shard.sha256 for shard in shards.load_index(index))
