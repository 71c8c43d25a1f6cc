"""Checking a whole project from its bytes, trusting no timestamp and writing nothing."""

from dataclasses import dataclass, field

from earmark.corpus import walk
from earmark.dataset.policy import data_now
from earmark.errors import EarmarkError, IntegrityError
from earmark.features.shards import Shard
from earmark.project import ATTESTATION, Project
from earmark.settings import Settings
from earmark.trust import gate
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage
from earmark.trust.store import Store


@dataclass
class Verdict:
    faults: list[str] = field(default_factory=list)
    root: str | None = None
    clips: int = 0
    results: int = 0
    poisoned_models: list[str] = field(default_factory=list)


def verify_project(project: Project, settings: Settings, threads: int) -> Verdict:
    verdict, name, store = Verdict(), settings.dataset.name, Store(project.store)
    shards: list[Shard] = []
    damaged = store.damaged(threads)
    try:
        ledger = Ledger(project)
        verdict.root = ledger.in_force(name).root
    except IntegrityError as error:
        verdict.faults.append(f"{error} Until then, the data and results cannot be checked.")
    else:
        try:
            found = data_now(ledger, settings, threads, write=False)
            verdict.faults += found.listing.problems
            verdict.clips, shards = len(found.samples), found.stored
            gate.check(ledger, name, found.samples, found.made_with, most=None)
        except EarmarkError as error:
            verdict.faults.append(str(error).removeprefix("✗ "))
        _verify_results(Lineage(ledger, name, settings.flat()), verdict)

    paths = [store.path(shard.sha256) for shard in shards]
    rebuild = "Run the workflow to rebuild it."
    verdict.faults += [
        f"The shard {path} is missing. {rebuild}" for path in paths if not path.exists()
    ]
    verdict.faults += [
        f"The shard {path} does not match its hash. {rebuild}"
        if path in paths
        else f"{path} does not match its hash. Delete it; the workflow makes what it needs again."
        for path in damaged
    ]
    return verdict


def _verify_results(lineage: Lineage, verdict: Verdict) -> None:
    results = lineage.ledger.project.results
    for name in sorted({name.removesuffix(ATTESTATION) for name, _ in walk.files(results)}):
        signed = lineage.follow(name)
        verdict.results += 1
        if signed and signed.poisoned and name.endswith("model.safetensors"):
            verdict.poisoned_models.append(f"results/{name}")
    verdict.faults += lineage.faults
