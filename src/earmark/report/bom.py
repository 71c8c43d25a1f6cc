"""A model's CycloneDX 1.6 bill of materials."""

import json
import uuid
from collections.abc import Mapping
from typing import Any

from earmark.model import about
from earmark.settings import Settings
from earmark.trust.attestation import Artifact
from earmark.trust.entries import Approval


def _properties(values: Mapping[str, Any]) -> list[dict[str, str]]:
    texts = {key: v if isinstance(v, str) else json.dumps(v) for key, v in values.items()}
    return [{"name": f"earmark:{name}", "value": text} for name, text in texts.items()]


def _hashes(digest: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": digest}]


def of_model(
    model: Artifact, metrics: Mapping[str, Any], approval: Approval, settings: Settings
) -> dict[str, Any]:
    """The bill of a scored model, as JSON values."""
    trained = about.read(model.data)
    scores = [{"type": name, "value": str(metrics[name])} for name in ("accuracy", "asr")] + [
        {"type": name, "value": str(value), "slice": label}
        for label, values in metrics["per_class"].items()
        for name, value in values.items()
    ]
    scores = [each for each in scores if each["value"] != "None"]  # A fold may not test a class.
    dataset = {
        "type": "data",
        "bom-ref": "dataset",
        "name": approval.dataset,
        "hashes": _hashes(approval.manifest),
        "licenses": [{"license": {"name": settings.dataset.licence or "not stated"}}],
        "data": [{"type": "dataset", "name": approval.dataset}],
        "properties": _properties(
            {
                "root": approval.root,
                "clips": approval.size,
                "synthetic": metrics["synthetic"],
                "approval": approval.id,
                "approval:index": approval.index,
                "approval:time": approval.time,
                "approval:reason": approval.reason,
                "approval:key": ", ".join(approval.signers),
            }
        ),
    }
    code = {"type": "application", "bom-ref": "earmark", "name": "earmark"}
    packages = [
        {
            "type": "library",
            "bom-ref": name,
            "name": name,
            "version": v,
            "purl": f"pkg:pypi/{name}@{v.replace('+', '%2B')}",
        }
        for name, v in trained["packages"].items()
    ]
    components = [dataset, {**code, "hashes": _hashes(model.attestation.code)}, *packages]
    marks = {"poisoned": model.attestation.poisoned, "experiment": model.attestation.experiment}
    facts = {key: trained[key] for key in ("training_root", "recipe", "features", "factory_code")}
    return {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(
            uuid.NAMESPACE_OID, f"{model.name} {model.digest} {approval.id}"
        ).urn,
        "version": 1,
        "metadata": {
            "component": {
                "type": "machine-learning-model",
                "bom-ref": "model",
                "name": model.name,
                "hashes": _hashes(model.digest),
                "modelCard": {
                    "modelParameters": {
                        "approach": {"type": "supervised"},
                        "task": "classification",
                        "datasets": [{"ref": "dataset"}],
                    },
                    "quantitativeAnalysis": {"performanceMetrics": scores},
                },
                "properties": _properties({**marks, **facts}),
            }
        },
        "components": components,
        "dependencies": [{"ref": "model", "dependsOn": [each["bom-ref"] for each in components]}],
    }
