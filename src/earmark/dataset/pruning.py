"""Finding the results and store objects that no approval and no current result needs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from earmark import files
from earmark.corpus import walk
from earmark.errors import IntegrityError
from earmark.features import shards
from earmark.project import ATTESTATION
from earmark.trust import archive
from earmark.trust.attestation import sidecar
from earmark.trust.envelope import MALFORMED, Envelope, digests_of
from earmark.trust.ledger import Ledger
from earmark.trust.lineage import Lineage
from earmark.trust.store import Store

# What an earlier approval's models need to predict, and what monitors hold later ones against.
_LASTING = r"dataset/gate\.json|audit/detector\.safetensors|clean/[^/]+/metrics\.json"
_INDEX = b'{"shards":'


@dataclass(frozen=True)
class Surplus:
    results: list[Path]  # out of date, but as they were signed
    objects: list[Path]
    memo: list[Path]  # notes of objects that go

    def paths(self) -> list[Path]:
        """Every file, in an order that an interruption leaves sound."""
        with_attestations = (each for path in self.results for each in (path, sidecar(path)))
        return [*with_attestations, *self.memo, *self.objects]


def _named_by(path: Path, *kinds: str) -> set[str]:
    """The hashes in an envelope, and its own. Keeping an object takes no proof."""
    data = path.read_bytes()
    with suppress(IntegrityError, *MALFORMED):
        claim = Envelope.parse(data, "it").claim("it", *kinds)
        inputs = digests_of(claim.predicate.get("inputs", []))
        return {files.sha256(data), *claim.subjects.values(), *inputs.values()}
    return set()


def _shards_of(features: set[str], store: Store) -> Iterator[str]:
    """Each shard that holds one of the features, and each index that lists such a shard."""
    for path in store.objects():
        with path.open("rb") as stream, suppress(*MALFORMED):
            if stream.read(len(_INDEX)) == _INDEX:
                for shard in shards.load_index(_INDEX + stream.read()):
                    if not features.isdisjoint(shard.features):
                        yield from (shard.sha256, path.name)


def _needed_by_approvals(ledger: Ledger, store: Store) -> set[str]:
    needed, features = {approval.manifest for approval in ledger.approvals}, set[str]()
    for approval in ledger.approvals:
        if ledger.pin and ledger.files.any_manifest(ledger.pin.project, approval.manifest):
            features.update(sample.feature_sha256 for sample in ledger.samples(approval))
    roots = {approval.root for approval in ledger.approvals}
    for path, signed in archive.attestations(ledger):
        lasting = [
            digest for name, digest in signed.outputs.items() if re.fullmatch(_LASTING, name)
        ]
        if lasting and signed.root in roots:
            needed.update([path.name, *lasting])
    return needed.union(_shards_of(features, store))


def surplus(lineage: Lineage) -> Surplus:
    """What can go, once every result has been followed. A file that fails a check never does."""
    ledger = lineage.ledger
    results, store = ledger.project.results, Store(ledger.project.store)
    needed = _needed_by_approvals(ledger, store)
    current = (s for name, s in lineage.found.items() if s and name not in lineage.out_of_date)
    old = lineage.out_of_date.keys() - {source for signed in current for source in signed.inputs}
    for name, entry in walk.files(results):
        if name.endswith(ATTESTATION) and name.removesuffix(ATTESTATION) not in old:
            needed |= _named_by(Path(entry.path), "stage")
    notes = sorted(store.folder.glob("memo/*.json"))
    return Surplus(
        [results / name for name in sorted(old)],
        [path for path in store.objects() if path.name not in needed],
        [path for path in notes if needed.isdisjoint(_named_by(path, "memo"))],
    )


def remove(found: Surplus, results: Path) -> None:
    """Delete the files, and the folders under `results` that this leaves empty."""
    for path in found.paths():
        path.unlink(missing_ok=True)
    for path in found.results:
        with suppress(OSError):  # It is not empty.
            for folder in path.relative_to(results).parents[:-1]:
                (results / folder).rmdir()
