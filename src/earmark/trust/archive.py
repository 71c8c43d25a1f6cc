"""Signed results of earlier approvals. The store keeps them after results/ has moved on."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from earmark.errors import IntegrityError
from earmark.trust.attestation import Artifact, Attestation, sidecar
from earmark.trust.envelope import OPENING, Envelope
from earmark.trust.ledger import Ledger
from earmark.trust.store import Store


def _envelope_in(path: Path) -> bytes | None:
    with suppress(FileNotFoundError), path.open("rb") as stream:
        if stream.read(len(OPENING)) == OPENING:
            return OPENING + stream.read()
    return None


def attestations(ledger: Ledger) -> Iterator[tuple[Path, Attestation]]:
    """Every well-signed attestation in the store, with its object."""
    for path in Store(ledger.project.store).objects():
        if data := _envelope_in(path):
            with suppress(IntegrityError):
                yield path, Attestation.open(data, ledger.keys, "it")


def find(ledger: Ledger, root: str, names: Collection[str]) -> Iterator[Artifact]:
    """Each whole, well-signed result of these names that was made from `root`, current first."""
    project, store = ledger.project, Store(ledger.project.store)
    paths = chain((sidecar(project.results / name) for name in names), store.objects())
    for data in filter(None, map(_envelope_in, paths)):
        with suppress(IntegrityError):
            claimed = Envelope.parse(data, "it").claim("it", "stage")
            if claimed.predicate.get("root") != root or claimed.subjects.keys().isdisjoint(names):
                continue
            signed = Attestation.open(data, ledger.keys, "it")
            for name in signed.outputs.keys() & names:
                if (found := store.get(signed.outputs[name])) is not None:
                    yield Artifact(name, found, signed)
