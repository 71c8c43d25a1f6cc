"""Using a verified checkpoint later on, with code that must still be what it was trained with."""

from typing import TYPE_CHECKING

from earmark import factory
from earmark.errors import DigestError, InputError
from earmark.features import build
from earmark.features.extract import Extractor
from earmark.model import about
from earmark.settings import Features
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval

if TYPE_CHECKING:
    from earmark.model.classifier import Classifier


def require_classifier(checkpoint: Artifact) -> None:
    """Refuse a model that sees only a band of each clip."""
    if about.read(checkpoint.data)["recipe"].get("band"):
        raise InputError(
            f"{checkpoint.name} only votes in a certificate. Name results/clean/seed-0."
        )


def extractor(checkpoint: Artifact, approval: Approval, compiled: bool = False) -> Extractor:
    """What made the model's features, once it is seen to give the approval's probe."""
    trained = about.read(checkpoint.data)
    settings = Features(**trained["features"]), trained["seconds"], trained["arrays"]
    extract = Extractor(*settings, compiled=compiled)
    if build.probe(extract) != approval.probe:
        raise DigestError(
            "The spectrogram code no longer computes what it did at approval "
            f"{approval.index}. Install Earmark again, or see `earmark diff` and approve and "
            "train anew."
        )
    return extract


def network(checkpoint: Artifact) -> "Classifier":
    """The network in torch. A user's own is imported only if its code is unchanged."""
    trained = about.read(checkpoint.data)
    own = trained["recipe"]["factory"]
    if factory.digest(own) != trained["factory_code"]:
        raise changed(f"The code of model.factory '{own}'", checkpoint)
    from earmark.model.classifier import Classifier

    factory.expose(own)
    return Classifier.load(checkpoint.data)


def changed(what: str, checkpoint: Artifact) -> DigestError:
    """The error for code of the user's own that the checkpoint needs."""
    return DigestError(
        f"{what} is missing, or has changed since {checkpoint.name} was trained. "
        "Restore it, or train again."
    )
