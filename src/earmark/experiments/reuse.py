"""Whether a verified checkpoint can still be run as it was when it was trained and scored."""

from earmark import factory
from earmark.errors import DigestError, InputError
from earmark.features import build
from earmark.features.extract import Extractor
from earmark.model import about
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval


def require_usable(checkpoint: Artifact, extractor: Extractor, approval: Approval) -> None:
    """Raise unless it classifies whole clips, and `extractor` still gives the approved features."""
    if about.read(checkpoint.data)["recipe"].get("band"):
        raise InputError(
            f"{checkpoint.name} only votes in a certificate. Name results/clean/seed-0."
        )
    if build.probe(extractor) != approval.probe:
        raise DigestError(
            f"The spectrogram code no longer computes what it did at approval {approval.index}. "
            "Install Earmark again, or see `earmark diff` and approve and train anew."
        )


def require_same_factory(checkpoint: Artifact) -> None:
    """Raise if it is of a user's own network, and that code is not what it was."""
    trained = about.read(checkpoint.data)
    if factory.digest(own := trained["recipe"].get("factory")) != trained["factory_code"]:
        raise changed(f"The code of model.factory '{own}'", checkpoint)


def changed(what: str, checkpoint: Artifact) -> DigestError:
    """The error for something that a checkpoint needs, and that is no longer the same."""
    return DigestError(
        f"{what} is missing, or has changed since {checkpoint.name} was trained. "
        "Restore it, or train again."
    )
