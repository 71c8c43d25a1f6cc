"""Fitting the hardened model to a trial's clips."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from earmark.attacks.derive import Derived
from earmark.attacks.scene import Known, Scene
from earmark.dataset.access import ApprovedData
from earmark.experiments.descriptions import Embeddings, encoded_rows, encoder_digest
from earmark.trust.manifest import Sample

if TYPE_CHECKING:
    from earmark.ridge.hardened import Basis, Hardened

_last_basis: dict[tuple[str | None, ...], "Basis"] = {}


def basis(
    data: ApprovedData,
    samples: Sequence[Sample],
    stamped: Mapping[str, NDArray[Any]],
    embeddings: Embeddings | None,
) -> "Basis":
    """The basis of these training clips. An attacker and the fits that follow it share one."""
    from earmark.ridge.hardened import Basis

    hashes = [sample.feature_sha256 for sample in samples]
    key = encoder_digest(embeddings), *hashes
    if key not in _last_basis:
        _last_basis.clear()
        encoded = encoded_rows(embeddings, data, samples)
        _last_basis[key] = Basis.fit(data.bank.select(samples, stamped), encoded, hashes)
    return _last_basis[key]


def aimed(scene: Scene, embeddings: Embeddings | None) -> Scene:
    """The scene, for an attacker who knows how the hardened model works."""
    data, digest = scene.data, encoder_digest(embeddings)
    known = Known(lambda: basis(data, scene.training, {}, embeddings).ridge, digest)
    return replace(scene, hardened=known)


def fit(data: ApprovedData, derived: Derived, embeddings: Embeddings | None) -> "Hardened":
    """The hardened model of the training clips in `derived`."""
    from earmark.ridge.hardened import Hardened
    from earmark.ridge.labelled import Labelled

    samples = derived.training
    found, labels = basis(data, samples, derived.stamped, embeddings), [s.label for s in samples]
    return Hardened.fit(found, Labelled.on(found.ridge, data.classes, labels, data.groups(samples)))


def forget_basis() -> None:
    """Give back the memory of the basis that was last used."""
    _last_basis.clear()
